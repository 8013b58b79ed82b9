"""The data that was missed, and the lines that missed the row that the cursor is on."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from blockwatt.analysis.reports.data import DATA, LINES, DataRow, by_data, by_line
from blockwatt.analysis.reports.functions import shown_graph
from blockwatt.analysis.reports.kind import Answer
from blockwatt.analysis.run.question import Question
from blockwatt.tui.common.host import Host, Place, Watch
from blockwatt.tui.common.paired import PairedPane
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.table import TableBox

_DATA = Styling({"function": 10}, bars=[Bar()])
_LINES = Styling(dict.fromkeys(("name", "kind", "image", "size_bytes")), bars=[Bar()])


class Data(PairedPane[DataRow, DataRow]):
    def __init__(self, host: Host) -> None:
        super().__init__(
            host,
            TableBox("Misses by data", DATA.fields, lambda row: row.key, _DATA, sort="joules"),
            TableBox(
                "Missed by",
                LINES.fields,
                lambda row: (row.by.name, row.by.image),
                _LINES,
                sort="joules",
            ),
        )
        #: The one whose misses alone are shown.
        self._function_id: int | None = None
        self._lines: Sequence[DataRow] = ()

    def arrive(self, function_id: int) -> None:
        self._function_id = function_id
        self.upper.rewind()

    def leave(self) -> None:
        self._function_id = None

    def details(self, row: DataRow) -> Sequence[DataRow]:
        return [line for line in self._lines if line.key == row.key]

    def place(self, row: DataRow) -> Place | None:
        """Data leads to where it was allocated, or else to the line that misses it most."""
        by = row.by
        if self.table is self.upper:
            by = row.data.site or next((line.by for line in self.details(row)), by)
        return Place(by.function_id, by.file, by.line or 0, None if by.file else by.pc)

    def watches(self) -> list[Watch[Any]]:
        function_id, row = self._function_id, self.upper.current

        def fetch(q: Question) -> tuple[Answer[DataRow], str]:
            graph = shown_graph(q)
            # An interpreted function's misses are made by the interpreter's instructions.
            if function_id is None or function_id in graph.sources:
                return by_data(q), ""
            return by_data(q, function_id), f"of {graph.names[function_id]}"

        def lines(q: Question) -> Sequence[DataRow]:
            key: Hashable = row.key if row else next((r.key for r in fetch(q)[0].rows), None)
            return by_line(q, key).rows

        return [
            self.watching(fetch, self._set, ("data", function_id)),
            self.watching(lines, self._set_lines, ("missed by", function_id, row and row.key)),
        ]

    def _set(self, found: tuple[Answer[DataRow], str]) -> None:
        answer, whose = found
        is_known = answer.totals["miss_cycles"] is not None
        self.upper.empty = "Nothing was missed here." if is_known else answer.notes[0]
        self.upper.detail = whose or "cost of the misses alone"
        if answer.rows:
            lacking = {name: None for name, n in answer.rows[0].misses.items() if n is None}
            for table, styling in (self.upper, _DATA), (self.lower, _LINES):
                table.show(replace(styling, priorities={**styling.priorities, **lacking}))
        self.upper.set_rows(answer.rows)

    def _set_lines(self, lines: Sequence[DataRow]) -> None:
        self._lines = lines
