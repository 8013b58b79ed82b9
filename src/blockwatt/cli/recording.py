"""The options that `run` and `record` share."""

import argparse
import dataclasses
import os
from collections.abc import Mapping
from typing import get_args

from blockwatt import limits
from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import DURATION
from blockwatt.cli.arguments import Flags, checked, pair
from blockwatt.cli.selection import add_naming_arguments, add_pricing_arguments
from blockwatt.engine.live.request import Request
from blockwatt.engine.options import CacheMode, GuestOptions, Penalty
from blockwatt.engine.store.types import Naming


def add_recording_arguments(parser: argparse.ArgumentParser) -> None:
    """An option whose `dest` is a field of `GuestOptions` sets that field."""
    parser.usage = "%(prog)s [OPTIONS] -- PROGRAM [ARG ...]"
    flags = Flags(parser)
    flags.value("command", "PROGRAM [ARG ...]", "the guest", nargs=argparse.REMAINDER)
    flags.value("-o --output", "RUN", "the run's file (default: PROGRAM.duckdb)")
    flags.switch("--force", "replace the file, once the new run is saved")
    flags.switch("--keep-output", "store the guest's output to a file or pipe too")
    flags.switch("--strace", "print each system call on standard error")
    _add_tracing_arguments(Flags(parser, "what is recorded"))
    add_naming_arguments(parser)
    _add_limit_arguments(Flags(parser, "limits that end the run"))
    _add_guest_arguments(Flags(parser, "the guest's machine"))
    add_pricing_arguments(parser)


def _add_tracing_arguments(flags: Flags) -> None:
    flags.add("--no-calls", action="store_false", dest="calls", help="keep no call graph; faster")
    flags.switch("--pauses", "with --no-calls, still mark a Java VM's pauses")
    text = "simulation of caches and branch predictors (default: %(default)s)"
    flags.choice("--cache", get_args(CacheMode), text, default=GuestOptions.cache)
    flags.switch("--heap", "follow malloc, free, new and delete")
    text = "catch disk-read, disk-write, network, leaked-fd or all on the main thread"
    flags.repeated("--strict", "WHAT", text)
    text = "for what --strict catches (default: %(default)s)"
    flags.choice("--penalty", get_args(Penalty), text, default=GuestOptions.penalty)
    flags.add("--trace-off", action="store_false", dest="tracing", help="start with tracing off")
    text = "start with tracing off, and switch it on at each call of it"
    flags.repeated("--trace-from", "FUNCTION", text)
    flags.repeated("--trace-until", "FUNCTION", "switch tracing off at each call of it")
    text = "name each stretch from a call of FIRST to its return, or to the next call of LAST"
    flags.repeated("--span", "[NAME=]FIRST[..LAST]", text, dest="spans")


def _add_limit_arguments(flags: Flags) -> None:
    instructions = checked(limits.INSTRUCTIONS.read_int)
    flags.value("--max-instructions", "N", "instructions, traced or not", instructions)
    flags.value("--timeout", "TIME", "wall time, such as 90, 30m or 12h", checked(DURATION.read))


def _add_guest_arguments(flags: Flags) -> None:
    flags.value("--sysroot", "DIR", "where its system folders come from", checked(limits.sysroot))
    flags.repeated("--env", "K=V", "add a variable to its small fixed environment", pair)
    flags.switch("--inherit-env", "give it this shell's environment too")
    text = "give it the same random bytes on any machine; keys that it makes are then public"
    flags.value("--seed", "N", text, checked(limits.SEED.read_int))
    flags.switch("--net", "let its sockets reach outside the run")
    for name, quantity, text in (
        ("clock_rate", limits.CLOCK_RATE, "instructions in a second of its clock"),
        ("task_limit", limits.TASKS, "threads and processes alive at once"),
        ("time_slice", limits.TIME_SLICE, "instructions in a thread's turn"),
    ):
        flag, default = "--" + name.replace("_", "-"), getattr(GuestOptions, name)
        text += f" (default: {default:,})"
        flags.value(flag, "N", text, checked(quantity.read_int), default=default)
    text, size = "memory of all its processes together, such as 2G", checked(limits.MEMORY.read_int)
    flags.value("--memory-limit", "SIZE", text, size, dest="memory_limit_bytes")


def request_from(args: argparse.Namespace, shell: Mapping[str, str] = os.environ) -> Request:
    argv = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not argv:
        raise BlockwattError("name the program to run after the options: -- PROGRAM [ARG ...]")
    inherited, given = shell if args.inherit_env else {}, dict(args.env)
    names = (field.name for field in dataclasses.fields(GuestOptions))
    fields = {name: getattr(args, name) for name in names if name in args}
    # These two are the device's, which gives the guest its cores.
    cores, cpus = fields.pop("cores"), fields.pop("cpus")
    fields |= {"env": {**inherited, **given}, "inherited": frozenset(inherited.keys() - given)}
    guest = limits.guest_options(argv=tuple(argv), keep_output=args.keep_output, **fields)
    pricing = (args.device, args.model, args.frequency, tuple(args.settings))
    naming = Naming(tuple(args.symbol_folders), tuple(args.only_images))
    return Request(guest, args.output, args.force, *pricing, naming, args.timeout, cores, cpus)
