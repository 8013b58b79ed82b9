"""The costliest source lines."""

from posixpath import basename
from typing import Any

from textual.app import ComposeResult

from blockwatt.analysis.reports.causes import explained
from blockwatt.analysis.reports.kind import Answer
from blockwatt.analysis.reports.lines import LineRow
from blockwatt.tui.common import misses
from blockwatt.tui.common.host import Host, Place, Watch
from blockwatt.tui.common.pane import Pane
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets.columns import SPARE, Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption

_ORDERS = [
    "joules",
    "cycles",
    "inclusive_joules",
    "inclusive_cycles",
    "instructions",
    *misses.NAMES,
]


def _line(row: LineRow) -> str:
    return f"{basename(row.file)}:{row.line}" if row.file else f"in {row.function}"


_PRIORITIES = {"file": SPARE, "inclusive_joules": 1, "share": 2}
_STYLING = Styling(_PRIORITIES, labels={"name": _line}, bars=[Bar()])


class Lines(Pane):
    table: ReportBox[LineRow]

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.table = ReportBox[LineRow](
            "Lines", "line", lambda r: (r.function_id, r.file, r.line), _STYLING, orders=_ORDERS
        )
        self._misses = misses.Switch(host, [self.table])
        self._why = Caption()

    def compose(self) -> ComposeResult:
        yield from (self.table, self._why)

    def lay_out(self) -> None:
        row = self.table.current
        self._why.set_line(explained(row) if row else "")

    def watches(self) -> list[Watch[Any]]:
        table = self.table
        key = ("lines", table.sort, table.filter, table.limit)
        return [Watch(table.question(self.host.scope, table.limit), self._set_page, key)]

    def _set_page(self, answer: Answer[LineRow]) -> None:
        self.table.empty = self.why_no_counts()
        self.table.detail = self._misses.detail or "".join(answer.notes[:1])
        if self.table.set_page(answer.rows, answer.available):
            self.host.rewatch()

    def keys(self) -> list[Key]:
        return [Key("enter a", self._enter, "source"), *self._misses.keys(), *self.table_keys()]

    def _enter(self) -> None:
        if row := self.table.pick():
            self.host.visit("Source", Place(row.function_id, row.file, row.line))
