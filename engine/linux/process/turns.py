"""What a thread has asked of the scheduler, and the order in which waiting threads get a core."""

import heapq
import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, TypeVar

from blockwatt.engine.linux.common.waiting import Wait
from blockwatt.engine.linux.process.settings import Usage
from blockwatt.engine.waits import FULL_WEIGHT

SCHED_OTHER, SCHED_FIFO, SCHED_RR, SCHED_BATCH, SCHED_IDLE, SCHED_DEADLINE = 0, 1, 2, 3, 5, 6
DEFAULT_SLACK_NS = 50_000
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

    @cached_property
    def weight(self) -> int:
        """Each step of niceness divides it by 1.25, as on Linux."""
        if self.policy == SCHED_IDLE:
            return _IDLE_WEIGHT
        return round(FULL_WEIGHT * 1.25**-self.nice)

    def inherited(self) -> "Scheduling":
        nice = max(self.nice, 0) if self.reset_on_fork else self.nice
        return replace(self, nice=nice, reset_on_fork=False, default_slack_ns=self.slack_ns)


class Runner:
    """What the scheduler knows of a thread."""

    def __init__(self, scheduling: Scheduling) -> None:
        self.scheduling = scheduling
        self.usage = Usage()
        #: Whether it can run, and is not in the processor just now.
        self.queued = False
        self.wait: Wait | None = None
        #: Whether it lets others go first; and whether one has taken its core since it last ran.
        self.yields = self.was_preempted = False
        #: The kernel's work for it that no clock has been moved by yet.
        self.owed_work = 0
        #: The core that it is on, or last was.
        self.cpu = (scheduling.cpus & -scheduling.cpus).bit_length() - 1
        #: No core may run it before this time.
        self.ready_at = 0
        #: Its place in the order of turns: its weighted time on a core.
        self.served = 0
        #: Its CPU time when it was last preempted.
        self.preempted_at = 0


R = TypeVar("R", bound=Runner)


class RunQueue(Generic[R]):
    """Threads that lack a core. Whoever has been *served* least goes first; equals go in order."""

    def __init__(self, credit: int) -> None:
        self.entries: list[tuple[int, int, R]] = []
        self._order = itertools.count()
        #: Sleeping earns no more than this, or a long sleeper would then keep its core.
        self._credit = credit
        self._floor = 0

    def add(self, thread: R) -> None:
        thread.served = max(thread.served, self._floor - self._credit)
        heapq.heappush(self.entries, (thread.served, next(self._order), thread))

    def remove(self, thread: R) -> bool:
        rest = [entry for entry in self.entries if entry[2] is not thread]
        found, self.entries = len(rest) < len(self.entries), sorted(rest)
        return found

    def pop(self, cpu: int) -> R | None:
        """The first that may run on that core."""
        entries = self.entries
        if entries and entries[0][2].scheduling.cpus >> cpu & 1:
            return heapq.heappop(entries)[2]
        first = min((e for e in entries if e[2].scheduling.cpus >> cpu & 1), default=None)
        if first:
            self.remove(first[2])
        return first and first[2]

    def began_turn(self, thread: R) -> None:
        thread.served = max(thread.served, self._floor - self._credit)
        self._floor = max(self._floor, thread.served)

    @property
    def least_served(self) -> int:
        return self.entries[0][0] if self.entries else 0
