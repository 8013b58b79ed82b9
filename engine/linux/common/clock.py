"""The guests' clock, which follows the work of the core that is running, and its timers."""

import heapq
import itertools
from collections.abc import Callable

NS_PER_S = 10**9
CLOCK_TICKS_PER_S = 100
#: Every run starts at 2030-01-01 00:00 UTC, so that no file of the host lies in its future.
BOOT_REALTIME_NS = 1_893_456_000 * NS_PER_S
#: The monotonic clocks start here, since some runtimes take a reading of 0 for a failure.
BOOT_UPTIME_NS = 100 * NS_PER_S
#: The time of an instruction on the fastest core.
STEP = NS_PER_S

#: A series of moments that are fixed in advance, and one of them.
Deadline = tuple[object, int]


class Timer:
    def __init__(self, action: Callable[[], None], deadline: Deadline | None) -> None:
        self.deadline = deadline
        #: None once it is cancelled or has fired.
        self.action: Callable[[], None] | None = action

    def cancel(self) -> None:
        self.action = None


class Clock:
    """Times count from the run's start.

    A *time* with no unit in its name is in 1/`rate` ns. Both an instruction and a nanosecond are
    a whole number of those, so no sum depends on where the processor happened to stop.
    """

    def __init__(self, rate: int) -> None:
        self.rate = rate
        #: Of all cores together.
        self.instructions = 0
        #: During which no core had a thread.
        self.idle_ns = 0
        #: The running core's time, and that of one of its instructions.
        self.time = 0
        self.step = STEP
        #: The timer whose doing it is what happens now.
        self.firing: Timer | None = None
        self._read_ns = 0
        self._timers: list[tuple[int, int, Timer]] = []
        self._order = itertools.count()
        self._prune_at = 1024

    @property
    def core_ns(self) -> int:
        """For the emulator's own use: it goes back a little when another core runs."""
        return self.time // self.rate

    @property
    def now_ns(self) -> int:
        """A reading on a guest's behalf. It is never below an earlier one, made on any core."""
        now_ns = self.time // self.rate
        if now_ns > self._read_ns:
            self._read_ns = now_ns
        return self._read_ns

    @property
    def realtime_ns(self) -> int:
        return BOOT_REALTIME_NS + self.now_ns

    def after_ns(self, instructions: int) -> int:
        """A reading once that many more instructions have run."""
        self._read_ns = max(self._read_ns, (self.time + instructions * self.step) // self.rate)
        return self._read_ns

    def in_ns(self, time: int) -> int:
        return time // self.rate

    def in_ticks(self, time: int) -> int:
        return time * CLOCK_TICKS_PER_S // (self.rate * NS_PER_S)

    def idle(self, duration_ns: int) -> None:
        self.time += duration_ns * self.rate
        self.idle_ns += duration_ns

    def call_at(self, due_ns: int, action: Callable[[], None], series: object = None) -> Timer:
        """A periodic timer gives the same `series` each time, until it is set anew."""
        if len(self._timers) > self._prune_at:
            # Most timeouts are cancelled long before they are due.
            self._timers = sorted(entry for entry in self._timers if entry[2].action)
            self._prune_at = 1024 + 2 * len(self._timers)
        timer = Timer(action, None if series is None else (series, due_ns))
        heapq.heappush(self._timers, (due_ns, next(self._order), timer))
        return timer

    def next_due_ns(self) -> int | None:
        timers = self._timers
        while timers and timers[0][2].action is None:
            heapq.heappop(timers)
        return timers[0][0] if timers else None

    def fire_due(self) -> None:
        while (due_ns := self.next_due_ns()) is not None and due_ns <= self.core_ns:
            timer = self.firing = heapq.heappop(self._timers)[2]
            action, timer.action = timer.action, None
            assert action
            action()
        self.firing = None
