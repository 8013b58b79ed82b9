"""The options that `run` and `record` share."""

import argparse
import os
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import get_args

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.live.request import Request, function_names, span_rule, symbol_folder
from blockwatt.engine.options import MAX_SEED, CacheMode, GuestOptions, Penalty, policies
from blockwatt.engine.store.types import Naming

_DEFAULTS = GuestOptions(argv=())
_NUMBER = re.compile(r"(\d+\.?\d*(?:e\+?\d{1,2})?|\.\d+) ?([a-z]*)", re.ASCII)
_DECIMAL = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_RATE = _DECIMAL | {f"{prefix}hz": factor for prefix, factor in _DECIMAL.items()}
_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_BINARY = {"": 1, "b": 1} | {
    prefix + unit: 1024**power for power, prefix in enumerate("kmgt", 1) for unit in ("", "b", "ib")
}


def add_pricing_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("pricing")
    add = group.add_argument
    add("--device", metavar="NAME|FILE", help="one of `blockwatt devices`, or a device file")
    add("--model", type=str.lower, metavar="MODEL", help="pipeline (the default), category or flat")
    add("--frequency", type=_frequency, metavar="F", help="the device's clock, such as 1.2GHz")
    add(
        "--set",
        action="append",
        default=[],
        dest="settings",
        metavar="KEY=VALUE",
        help="override one figure of the device, such as flat.cpi=1.5",
    )


def add_recording_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTIONS] -- PROGRAM [ARG ...]"
    add = parser.add_argument
    add("command", nargs=argparse.REMAINDER, metavar="PROGRAM [ARG ...]", help="the guest")
    add("-o", "--output", metavar="RUN", help="the run's file (default: PROGRAM.duckdb)")
    add("--force", action="store_true", help="replace the file, once the new run is saved")
    add("--keep-output", action="store_true", help="store the guest's output to a file or pipe too")
    add("--strace", action="store_true", help="print each system call on standard error")
    _add_tracing_arguments(parser)
    add_naming_arguments(parser)
    _add_limit_arguments(parser)
    _add_guest_arguments(parser)
    add_pricing_arguments(parser)


def add_naming_arguments(parser: argparse.ArgumentParser) -> None:
    """Gives the lists `args.symbol_folders` and `args.only_images`."""
    group = parser.add_argument_group("symbols and images")
    add_symbols_argument(group)
    group.add_argument(
        "--only-image",
        action="append",
        default=[],
        dest="only_images",
        metavar="NAME",
        help="show this program or library alone, such as libz or 'libssl*'; '*' is all",
    )


def add_symbols_argument(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "-L",
        "--symbols",
        type=lambda text: _checked(symbol_folder, text),
        action="append",
        default=[],
        dest="symbol_folders",
        metavar="DIR",
        help="look for symbol files in this folder too",
    )


def _add_tracing_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what is recorded").add_argument
    add("--no-calls", action="store_true", help="keep no call graph; faster")
    add("--pauses", action="store_true", help="with --no-calls, still mark a Java VM's pauses")
    add(
        "--cache",
        type=str.lower,
        choices=get_args(CacheMode),
        default=_DEFAULTS.cache,
        help=f"simulation of caches and branch predictors (default: {_DEFAULTS.cache})",
    )
    add("--heap", action="store_true", help="follow malloc, free, new and delete")
    add(
        "--strict",
        action="append",
        default=[],
        metavar="WHAT",
        help="catch disk-read, disk-write, network, leaked-fd or all on the main thread",
    )
    add(
        "--penalty",
        type=str.lower,
        choices=get_args(Penalty),
        default=_DEFAULTS.penalty,
        help=f"for what --strict catches (default: {_DEFAULTS.penalty})",
    )
    add("--trace-off", action="store_true", help="start with tracing off")
    for flag, metavar, text in (
        ("--trace-from", "FUNCTION", "start with tracing off, and switch it on at each call of it"),
        ("--trace-until", "FUNCTION", "switch tracing off at each call of it"),
        (
            "--span",
            "[NAME=]FIRST[..LAST]",
            "name each stretch from a call of FIRST to its return, or to the next call of LAST",
        ),
    ):
        add(flag, action="append", default=[], metavar=metavar, help=text)


def _add_limit_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("limits that end the run").add_argument
    add(
        "--max-instructions",
        type=_whole(1, 10**18, "1e10 or 500M"),
        metavar="N",
        help="instructions, traced or not",
    )
    add("--timeout", type=_duration, metavar="TIME", help="wall time, such as 90, 30m or 12h")


