"""A table's rows as CSV that a spreadsheet shows as it is."""

import csv
import json
from collections.abc import Iterator
from itertools import chain
from types import SimpleNamespace
from typing import Any

from blockwatt.analysis.table.model import Table
from blockwatt.base.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def render(table: Table) -> Iterator[str]:
    # `writerow` returns what `write` does, which here is the line.
    writer = csv.writer(SimpleNamespace(write=str), lineterminator="\n")
    return (writer.writerow(map(_cell, row)) for row in chain([table.columns], table.values()))


def _cell(value: Any) -> Any:
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value)
    if not isinstance(value, str):
        return value
    # Line breaks are CSV's to quote; other control characters would reach a terminal.
    text = "\n".join(map(printable, value.split("\n")))
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
