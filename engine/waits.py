"""What a thread can wait for, as recording, the run file and the replay all name it."""

from enum import IntEnum
from typing import NamedTuple

NO_LOCK = -1
#: The weight of a thread of niceness 0.
FULL_WEIGHT = 1024


class WaitKind(IntEnum):
    """What a thread waited for. Runs store the numbers. From `SLEEP` on they are times."""

    NONE = 0
    #: The thread that made it.
    START = 1
    FUTEX = 2
    PIPE = 3
    SOCKET = 4
    #: Any other descriptor, or a lock on a file.
    FILE = 5
    IPC = 6
    SIGNAL = 7
    #: The end of a thread or process.
    EXIT = 8
    #: The thread that ended it.
    KILLED = 9
    #: What it polled for in a loop.
    SPIN = 10
    SLEEP = 11
    #: A wait that another thread could have ended sooner.
    TIMEOUT = 12
    #: Input from outside the run.
    OUTSIDE = 13
    #: A sleep until a moment from which later ones count.
    ALARM = 14
    #: One of those: its delay counts from when the thread's last `ALARM` or `PERIOD` was due.
    PERIOD = 15


class Lock(NamedTuple):
    """A futex and a place that waited on it."""

    lock_id: int
    #: These are None in the rows that sum up what a run with too many has no room for.
    pid: int | None
    address: int | None
    #: The variable that holds it, such as "queue+0x28", if an image's symbols name one.
    name: str | None
    context_id: int | None
    block_id: int | None
    #: Since the start, traced or not.
    waits: int
