"""`blockwatt run`: record a program under the TUI."""

import argparse

from blockwatt.cli import viewing
from blockwatt.cli.recording import add_recording_arguments, request_from
from blockwatt.engine.spawn import inherited_fds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording_arguments(parser)
    viewing.add_pane_arguments(parser)


def run(args: argparse.Namespace) -> int:
    args.passed_fds = inherited_fds()
    request = request_from(args)
    viewing.require_terminal("`blockwatt record`, which takes the same options")
    return viewing.record_and_view(request, args, viewing.pane_subjects(args))
