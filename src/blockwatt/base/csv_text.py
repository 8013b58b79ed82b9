"""CSV that a spreadsheet shows as it is."""

import csv
import json
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from blockwatt.base.text import printable as printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value)
    if not isinstance(value, str):
        return value
    # Line breaks are CSV's to quote; other control characters would reach a terminal.
    text = "\n".join(map(printable, value.split("\n")))
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
