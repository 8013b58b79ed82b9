"""Runs that Ctrl+Z or SIGSTOP has suspended, and that would keep their callers waiting."""

import time
from collections.abc import Callable
from pathlib import Path

from blockwatt.base.errors import BlockwattError

#: Tells the user why a verb waits. Without it, nothing waits.
say_why: Callable[[str], None] | None = None

_PATIENCE_SECONDS = 5
_POLL_SECONDS = 0.05


def is_suspended(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].startswith(b"T")
    except OSError:
        return False


def require_awake(run: Path, *pids: int) -> None:
    stopped = list(filter(is_suspended, pids))
    if not stopped:
        return
    why = (
        f"the recording of {run} is suspended (stopped by Ctrl+Z or SIGSTOP); resume it with "
        f"`fg`, `bg` or `kill -CONT {' '.join(map(str, stopped))}`"
    )
    if say_why:
        say_why(f"waiting: {why}")
        why = f"gave up after {_PATIENCE_SECONDS} s: the recording is still suspended"
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while any(map(is_suspended, stopped)):
        if not say_why or time.monotonic() > deadline:
            raise BlockwattError(why)
        time.sleep(_POLL_SECONDS)
