"""Prints a result as a table, JSON or CSV. Guest text stays text in each."""

import argparse
import itertools
import json
import math
import os
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from blockwatt.analysis.table import csv_text, json_text
from blockwatt.analysis.table.model import Table
from blockwatt.base.csv_text import write_csv
from blockwatt.base.text import printable
from blockwatt.cli.messages import say

Row = Sequence[Any]
Formats = Mapping[str, Callable[[Any], str]]

#: A table's columns are fitted to this many rows; the rest are printed as they come.
_MEASURED_ROWS = 10_000
#: One long cell does not widen its whole column beyond this.
_WIDEST_PADDING = 100
_NARROWEST_NOTE = 24


def add_format_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=("table", "json", "csv"),
        default="table",
        help="how to print the result (default: table)",
    )


def print_table(format: str, table: Table, footer: Mapping[str, str] | None = None) -> None:
    """Only JSON has the totals. The others' notes go to standard error."""
    if format == "json":
        sys.stdout.writelines(json_text.render(table))
        return
    if format == "csv":
        sys.stdout.writelines(csv_text.render(table))
    else:
        from blockwatt.analysis.table import terminal

        sys.stdout.writelines(terminal.render(table, screen_width(), footer))
    sys.stdout.flush()
    for note in table.notes:
        say(f"note: {note}")


def print_result(
    format: str,
    columns: Sequence[str],
    rows: Iterable[Row],
    totals: Mapping[str, Any] | None = None,
    notes: Sequence[str] = (),
    formats: Formats | None = None,
) -> None:
    """`formats` turns a column's or a total's value into the text that a table shows."""
    if format == "json":
        _print_json(_distinct(columns), rows, totals or {}, notes)
        return
    if format == "csv":
        write_csv(sys.stdout, columns, rows)
    else:
        _print_table(columns, rows, formats or {})
        _print_totals(totals or {}, formats or {})
    sys.stdout.flush()
    for note in notes:
        say(f"note: {note}")


def print_notes(notes: Sequence[str]) -> None:
    """Below a table, on standard error."""
    width = max(screen_width(), _NARROWEST_NOTE)
    lines = [textwrap.fill(f"- {printable(note)}", width, subsequent_indent="  ") for note in notes]
    print("\nNotes", *lines, sep="\n", file=sys.stderr)


def screen_width() -> int:
    """Names are cut only for a screen: a pipe or a file gets them whole."""
    if sys.stdout.isatty() or "COLUMNS" in os.environ:
        return shutil.get_terminal_size().columns
    return sys.maxsize


def shortened(text: str, width: int) -> str:
    """Cut in the middle: the end of a name holds its offset, of a command its file."""
    text = printable(text)
    if len(text) <= width:
        return text
    tail = width // 3
    return f"{text[: width - tail - 1]}…{text[len(text) - tail :]}"


def _print_json(
    columns: Sequence[str], rows: Iterable[Row], totals: Mapping[str, Any], notes: Sequence[str]
) -> None:
    write = sys.stdout.write
    write(f'{{"totals": {_json(dict(totals))},\n "rows": [')
    for index, row in enumerate(rows):
        write(f"{',' if index else ''}\n  {_json(dict(zip(columns, row, strict=True)))}")
    write(f'],\n "notes": {_json(list(notes))}}}\n')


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


def _print_table(columns: Sequence[str], rows: Iterable[Row], formats: Formats) -> None:
    if not columns:
        return

    def texts(row: Row) -> list[str]:
        return [_text(value, formats.get(name)) for name, value in zip(columns, row, strict=True)]

    rest = iter(rows)
    measured = list(itertools.islice(rest, _MEASURED_ROWS))
    numeric = [any(_is_number(row[index]) for row in measured) for index in range(len(columns))]
    lines = [[printable(column) for column in columns], *map(texts, measured)]
    widths = [min(_WIDEST_PADDING, max(map(_width, cells))) for cells in zip(*lines, strict=True)]
    for line in itertools.chain(lines, map(texts, rest)):
        print("  ".join(map(_pad, line, widths, numeric)).rstrip())


def _print_totals(totals: Mapping[str, Any], formats: Formats) -> None:
    shown = {name: value for name, value in totals.items() if value is not None}
    if shown:
        print()
    width = max(map(len, shown), default=0)
    for name, value in shown.items():
        print(f"{name:<{width}}  {_text(value, formats.get(name))}")


def _text(value: Any, format: Callable[[Any], str] | None) -> str:
    if value is None:
        return ""
    if format:
        return printable(format(value))
    if isinstance(value, float):
        whole = math.isfinite(value) and 1e6 <= abs(value) < 1e18
        return f"{value:.0f}" if whole else f"{value:.6g}"
    if isinstance(value, bool | list | tuple | dict):
        return printable(json.dumps(value, ensure_ascii=False))
    return printable(str(value))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _pad(text: str, width: int, right: bool) -> str:
    gap = " " * (width - _width(text))
    return gap + text if right else text + gap


def _width(text: str) -> int:
    """In a terminal's cells."""
    if text.isascii():
        return len(text)
    spacing = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)
