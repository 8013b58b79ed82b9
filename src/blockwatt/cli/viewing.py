"""What `run`, `open` and the demo share: the TUI's start, and the last word after it."""

import os
import shlex
from typing import TYPE_CHECKING

from blockwatt.cli.messages import say
from blockwatt.errors import BlockwattError

if TYPE_CHECKING:
    from blockwatt.analysis.session import Session
    from blockwatt.engine.live.request import Request


def require_terminal(instead: str) -> None:
    # Textual reads standard input and draws on standard error.
    if not all(map(os.isatty, (0, 1, 2))) or os.environ.get("TERM") == "dumb":
        raise BlockwattError(f"the TUI needs a terminal; without one, use {instead}")


def record_and_view(request: "Request") -> int:
    from blockwatt.engine.live.background import start

    recording = start(request)
    try:
        # Loaded while the recorder starts, on another core.
        from blockwatt.tui.launch import view

        path = str(recording.wait_until_ready())
    except BaseException:
        recording.cancel()
        raise

    def connect() -> "Session":
        from blockwatt.analysis.session import Session

        return Session(path)

    status = view(connect)
    say_where(path, live=status is None or status.live)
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
