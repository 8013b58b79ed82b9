"""What to fix, ranked by what is at stake."""

from collections.abc import Callable
from typing import Any

from textual.app import ComposeResult

from blockwatt.analysis.findings import ranking
from blockwatt.analysis.findings.choices import Choices, Suppression
from blockwatt.analysis.findings.ranking import Finding
from blockwatt.analysis.findings.report import FIELDS
from blockwatt.base.errors import BlockwattError
from blockwatt.tui.common.host import Host, Place, Watch
from blockwatt.tui.common.pane import Pane
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.canvas import paragraph
from blockwatt.tui.widgets.columns import Bar, Styling, accent
from blockwatt.tui.widgets.dialogs import Question
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import TableBox

_DETAIL_LINES = 2
_STYLING = Styling(styles={"rule": accent}, bars=[Bar()])


class Findings(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.table: TableBox[Finding] = TableBox(
            "Findings", FIELDS, lambda r: (r.rule, r.function_id, r.advice), _STYLING, sort="joules"
        )
        self._detail = Caption()
        self._notes: tuple[str, ...] = ()
        #: The last holds; X goes back to the one before.
        self._choices = [Choices()]

    def compose(self) -> ComposeResult:
        yield from (self.table, self._detail)

    def lay_out(self) -> None:
        width, lines = self.app.size.width, []
        if row := self.table.current:
            lines += paragraph(f"{row.function}: {row.evidence}.", width)[:_DETAIL_LINES]
            lines += paragraph(row.advice, width, palette.GOOD)
        if self._notes and not self.zoomed:
            lines += paragraph(" ".join(self._notes), width, palette.FAINT)[: _DETAIL_LINES + 1]
        self._detail.set_lines(lines)

    def watches(self) -> list[Watch[Any]]:
        choices = self._choices[-1]
        return [self.watching(lambda q: ranking.find(q, choices), self._set, ("findings", choices))]

    def _set(self, found: ranking.Findings) -> None:
        overview, self._notes = self.host.overview, found.notes
        counted = overview is not None and overview.totals.instructions > 0
        self.table.detail = "by what is at stake" + (
            f" · {found.suppressed} suppressed" if found.suppressed else ""
        )
        nothing = "No rule finds anything above its thresholds. T sets those."
        self.table.empty = nothing if counted else self.why_no_counts()
        self.table.set_rows(found.rows)

    def keys(self) -> list[Key]:
        undo = [Key("X", self._choices.pop, "undo")] if self._choices[1:] else []
        return [
            Key("enter a", self._enter, "source"),
            Key("x", self._suppress, "suppress"),
            *undo,
            Key("T", self._ask_threshold, "threshold"),
            Key("R", self._ask_file, "rules file"),
            *self.table_keys(),
        ]

    def _enter(self) -> None:
        if row := self.table.pick():
            pc = None if row.file else row.pc
            self.host.visit("Source", Place(row.function_id, row.file, row.line or 0, pc))

    def _suppress(self) -> None:
        if row := self.table.current:
            self._choices.append(self._choices[-1].without(Suppression(row.rule, row.function)))
            self.host.say(f"Suppressed {row.rule}:{row.function} while this is open. X undoes it.")

    def _ask_threshold(self) -> None:
        hint = "such as share=0.5% or leak.count=10"
        self.host.ask(Question("Threshold", hint, self._changing(Choices.with_threshold)))

    def _ask_file(self) -> None:
        hint = "a TOML file of thresholds and suppressions"
        self.host.ask(Question("Rules file", hint, self._changing(Choices.with_file)))

    def _changing(self, change: Callable[[Choices, str], Choices]) -> Callable[[str], None]:
        def answer(typed: str) -> None:
            try:
                self._choices.append(change(self._choices[-1], typed.strip()))
            except BlockwattError as error:
                self.host.complain(error)

        return answer
