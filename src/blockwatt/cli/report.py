"""`blockwatt report`: a run's cycles and energy, by process, block, function and more."""

import argparse
import shlex
from collections.abc import Callable
from posixpath import basename
from typing import TYPE_CHECKING, Any

from blockwatt.analysis.phone.snapshots import charge
from blockwatt.analysis.reports.kinds import KINDS
from blockwatt.base import units
from blockwatt.base.quantities import format_frequency
from blockwatt.cli.printer import (
    add_format_argument,
    print_notes,
    print_result,
    screen_width,
    shortened,
)
from blockwatt.cli.recording import add_naming_arguments, add_pricing_arguments
from blockwatt.engine.store.types import MISS_COLUMNS

if TYPE_CHECKING:
    from blockwatt.analysis.reports.report import Report
    from blockwatt.analysis.run.snapshots import Scope

_TABLE_ROWS = 20
_NARROWEST_NAME = 12
#: Optional columns give way until the last one has this much room, or all that it needs.
_ROOMY_NAME = 32
_MEAN_NOTE = f"{units.MEAN} marks the model's mean for one instruction, where no figure is typed."

#: Any other is the column's name, with spaces.
_HEADINGS = {
    "joules": "energy",
    "seconds": "time",
    "start_seconds": "from",
    "end_seconds": "to",
    "bytes_read": "read",
    "bytes_written": "written",
    "inclusive_share": "inclusive",
    "inclusive_cycles_per_call": "cycles/call",
    "l1i_misses": "L1I miss",
    "l1d_misses": "L1D miss",
    "l2_misses": "L2 miss",
    "mispredictions": "mispred",
    "cycles_each": "cyc each",
    "power_w": "power".rjust(8),
}
#: What `name` is, where that is not the kind itself.
_NAMES = {
    "call": "callee",
    "indirect": "target",
    "heap": "site",
    "heap-size": "size",
    "heap-time": "process",
    "allocator": "caller",
    "violation": "function",
}
#: By a word of the column's name.
_FORMATS: dict[str, Callable[[Any], str]] = {
    "share": units.percent,
    "joules": lambda joules: units.si(joules, "J"),
    "seconds": units.duration,
    "bytes": units.size,
    "pc": hex,
    **dict.fromkeys(("calls", "errors"), "{:,}".format),
    **dict.fromkeys(("cycles", "instructions", "count", "misses", "mispredictions"), units.count),
}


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
    from blockwatt.analysis.reports.report import kind_of
    from blockwatt.analysis.session.viewer import Viewer

    kind = kind_of(args.by)
    usual_top = _TABLE_ROWS if args.format == "table" else 0
    with Viewer(args.run, timeline=kind.timeline, symbol_folders=args.symbol_folders) as viewer:
        command = shlex.join(viewer.status().command)
        if args.layers is not None:
            from blockwatt.analysis.layers.split import Layers

            viewer.part(Layers).add_rules(args.layers)
        report = viewer.report(
            args.by,
            scope_of(args),
            top=usual_top if args.top is None else args.top,
            device=args.device,
            model=args.model,
            frequency=args.frequency,
            settings=args.settings,
            power_profile=args.power_profile,
        )
    if args.format == "table":
        _print_heading(command, report.totals, args)
        _print_table(report, args.by, kind.table.split())
        print_notes([_MEAN_NOTE] * (args.by == "category") + report.notes)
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
    parts += [f"{charge(totals['mah'])} of the phone's battery"] if "mah" in totals else []
    parts += [f"PID {args.pid}"] if args.pid is not None else []
    parts += [f"window {args.window}"] if args.window is not None else []
    print(shortened(command, screen_width()), ", ".join(parts), "", sep="\n")


def _print_table(report: "Report", by: str, layout: list[str]) -> None:
    *keys, last = [key.removesuffix("?") for key in layout]
    rows = [_with_own_name(row) for row in report.rows] if by == "process" else list(report.rows)
    rows = list(map(_with_marks, rows)) if by == "category" else rows
    if "joules" in keys and by != "frequency":
        rows.append(report.totals | {last: "total"})
    # Such as the misses of a run that simulated no caches.
    keys = [key for key in keys if not report.rows or any(r.get(key) is not None for r in rows)]
    formats = {key: _format(key) for key in keys}

    def width(key: str) -> int:
        cells = (formats[key](row[key]) for row in rows if row.get(key) is not None)
        return 2 + max(map(len, [_heading(key, by), *cells]))

    widths = {key: width(key) for key in keys}
    wanted = min(_ROOMY_NAME, max((len(str(row[last])) for row in rows), default=0))
    for key in reversed(keys):
        if f"{key}?" in layout and screen_width() - sum(widths.values()) < wanted:
            del widths[key]
    room = max(screen_width() - sum(widths.values()), _NARROWEST_NAME)
    formats[last] = lambda name: shortened(str(name), room)
    shown = [*sorted(widths, key=lambda key: _place(key, keys)), last]
    print_result(
        "table",
        [_heading(key, by) for key in shown],
        ([row.get(key) for key in shown] for row in rows),
        formats={_heading(key, by): formats[key] for key in shown},
    )


def _with_own_name(process: dict[str, Any]) -> dict[str, Any]:
    """A forked applet keeps its shell's command, and only its name tells it apart."""
    name, command = process["name"], process["command"]
    program = basename(command.partition(" ")[0])
    return process if name in program else process | {"command": f"{name}: {command}"}


def _with_marks(category: dict[str, Any]) -> dict[str, Any]:
    if category["cycles_each"] is None:
        return category
    return category | {
        "cycles_each": units.cycles_each(category["cycles_each"], typed=category["cycles_typed"]),
        "power_w": units.power_each(category["power_w"] or 0, typed=category["power_typed"]),
    }


def _place(key: str, keys: list[str]) -> tuple[int, int]:
    """Misses give way by their importance, but stand in the order of their levels."""
    if key not in MISS_COLUMNS:
        return keys.index(key), 0
    return min(keys.index(other) for other in MISS_COLUMNS if other in keys), MISS_COLUMNS.index(
        key
    )


def _heading(key: str, by: str) -> str:
    if key == "name":
        return _NAMES.get(by, by)
    return _HEADINGS.get(key, key.removesuffix("_seconds").replace("_", " "))


def _format(key: str) -> Callable[[Any], str]:
    if key in ("cycles_each", "power_w"):
        return lambda marked: f"{marked:>8}"
    for word in key.split("_"):
        if word in _FORMATS:
            return _FORMATS[word]
    shown = basename if key == "image" else str
    return lambda value: shortened(shown(value), screen_width() // 5)
