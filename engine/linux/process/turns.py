"""What a thread has asked of the scheduler, and the order in which runnable threads get a turn."""

import heapq
import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, TypeVar

T = TypeVar("T")

SCHED_OTHER, SCHED_FIFO, SCHED_RR, SCHED_BATCH, SCHED_IDLE, SCHED_DEADLINE = 0, 1, 2, 3, 5, 6
DEFAULT_SLACK_NS = 50_000
#: That of a thread of niceness 0. Each step of niceness divides it by 1.25, as on Linux.
FULL_WEIGHT = 1024
_IDLE_WEIGHT = 3


@dataclass(frozen=True)
class Scheduling:
    #: The set of cores that it may run on.
    cpus: int
    policy: int = SCHED_OTHER
    nice: int = 0
    reset_on_fork: bool = False
    io_priority: int = 0
    #: How late its timers may be, now and when it asks for the default. They are always on time.
    slack_ns: int = DEFAULT_SLACK_NS
    default_slack_ns: int = DEFAULT_SLACK_NS
    #: Its NUMA mode, and the set of nodes for that.
    memory_policy: tuple[int, int] = (0, 0)

    @property
    def cpu(self) -> int:
        """The core that it is told it runs on."""
        return (self.cpus & -self.cpus).bit_length() - 1

    @cached_property
    def weight(self) -> int:
        if self.policy == SCHED_IDLE:
            return _IDLE_WEIGHT
        return round(FULL_WEIGHT * 1.25**-self.nice)

    def inherited(self) -> "Scheduling":
        nice = max(self.nice, 0) if self.reset_on_fork else self.nice
        return replace(self, nice=nice, reset_on_fork=False, default_slack_ns=self.slack_ns)


class RunQueue(Generic[T]):
    """Whoever has been *served* least, in weighted instructions, goes first; equals go in order."""

    def __init__(self, time_slice: int) -> None:
        self._heap: list[tuple[int, int, T]] = []
        self._order = itertools.count()
        #: Sleeping earns no more than this, or a long sleeper would then keep the processor.
        self._credit = time_slice // 2
        self._floor = 0
        self.longest_notice = time_slice // 8
        self._notices = 0

    def __len__(self) -> int:
        return len(self._heap)

    def add(self, item: T, served: int) -> int:
        """Gives what it now counts as having been served."""
        served = max(served, self._floor - self._credit)
        heapq.heappush(self._heap, (served, next(self._order), item))
        return served

    def notice(self) -> int:
        """What is left at most of a turn, once another thread has woken.

        It varies, the same way in every run. A fixed one could stop a loop at the same place each
        time, such as one at which it holds the lock that the other thread wants.
        """
        self._notices += 1
        return self.longest_notice * (128 + self._notices * 555 % 896) // 1024

    def pop(self) -> T:
        served, _, item = heapq.heappop(self._heap)
        self._floor = max(self._floor, served)
        return item

    @property
    def least_served(self) -> int:
        return self._heap[0][0] if self._heap else 0
