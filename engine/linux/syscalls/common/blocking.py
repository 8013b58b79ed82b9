"""Waiting for a file on behalf of a thread."""

import os
from collections.abc import Callable
from select import POLLIN
from typing import TypeVar

from blockwatt.engine.linux.files.file import File, would_block
from blockwatt.engine.linux.process.tasks import Thread

T = TypeVar("T")


async def when_ready(
    thread: Thread, file: File, events: int, action: Callable[[], T], wait: bool = True
) -> T:
    """Repeat `action` while it raises BlockingIOError, if `wait` and the file allow waiting."""
    if not wait or file.flags & os.O_NONBLOCK:
        return action()

    def attempt() -> tuple[T] | None:
        try:
            return (action(),)
        except BlockingIOError:
            return None

    if result := attempt():
        return result[0]
    patience_ns = file.patience_ns(events)
    deadline_ns = None if patience_ns is None else thread.kernel.clock.now_ns + patience_ns
    what = file.noun if events == POLLIN else f"room in {file.name()}"
    with file:
        result = await thread.wait_for(
            attempt, file.queues(events), what, deadline_ns=deadline_ns, restart=patience_ns is None
        )
    if result is None:
        raise would_block()
    return result[0]
