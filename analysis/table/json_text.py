"""A table as strict JSON: its totals, an object a row, and its notes."""

import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any

from blockwatt.analysis.table.model import Table


def render(table: Table) -> Iterator[str]:
    columns = _distinct(table.columns)
    yield f'{{"totals": {_json(dict(table.totals))},\n "rows": ['
    for index, row in enumerate(table.values()):
        yield f"{',' if index else ''}\n  {_json(dict(zip(columns, row, strict=True)))}"
    yield f'],\n "notes": {_json(list(table.notes))}}}\n'


def _json(value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        # JSON has no infinity and no NaN.
        return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))


def _distinct(columns: Sequence[str]) -> list[str]:
    """SQL allows two columns of one name; a JSON object would lose one."""
    names: list[str] = []
    for column in columns:
        numbered = (f"{column}_{number}" for number in itertools.count(1))
        free = (name for name in numbered if name not in names and name not in columns)
        names.append(next(free) if column in names else column)
    return names
