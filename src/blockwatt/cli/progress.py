"""A line of progress at the foot of a terminal that the guest writes to as well.

The last row is taken out of the scrolling region, so the guest's output scrolls above it and the
two never meet. Each update is one write, which puts the cursor back where the guest left it.
"""

import contextlib
import os
import signal
from collections.abc import Iterator

from blockwatt.base import units
from blockwatt.engine.store.types import RunStatus

_STDERR = 2
_QUIET_SECONDS = 1.0
_SAVE, _RESTORE = "\x1b7", "\x1b8"
#: Down a row, scrolling if need be, and up again: frees the last row and keeps the column.
_MAKE_ROOM = "\x1bD\x1b[A"


class ProgressLine:
    def __init__(self) -> None:
        self._size: os.terminal_size | None = None

    def show(self, status: RunStatus) -> None:
        if status.wall_seconds < _QUIET_SECONDS and status.state != "paused":
            return
        with contextlib.suppress(OSError):
            size = os.get_terminal_size(_STDERR)
            if size.lines < 3 or not _in_foreground():
                return
            # A terminal that is resized forgets its region, and may have moved the line.
            room = "" if size == self._size else f"\x1b[J{_MAKE_ROOM}"
            self._size = size
            text = describe(status)[: size.columns - 1]
            region = f"\x1b[1;{size.lines - 1}r"
            line = f"\x1b[{size.lines};1H\x1b[0m\x1b[2K\x1b[7m{text}\x1b[0m"
            os.write(_STDERR, f"{room}{_SAVE}{region}{line}{_RESTORE}".encode())

    def hide(self) -> None:
        if self._size:
            self._size = None
            with contextlib.suppress(OSError):
                os.write(_STDERR, f"{_SAVE}\x1b[r{_RESTORE}\x1b[J".encode())

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        """Gives the terminal back whole at the end, and on Ctrl+Z."""

        def suspend(*_: object) -> None:
            self.hide()
            signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, suspend)

        earlier = signal.signal(signal.SIGTSTP, suspend)
        try:
            yield
        finally:
            signal.signal(signal.SIGTSTP, earlier)
            self.hide()


def is_wanted() -> bool:
    return os.isatty(_STDERR) and os.environ.get("TERM") != "dumb"


def describe(status: RunStatus) -> str:
    time = units.clock(status.wall_seconds)
    return (
        f" {status.state}, tracing {'on' if status.tracing else 'off'} | {time} | "
        f"{status.instructions:,} instructions | {status.instructions_per_second / 1e6:.0f} M/s "
    )


def _in_foreground() -> bool:
    try:
        return os.tcgetpgrp(_STDERR) == os.getpgrp()
    except OSError:
        # Not our controlling terminal, so no shell is using it instead of us.
        return True
