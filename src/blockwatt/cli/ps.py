"""`blockwatt ps`: the user's live runs on this host."""

import argparse
import os
from dataclasses import replace

from blockwatt.analysis.table.model import (
    AMOUNT,
    COUNT,
    FLAG,
    ID,
    NAME,
    SECONDS,
    TEXT,
    Field,
    Table,
)
from blockwatt.base import units
from blockwatt.cli.arguments import Flags
from blockwatt.cli.messages import say
from blockwatt.cli.printer import add_format_argument, print_table
from blockwatt.engine.live.registry import live_runs

_FIELDS = (
    # A run's path is there to be copied, so it is the command that gives way.
    Field("run", TEXT, label=lambda live: min(live.run, os.path.relpath(live.run), key=len)),
    Field("recorder_pid", ID, "pid"),
    Field("command", NAME),
    Field("state", TEXT),
    Field("tracing", replace(FLAG, show=lambda on: "on" if on else "off")),
    Field("instructions", COUNT),
    Field(
        "instructions_per_second", replace(AMOUNT, show=lambda n: f"{units.count(n)}/s"), "speed"
    ),
    Field("wall_seconds", replace(SECONDS, show=units.clock), "time"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_format_argument(Flags(parser))


def run(args: argparse.Namespace) -> int:
    runs = live_runs()
    if args.format != "table":
        print_table(args.format, Table(_FIELDS, runs, {"runs": len(runs)}))
    elif runs:
        texts_last = sorted(_FIELDS, key=lambda field: field.name in ("run", "command"))
        print_table("table", Table(texts_last, runs))
    else:
        say("you have no live runs on this host")
    return 0
