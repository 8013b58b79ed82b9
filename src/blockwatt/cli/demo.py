"""`blockwatt` alone: the sample guest under the TUI."""

import argparse
import contextlib
import os
import tempfile

from blockwatt.cli.viewing import add_terminal_arguments, record_and_view, require_terminal
from blockwatt.engine.live.request import Request
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.store.types import Naming
from blockwatt.sample_runs import DEMO


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_terminal_arguments(parser)


def run(args: argparse.Namespace) -> int:
    require_terminal("`blockwatt record`; `blockwatt --help` lists all verbs")
    folder = tempfile.mkdtemp(prefix="blockwatt-demo-")
    output = os.path.join(folder, "demo.duckdb")
    # Its source lies beside it.
    naming = Naming(symbol_folders=(str(DEMO.parent),))
    request = Request(GuestOptions(argv=(str(DEMO),)), output=output, naming=naming)
    try:
        return record_and_view(request, args, {})
    finally:
        # Empty only if the demo never started.
        with contextlib.suppress(OSError):
            os.rmdir(folder)
