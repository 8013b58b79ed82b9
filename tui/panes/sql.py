"""A query in SQL, and its answer."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any

from textual.app import ComposeResult

from blockwatt.analysis.session.session import Session
from blockwatt.analysis.table.model import NUMBER, TEXT, Field, Table
from blockwatt.base.errors import BlockwattError
from blockwatt.tui.common.host import Host, Job
from blockwatt.tui.common.pane import Back, Pane
from blockwatt.tui.widgets.columns import Styling
from blockwatt.tui.widgets.dialogs import Question
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import TableBox


class Sql(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._querying = self._cancelled = False
        self.table: TableBox[Any] = TableBox("SQL", [], id, Styling(ordered=True))
        self.table.empty = "No query has been answered yet. SHOW TABLES lists the views."
        self._query = "SHOW TABLES"
        self._answer: Table | None = None

    def compose(self) -> ComposeResult:
        yield self.table

    def arrive(self, query: str) -> None:
        """Offers a query; the last one if it is empty."""
        self._query = query or self._query
        self.ask()

    def ask(self, error: str = "") -> None:
        hint = "read-only; DESCRIBE a view for its columns"
        self.host.ask(Question("SQL", hint, self._run, self._query, error=error))

    def _run(self, query: str) -> None:
        def failed(error: BlockwattError) -> None:
            self._querying, self.table.detail = False, ""
            if self._cancelled:
                self.host.say("The query was cancelled.")
            else:
                self.ask(str(error))

        if query:
            self.host.visit("SQL")
            self._query, self._querying, self._cancelled = query, True, False
            self.table.detail = "running…"
            self.host.submit(Job(lambda s: s.sql(query), self._set, failed, cancellable=True))

    def back(self) -> Back:
        return ("cancel the query", self._cancel) if self._querying else super().back()

    def _cancel(self) -> None:
        self._cancelled = True
        self.host.cancel_query()

    def _set(self, answer: Table) -> None:
        table, self._answer = self.table, answer
        self._querying = False
        rows = list(answer.rows)
        table.show(table.styling, [_typed(field, rows) for field in answer.fields])
        table.detail = ("first rows only · " if answer.truncated else "") + self._query
        table.empty = "The query returned no rows."
        table.set_rows(())
        table.sort, table.first_column = None, 0
        table.set_filter("")
        table.set_rows(rows)

    def keys(self) -> list[Key]:
        if self._answer is None:
            return []
        return [
            Key("enter", lambda: self._run(self._query), "run again"),
            *self.table.column_keys(),
            *self.table_keys(),
        ]

    def rows_to_export(self) -> Callable[[Session], Table]:
        query = self._query
        return lambda session: session.sql(query, limit=None)


def _typed(field: Field, rows: list[Any]) -> Field:
    """Its values alone tell whether a column has figures."""
    value = field.value
    if all(isinstance(value(row), int | float | Decimal | None) for row in rows):
        return replace(field, unit=NUMBER)
    return replace(field, unit=TEXT, of=lambda row: None if value(row) is None else str(value(row)))
