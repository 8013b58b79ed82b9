"""The costliest loops."""

from blockwatt.analysis.loops.bounds import FETCH_MISSES, INNER_LOOPS, MISPREDICTIONS
from blockwatt.analysis.reports.kind import Answer
from blockwatt.analysis.reports.loops import LoopRow
from blockwatt.tui.common.host import Host, Place
from blockwatt.tui.common.pane import ReportPane
from blockwatt.tui.common.piece import Piece
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import MOST_ROWS

_SHORT = {MISPREDICTIONS: "mispred", INNER_LOOPS: "inner", FETCH_MISSES: "L1I"}


def _name(row: LoopRow) -> str:
    return "·" * min(row.depth - 1, 3) + row.label


def _bound(row: LoopRow) -> str:
    name = row.bounds.bound[0] if row.bounds else ""
    return _SHORT.get(name, name)


_STYLING = Styling(
    {"file": 0, "entries": 0, "bound": 0, "gain_share": 2, "inclusive_share": 3},
    last=["bound", "gain_share"],
    labels={"name": _name, "bound": _bound},
    bars=[Bar(beside=True)],
)


class Loops(ReportPane[LoopRow]):
    def __init__(self, host: Host) -> None:
        table = ReportBox[LoopRow]("Loops", "loop", lambda row: row.key, _STYLING)
        super().__init__(host, table, MOST_ROWS)

    def take(self, answer: Answer[LoopRow]) -> None:
        super().take(answer)
        if self.host.overview and self.host.overview.totals.instructions:
            self.table.empty = "No loop went round in this part of the run."
        cut = [f"the costliest {len(answer.rows):,}"] * (answer.available > len(answer.rows))
        self.table.detail = " · ".join([*cut, *answer.notes[:1]])

    def keys(self) -> list[Key]:
        return [
            Key("enter B", self._enter, "bounds"),
            Key("a", self._show_source, "source"),
            *self.table_keys(),
        ]

    def _enter(self) -> None:
        if row := self.table.pick():
            self.host.visit("Bounds", Piece(*row.key))

    def _show_source(self) -> None:
        if row := self.table.pick():
            by_line = Place(row.function_id, row.file, row.line or 0)
            self.host.visit("Source", by_line if row.file else Place(row.function_id, pc=row.pc))
