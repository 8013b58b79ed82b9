"""`blockwatt ps`: the user's live runs on this host."""

import argparse
import os

from blockwatt.base import units
from blockwatt.cli.messages import say
from blockwatt.cli.printer import add_format_argument, print_result, screen_width, shortened
from blockwatt.engine.live.registry import LiveRun, live_runs

_HEADINGS = ("pid", "state", "tracing", "time", "instructions", "speed", "run", "command")
#: What the columns before `run` take up, about.
_FIGURES_WIDTH = 58
_NARROWEST_COMMAND = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_format_argument(parser)


def run(args: argparse.Namespace) -> int:
    runs = live_runs()
    if args.format != "table":
        print_result(args.format, LiveRun._fields, runs, {"runs": len(runs)})
    elif runs:
        _print_table(runs)
    else:
        say("you have no live runs on this host")
    return 0


def _print_table(runs: list[LiveRun]) -> None:
    # A run's path is there to be copied, so it is the command that gives way.
    paths = [min(live.run, os.path.relpath(live.run), key=len) for live in runs]
    room = max(screen_width() - _FIGURES_WIDTH - max(map(len, paths)), _NARROWEST_COMMAND)
    rows = [
        (
            live.recorder_pid,
            live.state,
            "on" if live.tracing else "off",
            live.wall_seconds,
            live.instructions,
            live.instructions_per_second,
            path,
            shortened(live.command, room),
        )
        for live, path in zip(runs, paths, strict=True)
    ]
    formats = {
        "time": units.clock,
        "instructions": units.count,
        "speed": lambda rate: f"{units.count(rate)}/s",
    }
    print_result("table", _HEADINGS, rows, formats=formats)
