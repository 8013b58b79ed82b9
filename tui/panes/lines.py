"""The costliest source lines."""

from typing import Any

from textual.app import ComposeResult

from blockwatt.analysis.calls import snapshots as calls
from blockwatt.analysis.calls.snapshots import LineRow
from blockwatt.tui.common import columns
from blockwatt.tui.common.host import Host, Place, Watch
from blockwatt.tui.common.pane import Pane
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import MOST_ROWS, Column, Table


def _line(row: LineRow) -> str:
    return f"{row.file.rpartition('/')[2]}:{row.line}" if row.file else "(no line)"


_COLUMNS: list[Column[LineRow]] = [
    Column("Line", _line, 14, grow=2, field="line"),
    Column("Function", lambda row: row.function, 14, grow=3, field="function"),
    columns.image(needs=100),
    Column("File", lambda row: row.file, 14, grow=3, needs=150, field="file"),
    columns.instructions(),
    columns.cycles(),
    columns.energy(),
    columns.share(),
    columns.share_bar(columns.accent, needs=120, grow=2),
]


class Lines(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._table = Table(
            "Lines", _COLUMNS, lambda row: (row.function_id, row.file, row.line), sort="Energy"
        )
        self._table.active = True

    def compose(self) -> ComposeResult:
        yield self._table

    @property
    def table(self) -> Table[LineRow]:
        return self._table

    def watches(self) -> list[Watch[Any]]:
        scope = self.host.scope
        return [
            Watch(lambda s: s.calls.lines(*s.priced(scope), limit=MOST_ROWS), self._set, "lines")
        ]

    def _set(self, lines: calls.Lines) -> None:
        cut = [f"the costliest {len(lines.rows):,}"] * (lines.matched > len(lines.rows))
        self._table.detail = " · ".join([*cut, *lines.notes[:1]])
        self._table.empty = self.why_no_counts()
        self._table.set_rows(lines.rows)

    def keys(self) -> list[Key]:
        return [Key("enter a", self._enter, "source"), *self.table_keys()]

    def _enter(self) -> None:
        if row := self._table.current:
            self._table.move(0)
            self.host.visit("Source", Place(row.function_id, row.file, row.line))
