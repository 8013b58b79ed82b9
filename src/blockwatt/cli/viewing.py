"""What `run`, `open` and the demo share: the TUI's start, and the last word after it."""

import argparse
import contextlib
import os
import shlex
from typing import TYPE_CHECKING

from blockwatt.base.errors import BlockwattError
from blockwatt.cli.arguments import Flags
from blockwatt.cli.messages import say
from blockwatt.engine.spawn import tune_own_process

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session
    from blockwatt.engine.live.request import Request
    from blockwatt.tui.widgets.looks import Looks


def add_terminal_arguments(parser: argparse.ArgumentParser) -> None:
    flags = Flags(parser, "the terminal")
    flags.switch("--ascii", "draw in ASCII alone, as under LANG=C")
    flags.switch("--light", "use the colours that suit a light background")


def add_pane_arguments(parser: argparse.ArgumentParser) -> None:
    from blockwatt.cli.power import add_phone_arguments

    parser.add_argument("--baseline", metavar="RUN", help="an earlier run to compare this one with")
    add_phone_arguments(parser)
    add_terminal_arguments(parser)


def pane_subjects(args: argparse.Namespace) -> dict[str, object]:
    """What the options send to panes, by pane. A wrong file is refused before any screen."""
    from blockwatt.cli.power import phone_request

    subjects: dict[str, object] = {}
    if args.baseline:
        from blockwatt.analysis.session.viewer import Viewer

        Viewer(args.baseline).close()
        subjects["Runs"] = args.baseline
    if request := phone_request(args):
        from blockwatt.analysis.phone.phone import Phone

        subjects["Battery"] = Phone(request)
    return subjects


def looks(args: argparse.Namespace) -> "Looks":
    from blockwatt.tui.widgets.looks import detect

    return detect(os.environ, ascii=args.ascii, light=args.light)


def require_terminal(instead: str) -> None:
    # Textual reads standard input and draws on standard error.
    if not all(map(os.isatty, (0, 1, 2))) or os.environ.get("TERM") == "dumb":
        raise BlockwattError(f"the TUI needs a terminal; without one, use {instead}")


def record_and_view(
    request: "Request", args: argparse.Namespace, subjects: dict[str, object]
) -> int:
    from blockwatt.engine.live.background import start

    recording = start(request)
    tune_own_process()
    try:
        # Loaded while the recorder starts, on another core.
        from blockwatt.tui.shell.launch import view

        path = str(recording.wait_until_ready())
    except BaseException:
        recording.cancel()
        raise

    def connect() -> "Session":
        from blockwatt.analysis.session.session import Session

        session = Session(path)
        # The recorder takes the symbols, and notes a wrong file. This is for lines and source.
        if folders := request.naming.symbol_folders:
            with contextlib.suppress(BlockwattError):
                session.calls.add_symbols(folders)
        return session

    status = view(connect, looks(args), subjects)
    say_where(status.path if status else path, live=status is None or status.live)
    return 0


def say_where(path: str, *, live: bool) -> None:
    if os.path.abspath(path).startswith(os.path.join(os.getcwd(), "")):
        path = os.path.relpath(path)
    name = shlex.quote(f"./{path}" if path.startswith("-") else path)
    if live:
        say(f"the run goes on; come back with: blockwatt open {name}")
        say(f"or end it with: blockwatt ctl {name} stop")
    else:
        say(f"the run is saved; see it again with: blockwatt open {name}")
