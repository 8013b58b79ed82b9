"""Holds each stretch back until what it waits for has come: another's end, or a time."""

import heapq
from collections import defaultdict

import numpy as np

from blockwatt.engine.pricing.replay.work import Work
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.waits import WaitKind

_NOT_YET = -1.0


class Waiting:
    """Lists are by stretch."""

    def __init__(self, work: Work) -> None:
        size = len(work)
        #: The last entry stands for what follows the last stretch.
        self.thread: list[int] = [*work.thread.tolist(), NONE]
        #: As in `Placed`.
        self.reached, self.ready, self.cause = [0.0] * size, [_NOT_YET] * size, [NONE] * size
        #: Those whose wait is over. Whoever places them takes them from here.
        self.woken: list[int] = []
        #: A heap of times and stretches.
        self.timers: list[tuple[float, int]] = []

        self._kind = work.kind
        self._epoch: list[int] = work.epoch.tolist()
        self._after: list[int] = work.after.tolist()
        self._delay: list[float] = work.delay.tolist()
        self._least_delay: list[float] = work.least_delay.tolist()
        self._polls_until: list[int] = work.polls_until.tolist()
        #: For those that sleep until a fixed moment. And by thread, when its last was due.
        fixed = np.flatnonzero(np.isin(work.kind, (WaitKind.ALARM, WaitKind.PERIOD)))
        self._is_period = dict(
            zip(fixed.tolist(), work.kind[fixed] == WaitKind.PERIOD, strict=True)
        )
        self._deadlines: dict[int, float] = {}
        self._done = [False] * size
        self._followers: defaultdict[int, list[int]] = defaultdict(list)
        self._polling: set[int] = set()
        #: The latest epoch that a thread has come to, other than by polling.
        self._front = 0
        for first in work.firsts.tolist():
            self._reach(first, NONE, 0.0)

    def complete(self, stretch: int, now: float) -> None:
        """If its thread need not wait, its next stretch is the last of `woken` afterwards."""
        self._done[stretch] = True
        for follower in self._followers.pop(stretch, ()):
            if self._after[follower] == stretch:
                self.cause[follower] = stretch
                self._release(follower, now)
            elif follower in self._polling:
                self._cut_short(follower, now)
        if self.thread[stretch + 1] == self.thread[stretch]:
            self._reach(stretch + 1, stretch, now)

    def fire_timer(self) -> bool:
        """False if the first was one whose wait had been cut short."""
        due, stretch = heapq.heappop(self.timers)
        if self.ready[stretch] != _NOT_YET:
            return False
        self._polling.discard(stretch)
        self._make_ready(stretch, due)
        return True

    def untie(self, now: float) -> bool:
        """For when nothing can run. If threads are left, their waits go in a circle: drop one.

        A spin goes first, since whom it waited for is a guess.
        """
        blocked = {
            self.thread[stretch]: stretch
            for after, followers in self._followers.items()
            for stretch in followers
            if self._after[stretch] == after
        }
        if not blocked:
            return False
        seen, stretch = dict[int, None](), min(blocked.values())
        while stretch not in seen:
            seen[stretch] = None
            stretch = blocked[self.thread[self._after[stretch]]]
        circle = [*seen][[*seen].index(stretch) :]
        stretch = min(circle, key=lambda each: self._kind[each] != WaitKind.SPIN)
        self._after[stretch] = NONE
        self._make_ready(stretch, now)
        return True

    def _reach(self, stretch: int, previous: int, now: float) -> None:
        self.reached[stretch], self.cause[stretch] = now, previous
        after = self._after[stretch]
        if after == NONE or self._done[after]:
            self._release(stretch, now)
        else:
            self._followers[after].append(stretch)

    def _release(self, stretch: int, now: float) -> None:
        due = now + self._delay[stretch]
        if stretch in self._is_period:
            thread = self.thread[stretch]
            if self._is_period[stretch]:
                due = self._deadlines.get(thread, now) + self._delay[stretch]
            self._deadlines[thread] = due
        if due <= now:
            self._make_ready(stretch, now)
            return
        heapq.heappush(self.timers, (due, stretch))
        if (until := self._polls_until[stretch]) != NONE:
            self._polling.add(stretch)
            if self._done[until] or self._epoch[stretch] < self._front:
                self._cut_short(stretch, now)
            else:
                self._followers[until].append(stretch)

    def _cut_short(self, stretch: int, now: float) -> None:
        self._polling.remove(stretch)
        due = self.reached[stretch] + self._least_delay[stretch]
        heapq.heappush(self.timers, (max(due, now), stretch))

    def _make_ready(self, stretch: int, now: float) -> None:
        self.ready[stretch] = now
        self.woken.append(stretch)
        if self._epoch[stretch] > self._front and self._polls_until[stretch] == NONE:
            self._front = self._epoch[stretch]
            for each in sorted(self._polling):
                if self._epoch[each] < self._front:
                    self._cut_short(each, now)
