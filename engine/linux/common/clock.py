"""The guest's clock, which follows executed instructions, and its timers."""

import heapq
import itertools
from collections.abc import Callable

NS_PER_S = 10**9
CLOCK_TICKS_PER_S = 100
#: Every run starts at 2030-01-01 00:00 UTC, so that no file of the host lies in its future.
BOOT_REALTIME_NS = 1_893_456_000 * NS_PER_S
#: The monotonic clocks start here, since some runtimes take a reading of 0 for a failure.
BOOT_UPTIME_NS = 100 * NS_PER_S


class Timer:
    def __init__(self, action: Callable[[], None]) -> None:
        self.action: Callable[[], None] | None = action

    def cancel(self) -> None:
        self.action = None


class Clock:
    """Times are nanoseconds since the run began, unless named otherwise."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.instructions = 0
        self.idle_ns = 0
        self._timers: list[tuple[int, int, Timer]] = []
        self._order = itertools.count()
        self._prune_at = 1024
        self._turns = 0
        #: Whether what happens now is a timer's doing.
        self.firing = False

    @property
    def now_ns(self) -> int:
        return self.duration_ns(self.instructions) + self.idle_ns

    @property
    def realtime_ns(self) -> int:
        return BOOT_REALTIME_NS + self.now_ns

    def duration_ns(self, instructions: int) -> int:
        return instructions * NS_PER_S // self.rate

    def after_ns(self, instructions: int) -> int:
        """The time once that many more instructions have run."""
        return self.duration_ns(self.instructions + instructions) + self.idle_ns

    def instructions_until(self, time_ns: int) -> int:
        return -((self.idle_ns - time_ns) * self.rate // NS_PER_S) - self.instructions

    def end_of_turn(self, time_slice: int) -> int:
        """The count of instructions at which a turn that begins now is over.

        Turns differ a little in length, the same way in every run. Equal ones would stop a loop
        at the same place each time, and Go waits for a signal to find it at a safe one.
        """
        self._turns += 1
        return self.instructions + time_slice + self._turns * 157 % 256 * time_slice // 65536

    def call_at(self, due_ns: int, action: Callable[[], None]) -> Timer:
        if len(self._timers) > self._prune_at:
            # Most timeouts are cancelled long before they are due.
            self._timers = sorted(entry for entry in self._timers if entry[2].action)
            self._prune_at = 1024 + 2 * len(self._timers)
        timer = Timer(action)
        heapq.heappush(self._timers, (due_ns, next(self._order), timer))
        return timer

    def next_due_ns(self) -> int | None:
        timers = self._timers
        while timers and timers[0][2].action is None:
            heapq.heappop(timers)
        return timers[0][0] if timers else None

    def fire_due(self) -> None:
        while (due_ns := self.next_due_ns()) is not None and due_ns <= self.now_ns:
            timer = heapq.heappop(self._timers)[2]
            action, timer.action = timer.action, None
            assert action
            self.firing = True
            action()
            self.firing = False
