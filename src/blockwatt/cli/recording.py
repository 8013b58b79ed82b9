"""The options that `run` and `record` share."""

import argparse
import os
from collections.abc import Mapping
from typing import get_args

from blockwatt import limits
from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import DURATION, parse_frequency
from blockwatt.cli.arguments import checked, pair
from blockwatt.costs.models.registry import DEFAULT_MODEL, MODELS
from blockwatt.engine.live.request import Request, function_names, span_rule, symbol_folder
from blockwatt.engine.options import CacheMode, GuestOptions, Penalty, policies
from blockwatt.engine.store.types import Naming

_DEFAULTS = GuestOptions(argv=())


def add_pricing_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("pricing")
    add = group.add_argument
    add("--device", metavar="NAME|FILE", help="one of `blockwatt devices`, or a device file")
    models = f"{', '.join(MODELS)} (default: {DEFAULT_MODEL})"
    add("--model", type=str.lower, metavar="MODEL", help=models)
    add("--frequency", type=parse_frequency, metavar="F", help="the device's clock, such as 1.2GHz")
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
        type=checked(symbol_folder),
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
        type=checked(limits.INSTRUCTIONS.read_int),
        metavar="N",
        help="instructions, traced or not",
    )
    add(
        "--timeout",
        type=checked(DURATION.read),
        metavar="TIME",
        help="wall time, such as 90, 30m or 12h",
    )


def _add_guest_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the guest's machine").add_argument
    add(
        "--sysroot",
        type=checked(limits.sysroot),
        metavar="DIR",
        help="where its system folders come from",
    )
    add(
        "--env",
        type=pair,
        action="append",
        default=[],
        metavar="K=V",
        help="add a variable to its small fixed environment",
    )
    add("--inherit-env", action="store_true", help="give it this shell's environment too")
    add(
        "--seed",
        type=checked(limits.SEED.read_int),
        metavar="N",
        help="give it the same random bytes on any machine; keys that it makes are then public",
    )
    add("--net", action="store_true", help="let its sockets reach outside the run")
    for name, quantity, text in (
        ("cpus", limits.CPUS, "cores that it is told of"),
        ("clock_rate", limits.CLOCK_RATE, "instructions in a second of its clock"),
        ("task_limit", limits.TASKS, "threads and processes alive at once"),
        ("time_slice", limits.TIME_SLICE, "instructions in a thread's turn"),
    ):
        flag, default = "--" + name.replace("_", "-"), getattr(_DEFAULTS, name)
        text += f" (default: {default:,})"
        add(flag, type=checked(quantity.read_int), default=default, metavar="N", help=text)
    add(
        "--memory-limit",
        type=checked(limits.MEMORY.read_int),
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
