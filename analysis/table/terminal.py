"""A table as lines of a terminal.

Rich measures and cuts the cells. Its `Table` would take a minute for 100,000 rows.
"""

import itertools
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from blockwatt.analysis.table.model import Field, Table
from blockwatt.base.text import printable

#: Columns are fitted to this many rows; the rest are printed as they come.
_MEASURED_ROWS = 10_000
#: One long cell does not widen its whole column beyond this.
_WIDEST_PADDING = 100
_NARROWEST_NAME = 12
#: Columns give way until the last name has this much room, or all that it needs.
_ROOMY_NAME = 32
_GAP = "  "


class _Column:
    def __init__(self, field: Field, rows: Sequence[Any], footer: str, room: int) -> None:
        self.field, self.footer = field, footer
        #: The most cells that it may take.
        self.room = room if field.unit.role == "name" else sys.maxsize
        values = (type(field.value(row)) for row in rows if field.unit.role == "any")
        self._right = field.unit.role in ("figure", "id") or not {int, float}.isdisjoint(values)
        texts = itertools.chain((field.title, footer), map(field.text, rows))
        self.longest = max(cell_len(printable(text)) for text in texts)

    @property
    def width(self) -> int:
        return min(self.longest, self.room, _WIDEST_PADDING)

    def cell(self, text: str) -> str:
        text = shortened(text, self.room)
        gap = " " * (self.width - cell_len(text))
        return gap + text if self._right else text + gap


def render(table: Table, width: int, footer: Mapping[str, str] | None = None) -> Iterator[str]:
    """The last field that is a name takes the room that is left. `footer` is by field."""
    rest = iter(table.rows)
    rows = list(itertools.islice(rest, _MEASURED_ROWS))
    columns = [
        _Column(field, rows, (footer or {}).get(field.name, ""), width // 5)
        for field in table.fields
        if field.priority is not None and not _is_empty(field, rows)
    ]
    _fit(columns, width)
    lines = itertools.chain(
        [[column.field.title for column in columns]] if columns else [],
        ([column.field.text(row) for column in columns] for row in itertools.chain(rows, rest)),
        [[column.footer for column in columns]] if footer else [],
    )
    return (_GAP.join(map(_Column.cell, columns, line)).rstrip() + "\n" for line in lines)


def _is_empty(field: Field, rows: Sequence[Any]) -> bool:
    """Such as the misses of a run that simulated no caches. SQL shows all that was asked for."""
    return bool(rows) and field.unit.role != "any" and not any(map(field.text, rows))


def _fit(columns: list[_Column], width: int) -> None:
    last = next((each for each in reversed(columns) if each.field.unit.role == "name"), None)

    def spare() -> int:
        return width - sum(each.width + len(_GAP) for each in columns if each is not last)

    wanted = min(_ROOMY_NAME, last.longest) if last else -len(_GAP)
    # Of equal priorities, the rightmost gives way first.
    for column in sorted(columns, key=lambda each: each.field.priority or 0)[::-1]:
        if column.field.priority and spare() < wanted:
            columns.remove(column)
    if last:
        last.room = max(spare(), _NARROWEST_NAME)


def shortened(text: str, width: int) -> str:
    """Cut in the middle: the end of a name holds its offset, of a command its file."""
    text = printable(text)
    if cell_len(text) <= width:
        return text
    tail = set_cell_size(text[::-1], width // 3)[::-1]
    return f"{set_cell_size(text, width - width // 3 - 1)}…{tail}"
