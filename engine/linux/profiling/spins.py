"""Finds threads that wait by polling memory and yielding, and tells whom they waited for."""

from collections import deque

from blockwatt.engine.counting.waits import Mark
from blockwatt.engine.linux.common.clock import STEP
from blockwatt.engine.linux.process.tasks import Kernel, Thread
from blockwatt.engine.protocol import WaitKind

#: A thread spins once it has yielded this often in a row, with no more than a poll between.
_POLLS, _LONGEST_POLL = 3, 300
#: What a hint that the thread waits takes of its core's time. No count includes it.
HINT_TIME = 1000 * STEP
_RUNS_KEPT = 64


class Spins:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._waits = kernel.profiler.waits
        #: By thread: its polls in a row, and its place and the number of runs at the last.
        self.polling: dict[Thread, tuple[int, Mark, int]] = {}
        #: The latest times that a thread ran other than to poll, as what it had done for sure
        #: before anything that it may have stored meanwhile.
        self._runs: deque[tuple[int, Mark]] = deque(maxlen=_RUNS_KEPT)
        self._count = 0

    def ran(self, thread: Thread, start: Mark, instructions: int) -> None:
        """Call when a thread stops that has yielded, and for each while any is `polling`."""
        polls, opening, since = self.polling.pop(thread, (0, start, 0))
        is_poll = instructions <= _LONGEST_POLL
        if not is_poll:
            if polls >= _POLLS:
                self._follow_runs(opening, since)
            # One that stopped by itself did so soon after it had handed its work on.
            gave_way = thread.yields or thread.wait or thread.ended
            self._count += 1
            self._runs.append((self._count, self._waits.mark() if gave_way else start))
        if thread.yields and not thread.wait and not thread.ended:
            self.polling[thread] = polls * is_poll + 1, self._waits.open(), self._count
        elif is_poll and polls and not thread.wait and not thread.ended:
            self.polling[thread] = polls, opening, since

    def _follow_runs(self, opening: Mark, since: int) -> None:
        """What it polled for came from one of those that have run since its last poll."""
        self._waits.opening = opening
        for mark in {mark[0]: mark for count, mark in self._runs if count > since}.values():
            self._waits.follow(mark, WaitKind.SPIN)
        self._waits.opening = None
        self._kernel.cores.stir()
