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
from blockwatt.cli.arguments import Flags
from blockwatt.cli.messages import say

_NARROWEST_NOTE = 24


def add_format_argument(flags: Flags, formats: Sequence[str] = ("table", "json", "csv")) -> None:
    flags.choice("--format", formats, "how to print the result (default: table)")


def add_top_argument(flags: Flags, what: str, in_table: int) -> None:
    text = f"{what}, or all for 0 (default: {in_table} in a table, else all)"
    flags.value("--top", "N", text, int)


def top_of(args: argparse.Namespace, in_table: int) -> int:
    usual = in_table if args.format == "table" else 0
    return usual if args.top is None else int(args.top)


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
