"""What the guest printed, and typing to it."""

from functools import lru_cache
from typing import Any

from rich.cells import chop_cells
from textual.app import ComposeResult

from blockwatt.analysis.session.overview import Overview
from blockwatt.tui.common.host import Host, Job, Watch
from blockwatt.tui.common.pane import Back, Pane
from blockwatt.tui.widgets import palette, terminal
from blockwatt.tui.widgets.canvas import Canvas, Line, heading, paragraph, span
from blockwatt.tui.widgets.dialogs import Question
from blockwatt.tui.widgets.keys import Key, movement_keys

#: Longer lines are split, so that drawing a screen never means reading megabytes.
_LINE_BYTES = 1024
#: Terminals drop longer copies.
_COPY_LINES = 1000


@lru_cache(maxsize=512)
def _rows(line: bytes, width: int) -> list[str]:
    return chop_cells(terminal.settled(line), width) or [""]


class _Log(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.empty = "Loading…"
        self.typing = False
        self.filter = ""
        self.lines: list[bytes] = []
        self._data = b""
        #: How many lines lie below the view. New output is taken in only at 0.
        self._below = 0

    def set_data(self, data: bytes) -> None:
        if data != self._data and not self._below:
            self._data = data
            self._split()

    def set_filter(self, text: str) -> None:
        self.filter, self._below = text.strip(), 0
        self._split()

    def _split(self) -> None:
        wanted = self.filter.encode("utf-8", "replace").lower()
        self.lines = [
            line[start : start + _LINE_BYTES]
            for line in (self._data.split(b"\n") if self._data else ())
            if wanted in line.lower()
            for start in range(0, len(line) or 1, _LINE_BYTES)
        ]

    def move(self, lines: int) -> None:
        # Lines wrap, so the top is reached when the first few fill the view.
        fitting, room = 0, self.size.height - 1
        for line in self.lines[:room]:
            room -= len(_rows(line, max(2, self.size.width - 2)))
            fitting += room >= 0
        self._below = max(0, min(self._below - lines, len(self.lines) - max(1, fitting)))

    def draw(self, width: int, height: int) -> list[Line]:
        details = [
            "typing to the guest" if self.typing else "",
            f"/{self.filter}" if self.filter else "",
            f"{self._below:,} more below; G follows" if self._below else "",
        ]
        top = heading("Output", " · ".join(filter(None, details)), width, active=True)
        if not self.lines and not self.typing:
            why = f'Nothing matches "{self.filter}".' if self._data else self.empty
            return [top, [], *paragraph(why, width)]
        end = len(self.lines) - self._below
        rows: list[str] = []
        for line in reversed(self.lines[max(0, end - height) : end]):
            if len(rows) < height:
                rows[:0] = _rows(line, max(2, width - 2))
        lines = [[span(" " + row)] for row in (rows or [""])[1 - height :]]
        if self.typing:
            lines[-1].append(span(" ", palette.CURSOR))
        return [top, *lines]


class Output(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._log = _Log()
        self._live = False

    def compose(self) -> ComposeResult:
        yield self._log

    @property
    def typing(self) -> bool:
        """Whether keys go to the guest."""
        return self._log.typing

    def watches(self) -> list[Watch[Any]]:
        return [Watch(lambda session: session.output(), self._log.set_data)]

    def show(self, overview: Overview) -> None:
        self._live = overview.status.live
        self._log.empty = (
            "The guest has printed nothing yet. Press i to type to it."
            if self._live
            else "The run holds no output. What goes to a file or a pipe needs --keep-output."
        )

    def keys(self) -> list[Key]:
        log = self._log
        if log.typing:
            return [
                Key("escape", self._stop_typing, "stop typing"),
                Key("ctrl+d", lambda: self.send(b"\x04"), "end of input", "Ctrl+D"),
                Key("ctrl+c", lambda: self.send(b"\x03"), "interrupt the guest", "Ctrl+C"),
            ]
        question = Question(
            "Filter", "lines that contain this", log.set_filter, log.filter, log.set_filter
        )
        return [
            Key("i enter", self._start_typing, "type to the guest" if self._live else ""),
            Key("j down", lambda: log.move(1), "scroll", "j k"),
            *movement_keys(log.move, page=log.size.height - 2, whole=len(log.lines)),
            Key("/", lambda: self.host.ask(question), "filter"),
            Key("y", self._copy, "copy"),
        ]

    def back(self) -> Back:
        return ("clear filter", lambda: self._log.set_filter("")) if self._log.filter else None

    def send(self, data: bytes) -> None:
        # Typing stays on when the guest ends, or the rest of a line would act as commands.
        if not self._live:
            self.host.say("The run has ended. Press Esc to stop typing.")
        elif data:
            self.host.submit(Job(lambda s: s.send_input(data), eager=True))

    def _start_typing(self) -> None:
        if self.host.overview and self.host.overview.status.live:
            self._live = self._log.typing = True
            self._log.set_filter("")
        else:
            self.host.say("The run has ended, so there is no guest to type to.")

    def _stop_typing(self) -> None:
        self._log.typing = False

    def _copy(self) -> None:
        self.host.copy("\n".join(map(terminal.settled, self._log.lines[-_COPY_LINES:])))
