"""`blockwatt run`: record a program under the TUI."""

import argparse

from blockwatt.cli.recording import add_recording_arguments, request_from
from blockwatt.cli.viewing import (
    add_pane_arguments,
    pane_subjects,
    record_and_view,
    require_terminal,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording_arguments(parser)
    add_pane_arguments(parser)


def run(args: argparse.Namespace) -> int:
    request = request_from(args)
    require_terminal("`blockwatt record`, which takes the same options")
    return record_and_view(request, args, pane_subjects(args))
