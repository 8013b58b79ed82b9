"""A query in SQL, and its answer."""

from collections.abc import Callable
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from textual.app import ComposeResult

from blockwatt.analysis.run import snapshots as shots
from blockwatt.base.errors import BlockwattError
from blockwatt.tui.common.host import Host, Job
from blockwatt.tui.common.pane import Pane
from blockwatt.tui.widgets import text
from blockwatt.tui.widgets.dialogs import Question
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import Column, Table

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session

_WIDEST = 48
_Row = tuple[int, tuple[object, ...]]


class Sql(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._querying = self._cancelled = False
        self._table = Table[_Row]("SQL", [], lambda row: row[0])
        self._table.active = True
        self._table.empty = "No query has been answered yet. SHOW TABLES lists the views."
        self._query = "SHOW TABLES"
        self._answer: shots.Table | None = None

    def compose(self) -> ComposeResult:
        yield self._table

    @property
    def table(self) -> Table[Any]:
        return self._table

    def arrive(self, query: str) -> None:
        """Offers a query; the last one if it is empty."""
        self._query = query or self._query
        self.ask()

    def ask(self, error: str = "") -> None:
        hint = "read-only; DESCRIBE a view for its columns"
        self.host.ask(Question("SQL", hint, self._run, self._query, error=error))

    def _run(self, query: str) -> None:
        def failed(error: BlockwattError) -> None:
            self._querying, self._table.detail = False, ""
            if self._cancelled:
                self.host.say("The query was cancelled.")
            else:
                self.ask(str(error))

        if query:
            self.host.visit("SQL")
            self._query, self._querying, self._cancelled = query, True, False
            self._table.detail = "running…"
            self.host.submit(Job(lambda s: s.sql(query), self._set, failed, cancellable=True))

    def back(self) -> tuple[str, Callable[[], object]] | None:
        return ("cancel the query", self._cancel) if self._querying else super().back()

    def _cancel(self) -> None:
        self._cancelled = True
        self.host.cancel_query()

    def _set(self, answer: shots.Table) -> None:
        table, self._answer = self._table, answer
        self._querying = False
        table.columns = [_column(answer, index) for index in range(len(answer.columns))]
        table.detail = ("first rows only · " if answer.truncated else "") + self._query
        table.empty = "The query returned no rows."
        table.sort, table.first_column = None, 0
        table.set_filter("")
        table.set_rows(list(enumerate(answer.rows)))

    def keys(self) -> list[Key]:
        if self._answer is None:
            return []
        return [
            Key("enter", lambda: self._run(self._query), "run again"),
            *self._table.column_keys(),
            *self.table_keys(),
        ]

    def rows_to_export(self) -> Callable[["Session"], shots.Table]:
        query = self._query
        return lambda session: session.sql(query, limit=None)


def _figure(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _column(answer: shots.Table, index: int) -> Column[_Row]:
    name, values = answer.columns[index], [row[index] for row in answer.rows]
    numeric = all(isinstance(value, int | float | Decimal | None) for value in values)
    widths = [cell_len(text.plain(_figure(value)[:_WIDEST])) for value in values]
    width = min(_WIDEST, max(cell_len(text.plain(name)) + 1, *widths, 1))
    if numeric:
        return Column(name, lambda row: row[1][index], width, _figure, field=name)
    return Column(
        name,
        lambda row: None if row[1][index] is None else str(row[1][index]),
        width,
        grow=int(width == _WIDEST),
        field=name,
    )
