"""`blockwatt report`: a run's cycles and energy, by process, block, function and more."""

import argparse
import shlex
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from blockwatt.analysis.phone.snapshots import charge
from blockwatt.analysis.reports.kinds import KINDS
from blockwatt.analysis.table.model import HERTZ, Field, Table
from blockwatt.base import units
from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import printable
from blockwatt.cli import printer, selection
from blockwatt.cli.arguments import Flags
from blockwatt.engine.spawn import tune_own_process

if TYPE_CHECKING:
    from blockwatt.analysis.reports.kind import Kind

_TABLE_ROWS = 20
#: A line begins with its costs, and ends with what they are of.
_FIRST = (
    "share",
    "joules",
    "elapsed_joules",
    "seconds",
    "elapsed_seconds",
    "cycles",
    "sampling_error",
    "instructions",
)
_ROLES = ("figure", "id", "text", "name")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN [OPTIONS]"
    flags = Flags(parser)
    flags.value("run", "RUN", "a saved or live run")
    text = f"a row for each {', '.join(KINDS)} (default: process)"
    flags.choice("--by", KINDS, text, metavar="WHAT", default=None)
    text = "what bounds the costliest loop or block, or the one of this name, address or line"
    flags.value("--explain", "WHICH", text, nargs="?", const="")
    printer.add_top_argument(flags, "the first N rows", _TABLE_ROWS)
    printer.add_format_argument(flags)
    selection.add_selection_arguments(parser)
    selection.add_inlines_argument(flags)
    selection.add_pricing_arguments(parser)
    flags.value("--power-profile", "FILE", "price CPU time with an Android phone's currents")
    flags.value("--layers", "FILE", "rules of your own for --by layer")


def run(args: argparse.Namespace) -> int:
    tune_own_process()
    from blockwatt.analysis.reports.report import kind_of
    from blockwatt.analysis.session.viewer import Viewer

    args.by = args.by or ("process" if args.explain is None else "loop")
    kind = kind_of(args.by)
    options: dict[str, Any] = dict(
        selection.pricing_of(args), top=printer.top_of(args, _TABLE_ROWS)
    )
    if args.power_profile is not None:
        from blockwatt.analysis.phone.phone_report import on_phone

        options["tabulate"] = partial(on_phone, args.power_profile)
    if args.explain is not None:
        from blockwatt.analysis.reports.bounds import explanation

        if args.power_profile is not None:
            raise BlockwattError("--explain counts cycles, so it takes no --power-profile")
        options |= {"tabulate": partial(explanation, args.by, args.explain), "top": 0}
    with Viewer(
        args.run, symbol_folders=args.symbol_folders, native=args.native, inlines=args.inlines
    ) as viewer:
        command = shlex.join(viewer.status().command)
        if args.layers is not None:
            from blockwatt.analysis.layers.split import Layers

            viewer.part(Layers).add_rules(args.layers)
        table = viewer.table(args.by, selection.scope_of(args), **options)
    if args.format == "table":
        _print_heading(command, table.totals, args)
        if args.explain is None:
            _print_rows(table, kind)
            printer.print_notes([*kind.legend, *table.notes])
        else:
            _print_explanation(table)
    else:
        printer.print_table(args.format, table)
    return 0


def _print_heading(command: str, totals: Mapping[str, Any], args: argparse.Namespace) -> None:
    from blockwatt.analysis.table.terminal import shortened

    parts = [
        f"{totals['device']} at {totals['clocks']}",
        f"{totals['model']} model",
        f"{units.duration(totals['elapsed_seconds'])} elapsed",
        f"{units.joules(totals['elapsed_joules'])} for the {totals['energy_covers']}",
    ]
    parts += [f"{charge(totals['elapsed_mah'])} of the phone's battery"] if "mah" in totals else []
    parts += [f"PID {args.pid}"] if args.pid is not None else []
    parts += [f"window {args.window}"] if args.window is not None else []
    if error := totals.get("sampling_error"):
        parts.append(f"sampling error {units.percent(error)}")
    print(shortened(command, printer.screen_width()), ", ".join(parts), "", sep="\n")


def _print_explanation(table: Table) -> None:
    from blockwatt.analysis.reports.bounds import LEGEND, summary

    heading, limits = summary(table)
    print(*map(printable, heading), "", sep="\n")
    printer.print_table("table", limits)
    print()
    printer.print_table("table", replace(table, notes=()))
    printer.print_notes([LEGEND, *table.notes])


def _print_rows(table: Table, kind: "Kind[Any]") -> None:
    def place(field: Field) -> tuple[bool, int, int]:
        first = _FIRST.index(field.name) if field.name in _FIRST else len(_FIRST)
        return field.name == kind.last, first, _ROLES.index(field.unit.role)

    known = (
        (field, table.totals.get(field.name)) for field in table.fields if field.unit is not HERTZ
    )
    footer = {field.name: field.unit.show(total) for field, total in known if total is not None}
    if any(field.name == "joules" and field.priority is not None for field in table.fields):
        # Windows and spans do not fill the time that the heading's figure is of.
        footer.pop("elapsed_joules", None)
    arranged = replace(table, fields=sorted(table.fields, key=place), notes=())
    printer.print_table("table", arranged, footer | {kind.last: "total"} if kind.summed else None)
