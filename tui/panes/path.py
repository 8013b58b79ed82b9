"""The critical path: what it is made of, or its steps in order."""

from typing import Any

from textual.app import ComposeResult

from blockwatt.analysis.reports.kind import Answer
from blockwatt.analysis.reports.path import Share, Step
from blockwatt.tui.common.host import Host, Place, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.columns import SPARE, Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import MOST_ROWS

_SHARES = Styling(
    {"tid": SPARE, "image": SPARE, "joules": SPARE},
    last=["path_seconds", "path_share"],
    styles={"name": lambda row: palette.WARNING if row.function_id is None else palette.PLAIN},
    bars=[Bar("path_share")],
)
_STEPS = Styling(ordered=True, last=["seconds"], bars=[Bar("seconds")])


class CriticalPath(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._shares = ReportBox[Share](
            "Critical path",
            "path",
            lambda row: (row.pid, row.name, row.function_id),
            _SHARES,
            sort="path_seconds",
        )
        self._shares.detail = "what the elapsed time is made of"
        self._steps = ReportBox[Step]("Steps", "step", lambda row: row.step, _STEPS, sort=None)
        self.table: ReportBox[Any] = self._shares

    def compose(self) -> ComposeResult:
        yield from (self._shares, self._steps)

    def lay_out(self) -> None:
        show_only([self._shares, self._steps], [self.table])

    def watches(self) -> list[Watch[Any]]:
        return [self.table.rows_watch(self.host.scope, MOST_ROWS, self._set)]

    def _set(self, found: Answer[Any]) -> None:
        self.table.empty = self.why_no_counts()
        self.table.set_rows(found.rows[:MOST_ROWS])
        cut = f", the first {MOST_ROWS:,} of {found.available:,}" * (found.available > MOST_ROWS)
        self._steps.detail = f"of the critical path{cut}"

    def keys(self) -> list[Key]:
        if self.table is self._steps:
            return [Key("m", self._switch, "functions"), *self.table_keys()]
        own = [Key("enter a", self._enter, "source"), Key("m", self._switch, "steps")]
        return [*own, *self.table_keys()]

    def _switch(self) -> None:
        self.table = self._steps if self.table is self._shares else self._shares

    def _enter(self) -> None:
        if (row := self._shares.pick()) and row.function_id is not None:
            self.host.visit("Source", Place(row.function_id))
