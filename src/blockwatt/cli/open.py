"""`blockwatt open`: the TUI on a saved run, or attached to a live one."""

import argparse

from blockwatt.cli import viewing
from blockwatt.cli.selection import add_naming_arguments, add_native_argument
from blockwatt.engine.spawn import tune_own_process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's file, saved or still being recorded")
    add_naming_arguments(parser)
    add_native_argument(parser)
    viewing.add_pane_arguments(parser)


def run(args: argparse.Namespace) -> int:
    tune_own_process()
    from blockwatt.analysis.session.session import Session

    # Opened first, so that a wrong file gets its one line on an undisturbed terminal.
    session = Session(
        args.run,
        symbol_folders=args.symbol_folders,
        only_images=args.only_images,
        native=args.native,
    )
    try:
        subjects = viewing.pane_subjects(args)
        viewing.require_terminal("`blockwatt report` or `blockwatt sql`")
        from blockwatt.tui.shell.launch import view
    except BaseException:
        session.close()
        raise
    status = view(lambda: session, viewing.looks(args), subjects)
    if status and status.live:
        viewing.say_where(args.run, live=True)
    return 0
