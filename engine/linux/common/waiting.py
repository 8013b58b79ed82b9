"""What a blocked system call waits on.

A call that can block is a coroutine. It gives the scheduler a `Wait`, and is resumed when one of
its queues is woken, its deadline comes or a signal arrives.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field

from blockwatt.engine.counting.waits import Mark
from blockwatt.engine.linux.common.clock import Deadline
from blockwatt.engine.waits import WaitKind


class WaitQueue:
    """Whoever changes an object wakes its queue. Waking too often is harmless."""

    def __init__(self) -> None:
        # A dict keeps the order of arrival, on which repeatable counts depend.
        self.listeners: dict[Callable[[], None], None] = {}

    def wake(self) -> None:
        if self.listeners:
            for listener in list(self.listeners):
                listener()


class HostQueue(WaitQueue):
    """Woken by the scheduler when a host descriptor has one of the `select.POLL*` events.

    While all guests are idle and one waits on such a queue, the guest's clock follows real time.
    """

    def __init__(self, host_fd: int, events: int) -> None:
        super().__init__()
        self.host_fd = host_fd
        self.events = events


class WatchQueue(HostQueue):
    """For changes to files. One may always come, so this keeps no leftover process alive."""


class OutsideQueue(WaitQueue):
    """Woken by a command from outside the run, so waiting on it is no deadlock."""


@dataclass
class Wait:
    #: Completes "waits for ..." in the report of a deadlock.
    what: str
    queues: Sequence[WaitQueue]
    deadline_ns: int | None

    def __await__(self) -> Generator["Wait", None, None]:
        yield self


@dataclass(slots=True)
class Waited:
    """What the recording is told of a call that has had to wait."""

    #: The clock and its idle time, when it first waited.
    since_ns: int
    idle_since_ns: int
    #: Where it last began to wait, and what then woke it.
    opening: Mark
    cause: Mark | WaitKind | None = None
    delay_ns: int = 0
    idle_ns: int = 0
    #: If that was a moment fixed in advance.
    deadline: Deadline | None = None

    def end_by_time(self, kind: WaitKind, now_ns: int, idle_ns: int) -> None:
        self.cause = kind
        self.delay_ns, self.idle_ns = max(now_ns - self.since_ns, 0), idle_ns - self.idle_since_ns


@dataclass(eq=False)
class FutexWaiter:
    key: object
    bitset: int
    tid: int
    #: Where the thread was when it began to wait, and its program counter.
    arrival: Mark
    pc: int
    queue: WaitQueue = field(default_factory=WaitQueue)
    woken: bool = False