def _add_guest_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the guest's machine").add_argument
    add("--sysroot", type=_folder, metavar="DIR", help="where its system folders come from")
    add(
        "--env",
        type=_variable,
        action="append",
        default=[],
        metavar="K=V",
        help="add a variable to its small fixed environment",
    )
    add("--inherit-env", action="store_true", help="give it this shell's environment too")
    add(
        "--seed",
        type=_whole(0, MAX_SEED, "42"),
        metavar="N",
        help="give it the same random bytes on any machine; keys that it makes are then public",
    )
    add("--net", action="store_true", help="let its sockets reach outside the run")
    for flag, default, kind, text in (
        ("--cpus", _DEFAULTS.cpus, _whole(1, 1024, "4"), "cores that it is told of"),
        (
            "--clock-rate",
            _DEFAULTS.clock_rate,
            _whole(10**3, 10**12, "1e9 or 500M", _RATE),
            "instructions in a second of its clock",
        ),
        (
            "--task-limit",
            _DEFAULTS.task_limit,
            _whole(1, 32768, "1024"),
            "threads and processes alive at once",
        ),
        (
            "--time-slice",
            _DEFAULTS.time_slice,
            _whole(1, 10**9, "2M"),
            "instructions in a thread's turn",
        ),
    ):
        add(flag, type=kind, default=default, metavar="N", help=f"{text} (default: {default:,})")
    add(
        "--memory-limit",
        type=_whole(1 << 20, 1 << 40, "512M or 2G", _BINARY),
        metavar="SIZE",
        help="memory of all its processes together, such as 2G",
    )


def request_from(args: argparse.Namespace, shell: Mapping[str, str] = os.environ) -> Request:
    argv = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not argv:
        raise BlockwattError("name the program to run after the options: -- PROGRAM [ARG ...]")
    inherited, given = shell if args.inherit_env else {}, dict(args.env)
    guest = GuestOptions(
        argv=tuple(argv),
        sysroot=args.sysroot,
        env={**inherited, **given},
        inherited=frozenset(inherited.keys() - given.keys()),
        seed=args.seed,
        kept_streams=frozenset((1, 2) if args.keep_output else ()),
        cpus=args.cpus,
        clock_rate=args.clock_rate,
        tracing=not (args.trace_off or args.trace_from),
        trace_from=function_names(args.trace_from),
        trace_until=function_names(args.trace_until),
        calls=not args.no_calls,
        cache=args.cache,
        spans=tuple(map(span_rule, args.span)),
        pauses=args.pauses,
        heap=args.heap,
        strict=policies(args.strict),
        penalty=args.penalty,
        net=args.net,
        strace=args.strace,
        memory_limit_bytes=args.memory_limit,
        task_limit=args.task_limit,
        time_slice=args.time_slice,
        max_instructions=args.max_instructions,
    )
    pricing = (args.device, args.model, args.frequency, tuple(args.settings))
    naming = Naming(tuple(args.symbol_folders), tuple(args.only_images))
    return Request(guest, args.output, args.force, *pricing, naming, args.timeout)


def _checked(check: Callable[[str], str], text: str) -> str:
    try:
        return check(text)
    except BlockwattError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _whole(
    lowest: int, highest: int, example: str, suffixes: dict[str, int] = _DECIMAL
) -> Callable[[str], int]:
    def parse(text: str) -> int:
        match = _NUMBER.fullmatch(re.sub(r"[_,](?=\d{3}(?!\d))", "", text.strip().lower()))
        if match and match[2] in suffixes:
            value = Decimal(match[1]) * suffixes[match[2]]
            if lowest <= value <= highest and (value == int(value) or suffixes is _BINARY):
                return int(value)
        raise argparse.ArgumentTypeError(
            f"{text[:40]!r} is not a whole number from {lowest:,} to {highest:,}, such as {example}"
        )

    return parse


def _duration(text: str) -> float:
    match = _NUMBER.fullmatch(text.strip().lower())
    if not (match and match[2] in _SECONDS and float(match[1]) > 0):
        raise argparse.ArgumentTypeError(
            f"{text[:40]!r} is not a time such as 90, 2.5s, 30m or 12h"
        )
    return float(match[1]) * _SECONDS[match[2]]


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {text[:40]!r}")
    return name, value


def _folder(text: str) -> str:
    path = os.path.expanduser(text)
    if not os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"{text!r} is no folder; `blockwatt sysroot` makes one")
    return os.path.abspath(path)


def _frequency(text: str) -> float:
    from blockwatt.base.quantities import parse_frequency

    return parse_frequency(text)
