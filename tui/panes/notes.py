"""What the run was, what went wrong in it, and what its figures rest on."""

import shlex

from rich.style import Style
from textual.app import ComposeResult

from blockwatt.analysis.session.overview import Overview
from blockwatt.tui.common import story
from blockwatt.tui.common.host import Host
from blockwatt.tui.common.pane import Pane
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.canvas import Line, span, wrap
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Page

_LABEL_WIDTH = 10


class Notes(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._page = Page("Notes", self._lines)
        self._entries: list[tuple[str, str, Style]] = []

    def compose(self) -> ComposeResult:
        yield self._page

    def show(self, overview: Overview) -> None:
        status = overview.status
        facts = {
            "Command": shlex.join(status.command),
            "Run": status.path,
            "ISA": status.isa,
            "Executed": f"{status.instructions:,} instructions, traced or not; the kernel's own "
            "are never counted",
            "Traced": text.plural(len(overview.windows), "window"),
            "Device": f"{status.device} at {status.clocks}, {status.model} model",
            "Edits": "not saved" if status.unsaved_edits else status.edits_path,
        }
        self._entries = [
            *(("Trouble", alarm, palette.BAD) for alarm in story.alarms(overview)),
            *(("Note", note, palette.WARNING) for note in overview.notes),
            *((label, fact, palette.BOLD) for label, fact in facts.items() if fact),
        ]

    def keys(self) -> list[Key]:
        return [*self._page.keys(), Key("y", self._copy, "copy")]

    def _copy(self) -> None:
        self.host.copy(
            "\n".join(f"{label}: {text.plain(what)}" for label, what, _ in self._entries)
        )

    def _lines(self, width: int) -> list[Line]:
        return [
            [span(" " + text.fit("" if index else label, _LABEL_WIDTH), style), span(part)]
            for label, what, style in self._entries
            for index, part in enumerate(wrap(what, width - _LABEL_WIDTH - 2))
        ]
