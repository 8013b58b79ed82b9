"""`blockwatt calibrate`: energy figures fitted to the user's own meter readings."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from blockwatt.base import files
from blockwatt.base.errors import BlockwattError
from blockwatt.cli.arguments import Flags
from blockwatt.cli.printer import add_format_argument, print_table

if TYPE_CHECKING:
    from blockwatt.analysis.calibrate.fit import Calibration


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s READINGS.csv [-o FILE.toml] [OPTIONS]"
    flags = Flags(parser)
    flags.value("readings", "READINGS.csv", "a row for each measurement")
    text = "a device's energy terms (the default), or a model for `blockwatt power`"
    flags.choice("--fit", ("cpu", "gpu", "gpu-counters", "display"), text)
    flags.value("--device", "NAME|FILE", "the measured device (default: the first run's)")
    text = "what the meter saw (default: what the device's figures cover)"
    flags.choice("--covers", ("cores", "chip", "board"), text, default=None)
    flags.add("--name", help="of the new device (default: the old name and -calibrated)")
    flags.value("-o --output", "FILE.toml", "where to save the result")
    flags.switch("--force", "replace the file if it exists")
    text = "a row for each fitted figure (the default), or for each reading and its error"
    flags.choice("--by", ("figure", "reading"), text)
    add_format_argument(flags)


def run(args: argparse.Namespace) -> int:
    if args.output is not None:
        _output(args)
    result = _calibrate(args)
    notes = ["Errors are on readings left out of the fit, all but fitted_error.", *result.notes]
    if args.output is None:
        notes.append("Nothing was saved; give -o FILE.toml.")
    else:
        files.write_text(_output(args, *result.runs), result.toml)
    table = result.table(args.by)
    if args.format == "table":
        print_table(args.format, table)
        print()
        table = result.summary()
    totals = result.totals | {"output": args.output}
    print_table(args.format, replace(table, totals=totals, notes=notes))
    return 0


def _calibrate(args: argparse.Namespace) -> "Calibration":
    if args.fit == "cpu":
        from blockwatt.analysis.calibrate.device import calibrate_device

        return calibrate_device(args.readings, args.device, args.name, args.covers)
    if args.device or args.name or args.covers:
        raise BlockwattError(f"--device, --covers and --name are for --fit cpu, not {args.fit}")
    from blockwatt.analysis.calibrate.lines import calibrate_lines

    return calibrate_lines(args.readings, args.fit.replace("-", "_"))


def _output(args: argparse.Namespace, *runs: str) -> str:
    from blockwatt.analysis.session.outputs import destination

    return destination(args.output, [args.readings, *runs], replace=args.force)
