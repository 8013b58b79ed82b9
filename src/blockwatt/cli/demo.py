"""`blockwatt` alone: the sample guest under the TUI."""

import argparse
import contextlib
import os
import tempfile

from blockwatt.cli.viewing import add_terminal_arguments, record_and_view, require_terminal
from blockwatt.engine.live.request import Request
from blockwatt.engine.options import GuestOptions
from blockwatt.sample_runs import DEMO


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_terminal_arguments(parser)


def run(args: argparse.Namespace) -> int:
    require_terminal("`blockwatt record`; `blockwatt --help` lists all verbs")
    folder = tempfile.mkdtemp(prefix="blockwatt-demo-")
    output = os.path.join(folder, "demo.duckdb")
    try:
        return record_and_view(Request(GuestOptions(argv=(str(DEMO),)), output=output), args, {})
    finally:
        # Empty only if the demo never started.
        with contextlib.suppress(OSError):
            os.rmdir(folder)
