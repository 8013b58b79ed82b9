"""`blockwatt calibrate`: energy figures fitted to the user's own meter readings."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from blockwatt.base import files, units
from blockwatt.base.errors import BlockwattError
from blockwatt.cli.printer import add_format_argument, print_result

if TYPE_CHECKING:
    from blockwatt.analysis.calibrate.fit import Calibration

_FORMATS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("mean_error", "median_error", "worst_error", "fitted_error"), units.percent),
    "error": "{:+.1%}".format,
    "mean_error_joules": lambda joules: units.si(joules, "J"),
    "mean_error_watts": lambda watts: units.si(watts, "W"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s READINGS.csv [-o FILE.toml] [OPTIONS]"
    add = parser.add_argument
    add("readings", metavar="READINGS.csv", help="a row for each measurement")
    add(
        "--fit",
        type=str.lower,
        choices=("cpu", "gpu", "gpu-counters", "display"),
        default="cpu",
        help="a device's energy terms (the default), or a model for `blockwatt power`",
    )
    add("--device", metavar="NAME|FILE", help="the measured device (default: the first run's)")
    add("--name", help="of the new device (default: the old name and -calibrated)")
    add("-o", "--output", metavar="FILE.toml", help="where to save the result")
    add("--force", action="store_true", help="replace the file if it exists")
    add(
        "--by",
        type=str.lower,
        choices=("figure", "reading"),
        default="figure",
        help="a row for each fitted figure (the default), or for each reading and its error",
    )
    add_format_argument(parser)


def run(args: argparse.Namespace) -> int:
    if args.output is not None:
        _output(args)
    result = _calibrate(args)
    notes = ["Errors are on readings left out of the fit, all but fitted_error.", *result.notes]
    if args.output is None:
        notes.append("Nothing was saved; give -o FILE.toml.")
    else:
        files.write_text(_output(args, *result.runs), result.toml)
    rows = result.figures if args.by == "figure" else result.readings
    columns = rows[0]._fields
    if args.format == "table":
        filled = [i for i in range(len(columns)) if any(row[i] is not None for row in rows)]
        table = [[row[i] for i in filled] for row in rows]
        print_result("table", [columns[i] for i in filled], table, result.totals, notes, _FORMATS)
    else:
        print_result(args.format, columns, rows, result.totals | {"output": args.output}, notes)
    return 0


def _calibrate(args: argparse.Namespace) -> "Calibration":
    if args.fit == "cpu":
        from blockwatt.analysis.calibrate.device import calibrate_device

        return calibrate_device(args.readings, args.device, args.name)
    if args.device or args.name:
        raise BlockwattError(f"--device and --name are for --fit cpu, not {args.fit}")
    from blockwatt.analysis.calibrate.lines import calibrate_lines

    return calibrate_lines(args.readings, args.fit.replace("-", "_"))


def _output(args: argparse.Namespace, *runs: str) -> str:
    from blockwatt.analysis.session.outputs import FileInTheWay, destination

    try:
        return destination(args.output, [args.readings, *runs], replace=args.force)
    except FileInTheWay as error:
        raise BlockwattError(f"{error}; choose another name, or give --force") from None
