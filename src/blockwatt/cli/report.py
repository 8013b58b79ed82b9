"""`blockwatt report`: a run's cycles and energy, by process, block, function and more."""

import argparse
import shlex
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from blockwatt.analysis.phone.snapshots import charge
from blockwatt.analysis.reports.kinds import KINDS
from blockwatt.analysis.table.model import Field, Table
from blockwatt.base import units
from blockwatt.base.quantities import format_frequency
from blockwatt.cli.printer import (
    add_format_argument,
    print_notes,
    print_table,
    screen_width,
)
from blockwatt.cli.recording import add_naming_arguments, add_pricing_arguments

if TYPE_CHECKING:
    from blockwatt.analysis.reports.kind import Kind
    from blockwatt.analysis.run.snapshots import Scope

_TABLE_ROWS = 20
#: A line begins with its costs, and ends with what they are of.
_FIRST = ("share", "joules", "seconds", "cycles", "instructions")
_ROLES = ("figure", "id", "text", "name")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN [OPTIONS]"
    add = parser.add_argument
    add("run", metavar="RUN", help="a saved or live run")
    add(
        "--by",
        type=str.lower,
        choices=KINDS,
        default="process",
        metavar="WHAT",
        help=f"a row for each {', '.join(KINDS)} (default: process)",
    )
    add(
        "--top",
        type=int,
        metavar="N",
        help=f"the first N rows, or all for 0 (default: {_TABLE_ROWS} in a table, else all)",
    )
    add_format_argument(parser)
    add_selection_arguments(parser)
    add_pricing_arguments(parser)
    add("--power-profile", metavar="FILE", help="price CPU time with an Android phone's currents")
    add("--layers", metavar="FILE", help="rules of your own for --by layer")


def add_selection_arguments(parser: argparse.ArgumentParser) -> None:
    """Give `scope_of(args)` to each question, and `args.symbol_folders` to the viewer."""
    add = parser.add_argument
    add("--pid", type=int, metavar="N", help="one process alone")
    add("--window", type=int, metavar="N", help="one traced window alone, counted from 1")
    add_naming_arguments(parser)


def scope_of(args: argparse.Namespace) -> "Scope":
    from blockwatt.analysis.run.snapshots import Scope

    return Scope(args.pid, args.window, tuple(args.only_images))


def run(args: argparse.Namespace) -> int:
    from blockwatt.engine.spawn import tune_own_process

    tune_own_process()
    from blockwatt.analysis.reports.report import kind_of, tabulate
    from blockwatt.analysis.session.viewer import Viewer

    kind = kind_of(args.by)
    usual_top = _TABLE_ROWS if args.format == "table" else 0
    with Viewer(args.run, timeline=kind.timeline, symbol_folders=args.symbol_folders) as viewer:
        command = shlex.join(viewer.status().command)
        if args.layers is not None:
            from blockwatt.analysis.layers.split import Layers

            viewer.part(Layers).add_rules(args.layers)
        if args.power_profile is not None:
            from blockwatt.analysis.phone.phone_report import on_phone

            tabulator = partial(on_phone, args.power_profile)
        table = viewer.table(
            args.by,
            scope_of(args),
            top=usual_top if args.top is None else args.top,
            tabulate=tabulate if args.power_profile is None else tabulator,
            device=args.device,
            model=args.model,
            frequency=args.frequency,
            settings=args.settings,
        )
    if args.format == "table":
        _print_heading(command, table.totals, args)
        _print_rows(table, kind)
        print_notes([*kind.legend, *table.notes])
    else:
        print_table(args.format, table)
    return 0


def _print_heading(command: str, totals: Mapping[str, Any], args: argparse.Namespace) -> None:
    from blockwatt.analysis.table.terminal import shortened

    parts = [
        f"{totals['device']} at {format_frequency(totals['frequency_hz'])}",
        f"{totals['model']} model",
        f"{units.duration(totals['elapsed_seconds'])} elapsed",
    ]
    parts += [f"{charge(totals['mah'])} of the phone's battery"] if "mah" in totals else []
    parts += [f"PID {args.pid}"] if args.pid is not None else []
    parts += [f"window {args.window}"] if args.window is not None else []
    print(shortened(command, screen_width()), ", ".join(parts), "", sep="\n")


def _print_rows(table: Table, kind: "Kind[Any]") -> None:
    def place(field: Field) -> tuple[bool, int, int]:
        first = _FIRST.index(field.name) if field.name in _FIRST else len(_FIRST)
        return field.name == kind.last, first, _ROLES.index(field.unit.role)

    known = ((field, table.totals.get(field.name)) for field in table.fields)
    footer = {field.name: field.unit.show(total) for field, total in known if total is not None}
    arranged = replace(table, fields=sorted(table.fields, key=place), notes=())
    print_table("table", arranged, footer | {kind.last: "total"} if kind.summed else None)
