"""Prints a result as a table, JSON or CSV. Guest text stays text in each."""

import argparse
import os
import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence

from blockwatt.analysis.table import csv_text, json_text
from blockwatt.analysis.table.model import Table
from blockwatt.base.text import printable
from blockwatt.cli.messages import say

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
