"""The options that choose a part of a run, and its prices."""

import argparse
from typing import TYPE_CHECKING

from blockwatt.base.cpu_lists import CPUS
from blockwatt.base.quantities import parse_frequencies
from blockwatt.cli.arguments import Flags, checked
from blockwatt.costs.models.registry import DEFAULT_MODEL, MODELS
from blockwatt.engine.live.request import symbol_folder

if TYPE_CHECKING:
    from blockwatt.analysis.run.snapshots import Scope
    from blockwatt.analysis.session.viewer import Pricing

_METRIC_WORDS = {"energy": "joules", "time": "seconds"}


def add_pricing_arguments(parser: argparse.ArgumentParser) -> None:
    flags = Flags(parser, "pricing")
    flags.value("--device", "NAME|FILE", "a board or core of `blockwatt devices`, or a file")
    flags.value(
        "--cores", "LIST", "use only these: a cluster, such as big, or numbers, such as 4-7"
    )
    text = "N of a bare core (default: the run's, at first 1), or a board's N fastest"
    flags.value("--cpus", "N", text, checked(CPUS.read_int))
    flags.value("--model", "MODEL", f"{', '.join(MODELS)} (default: {DEFAULT_MODEL})", str.lower)
    text = "the device's clock, such as 1.2GHz, or a cluster's, such as big=1.8GHz"
    flags.value("--frequency", "F", text, _frequency)
    text = (
        "override a figure, such as flat.cpi=1.5, or a cluster's, such as clusters.big.l2.size=1M"
    )
    flags.repeated("--set", "KEY=VALUE", text, dest="settings")


def pricing_of(args: argparse.Namespace) -> "Pricing":
    return {
        "device": args.device,
        "model": args.model,
        "frequency": args.frequency,
        "settings": args.settings,
        "cores": args.cores,
        "cpus": args.cpus,
    }


def _frequency(text: str) -> str:
    parse_frequencies(text)
    return text


def add_selection_arguments(parser: argparse.ArgumentParser) -> None:
    """Give `scope_of(args)` to each question, and `args.symbol_folders` and `args.native` to the
    viewer."""
    flags = Flags(parser)
    flags.value("--pid", "N", "one process alone", int)
    flags.value("--window", "N", "one traced window alone, counted from 1", int)
    add_naming_arguments(parser)
    add_native_argument(parser)


def scope_of(args: argparse.Namespace) -> "Scope":
    from blockwatt.analysis.run.snapshots import Scope

    return Scope(args.pid, args.window, tuple(args.only_images))


def add_naming_arguments(parser: argparse.ArgumentParser) -> None:
    """Gives the lists `args.symbol_folders` and `args.only_images`."""
    flags = Flags(parser, "symbols and images")
    add_symbols_argument(flags)
    text = "show this program or library alone, such as libz or 'libssl*'; '*' is all"
    flags.repeated("--only-image", "NAME", text, dest="only_images")


def add_native_argument(parser: argparse.ArgumentParser) -> None:
    text = "show an interpreter's own functions, not its work as that of Python's or Java's"
    Flags(parser).switch("--native", text)


def add_inlines_argument(flags: Flags) -> None:
    flags.switch("--inlines", "show inlined functions as rows and frames; needs a build with -g")


def add_symbols_argument(flags: Flags) -> None:
    text = "look for symbol files in this folder too"
    flags.repeated("-L --symbols", "DIR", text, checked(symbol_folder), dest="symbol_folders")


def add_metric_argument(
    flags: Flags, help: str, default: str | None = None, more: tuple[str, ...] = ()
) -> None:
    def metric(text: str) -> str:
        return _METRIC_WORDS.get(text.lower(), text.lower())

    metrics = ("joules", "cycles", "seconds", "instructions", *more)
    help = f"{', '.join(metrics[:-1])} or {metrics[-1]}: {help}"
    flags.value("--metric", "M", help, metric, choices=metrics, default=default)
