"""`blockwatt report`: a run's cycles and energy, by process, block, category and more."""

import argparse
import os
import shlex
import shutil
import sys
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from blockwatt.analysis import units
from blockwatt.cli.messages import printable
from blockwatt.cli.printer import add_format_argument, print_result
from blockwatt.cli.recording import add_pricing_arguments
from blockwatt.costs.units import format_frequency

if TYPE_CHECKING:
    from blockwatt.analysis.report import Report

_TABLE_ROWS = 20
_NARROWEST_NAME = 12
_COSTS = "share joules seconds cycles instructions"

#: What a table shows of each kind of report. The last column takes what room is left.
_TABLES = {
    "process": f"{_COSTS} pid command",
    "thread": f"{_COSTS} pid tid name",
    "block": "share joules cycles count pid pc name",
    "category": f"{_COSTS} name",
    "instruction": "share joules cycles instructions category name",
    "function": "share joules cycles instructions image name",
    "image": f"{_COSTS} name",
    "window": f"{_COSTS} start_seconds end_seconds name",
    "syscall": "calls errors bytes_read bytes_written pid name",
}

#: Heading and format, for the columns that need either.
_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "share": ("share", units.percent),
    "joules": ("energy", lambda joules: units.si(joules, "J")),
    "seconds": ("time", units.duration),
    "start_seconds": ("from", units.duration),
    "end_seconds": ("to", units.duration),
    "cycles": ("cycles", units.count),
    "instructions": ("instructions", units.count),
    "count": ("count", units.count),
    "calls": ("calls", "{:,}".format),
    "errors": ("errors", "{:,}".format),
    "bytes_read": ("read", units.size),
    "bytes_written": ("written", units.size),
    "pc": ("pc", hex),
    "image": ("image", lambda name: _shortened(name, _screen_width() // 4)),
    "category": ("category", lambda name: _shortened(name, _screen_width() // 4)),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN [OPTIONS]"
    add = parser.add_argument
    add("run", metavar="RUN", help="a saved or live run")
    add(
        "--by",
        type=str.lower,
        choices=_TABLES,
        default="process",
        metavar="WHAT",
        help=f"a row for each {', '.join(_TABLES)} (default: process)",
    )
    add("--pid", type=int, metavar="N", help="one process alone")
    add("--window", type=int, metavar="N", help="one traced window alone, counted from 1")
    add(
        "--top",
        type=int,
        metavar="N",
        help=f"the first N rows, or all for 0 (default: {_TABLE_ROWS} in a table, else all)",
    )
    add_format_argument(parser)
    add_pricing_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from blockwatt.analysis.snapshots import Scope
    from blockwatt.analysis.viewer import Viewer

    usual_top = _TABLE_ROWS if args.format == "table" else 0
    with Viewer(args.run, timeline=False) as viewer:
        command = shlex.join(viewer.status().command)
        report = viewer.report(
            args.by,
            Scope(args.pid, args.window),
            top=usual_top if args.top is None else args.top,
            device=args.device,
            model=args.model,
            frequency=args.frequency,
            settings=args.settings,
        )
    if args.format == "table":
        _print_heading(command, report.totals, args)
        _print_table(report, args.by)
        _print_notes(report.notes)
    else:
        rows = (list(row.values()) for row in report.rows)
        print_result(args.format, report.columns, rows, report.totals, report.notes)
    return 0


def _print_heading(command: str, totals: dict[str, Any], args: argparse.Namespace) -> None:
    parts = [
        f"{totals['device']} at {format_frequency(totals['frequency_hz'])}",
        f"{totals['model']} model",
        f"{units.duration(totals['elapsed_seconds'])} elapsed",
    ]
    parts += [f"PID {args.pid}"] if args.pid is not None else []
    parts += [f"window {args.window}"] if args.window is not None else []
    print(_shortened(command, _screen_width()), ", ".join(parts), "", sep="\n")


def _print_table(report: "Report", by: str) -> None:
    keys = _TABLES[by].split()
    rows = [[row[key] for key in keys] for row in report.rows]
    if "joules" in keys:
        total = report.totals | {keys[-1]: "total"}
        rows.append([total.get(key) for key in keys])
    headings = [by if key == "name" else _COLUMNS.get(key, (key,))[0] for key in keys]
    formats = dict(_COLUMNS.values())
    taken = 0
    for index, heading in enumerate(headings[:-1]):
        cells = (row[index] for row in rows if row[index] is not None)
        taken += 2 + max(map(len, [heading, *map(formats.get(heading, str), cells)]))
    room = max(_screen_width() - taken, _NARROWEST_NAME)
    formats[headings[-1]] = lambda name: _shortened(name, room)
    print_result("table", headings, rows, formats=formats)


def _print_notes(notes: list[str]) -> None:
    width = max(_screen_width(), 2 * _NARROWEST_NAME)
    lines = [textwrap.fill(f"- {printable(note)}", width, subsequent_indent="  ") for note in notes]
    print("\nNotes", *lines, sep="\n", file=sys.stderr)


def _screen_width() -> int:
    """Names are cut only for a screen: a pipe or a file gets them whole."""
    if sys.stdout.isatty() or "COLUMNS" in os.environ:
        return shutil.get_terminal_size().columns
    return sys.maxsize


def _shortened(text: str, width: int) -> str:
    """Cut in the middle: the end of a name holds its offset, of a command its file."""
    text = printable(text)
    if len(text) <= width:
        return text
    tail = width // 3
    return f"{text[: width - tail - 1]}…{text[len(text) - tail :]}"
