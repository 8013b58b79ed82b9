"""Runs the app on this terminal, and leaves the terminal as it was however the app ends."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from textual import constants

from blockwatt.analysis.run.snapshots import Status
from blockwatt.tui.shell.app import BlockwattApp
from blockwatt.tui.widgets.looks import Looks

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session

_GRACE_S = 3.0
_WATCH_S = 1.0
#: How long Esc waits to see if it starts a key's sequence. Textual's own 0.1 s is felt.
_ESCAPE_S = 0.03


def view(
    connect: Callable[[], "Session"], looks: Looks, subjects: Mapping[str, object]
) -> Status | None:
    """Shows the run until the user leaves; its status then, if it got as far as having one."""
    if "ESCDELAY" not in os.environ:
        constants.ESCAPE_DELAY = _ESCAPE_S  # type: ignore[misc]
    app = BlockwattApp(connect, looks, subjects)
    received = asyncio.run(_serve(app))
    app.feed.wait(_GRACE_S)
    if app.failure:
        raise app.failure
    if received or app.return_code:
        raise SystemExit(128 + received if received else 2)
    return app.overview.status if app.overview else None


async def _serve(app: BlockwattApp) -> int:
    """The signal that ended the app, or 0."""
    received = 0

    def leave(number: int) -> None:
        nonlocal received
        received = number
        app.exit()
        # Writing to a terminal that is gone can block for ever.
        deadline = threading.Timer(_GRACE_S, os._exit, [128 + number])
        deadline.daemon = True
        deadline.start()

    async def watch_terminal() -> None:
        # Under nohup or setsid a hang-up sends no signal, and Textual would spin on its input.
        while os.isatty(0):
            await asyncio.sleep(_WATCH_S)
        leave(signal.SIGHUP)

    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, leave, number)
    watcher = asyncio.create_task(watch_terminal())
    try:
        # Without the mouse, the terminal's own selection keeps working.
        await app.run_async(mouse=False)
    finally:
        watcher.cancel()
    return received
