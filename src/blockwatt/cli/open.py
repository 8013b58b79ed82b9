"""`blockwatt open`: the TUI on a saved run, or attached to a live one."""

import argparse

from blockwatt.cli.recording import add_naming_arguments
from blockwatt.cli.viewing import (
    add_pane_arguments,
    looks,
    pane_subjects,
    require_terminal,
    say_where,
)
from blockwatt.engine.spawn import tune_own_process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's file, saved or still being recorded")
    add_naming_arguments(parser)
    add_pane_arguments(parser)


def run(args: argparse.Namespace) -> int:
    tune_own_process()
    from blockwatt.analysis.session.session import Session

    # Opened first, so that a wrong file gets its one line on an undisturbed terminal.
    session = Session(args.run, symbol_folders=args.symbol_folders, only_images=args.only_images)
    try:
        subjects = pane_subjects(args)
        require_terminal("`blockwatt report` or `blockwatt sql`")
        from blockwatt.tui.shell.launch import view
    except BaseException:
        session.close()
        raise
    status = view(lambda: session, looks(args), subjects)
    if status and status.live:
        say_where(args.run, live=True)
    return 0
