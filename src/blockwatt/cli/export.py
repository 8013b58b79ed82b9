"""`blockwatt export`: a run in the format of another tool."""

import argparse
import os
import sys

from blockwatt.analysis.exports.catalog import FORMATS, default_name
from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import COUNT
from blockwatt.cli import selection
from blockwatt.cli.arguments import Flags, checked
from blockwatt.cli.messages import say
from blockwatt.engine.spawn import tune_own_process

_STANDARD_OUTPUT = ("-", "/dev/stdout")
_OPTIONS = ("metric", "by", "top", "interval")
_INTERVAL = checked(COUNT.within(1, 2**63 - 1, "100M").read_int)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN --format F [-o FILE] [OPTIONS]"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "formats:\n" + "\n".join(f"  {n:<12}{f.summary}" for n, f in FORMATS.items())
    flags = Flags(parser)
    flags.value("run", "RUN", "a saved or live run")
    flags.choice("--format", FORMATS, "see below", metavar="F", required=True)
    flags.value("-o --output", "FILE", "- for standard output (default: named after RUN)")
    flags.switch("--force", "replace the file if it exists")
    selection.add_selection_arguments(parser)
    selection.add_inlines_argument(flags)
    selection.add_metric_argument(
        flags, "what to show, or to show first (default: cycles)", more=("peak_bytes",)
    )
    flags.value("--by", "WHAT", "csv, parquet: as in report (default: function)", str.lower)
    flags.value("--top", "N", "the N costliest rows, functions or stacks; 0 for all", int)
    flags.value("--interval", "N", "simpoint: instructions, such as 100M", _INTERVAL)
    selection.add_pricing_arguments(parser)


def run(args: argparse.Namespace) -> int:
    tune_own_process()
    from blockwatt.analysis.exports.formats import export, render
    from blockwatt.analysis.session.viewer import Viewer

    format = FORMATS[args.format]
    options = {name: value for name in _OPTIONS if (value := getattr(args, name)) is not None}
    for name in options.keys() - set(format.options):
        takers = ", ".join(other for other in FORMATS if name in FORMATS[other].options)
        raise BlockwattError(f"--{name} is not for {args.format}, only for {takers}")
    options |= {"pricing": selection.pricing_of(args)}
    path = default_name(args.run, args.format) if args.output is None else args.output
    if format.binary and path in _STANDARD_OUTPUT and sys.stdout.isatty():
        raise BlockwattError(f"{args.format} is not text; give a file with -o, or use a pipe")
    scope = selection.scope_of(args)
    with Viewer(
        args.run, symbol_folders=args.symbol_folders, native=args.native, inlines=args.inlines
    ) as viewer:
        if path in _STANDARD_OUTPUT or _is_stream(path):
            data, notes = render(viewer, args.format, scope, **options)
            _stream(path, data)
        else:
            done, notes = export(viewer, args.format, path, scope, replace=args.force, **options)
            say(done)
    for note in notes:
        say(f"note: {note}")
    return 0


def _is_stream(path: str) -> bool:
    """A pipe or a device holds nothing that could be lost, and cannot be replaced."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def _stream(path: str, data: bytes) -> None:
    if path in _STANDARD_OUTPUT:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    else:
        with open(path, "wb") as stream:
            stream.write(data)
