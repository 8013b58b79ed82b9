"""Decides where and when each stretch runs, much as Linux does for busy threads.

- A thread that can run takes the fastest free core that it may use.
- A core that falls free takes a waiting thread, or else one from a slower core.
- While threads wait for a core, those that have had the least time take over from the others.
- Cores that together ask more of memory than it can give share its bandwidth evenly.
"""

import heapq
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Floats, Ints
from blockwatt.engine.pricing.replay.waiting import Waiting
from blockwatt.engine.pricing.replay.work import Work
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.waits import FULL_WEIGHT, WaitKind

_NEVER = math.inf


class Core(NamedTuple):
    number: int
    #: Cores of one kind have the same prices.
    kind: int
    speed: float


class Needs(NamedTuple):
    """Of each stretch on one kind of core."""

    seconds: Floats
    memory_bytes: Floats


class Placed(NamedTuple):
    #: By piece: its stretch, the share of that which it ran, its core's place, and its times.
    stretch: Ints
    share: Floats
    core: Ints
    start: Floats
    end: Floats
    #: By stretch: when its thread got to it, and when it could run.
    reached: Floats
    ready: Floats
    #: The stretch for whose end it waited last; NONE for a thread's first that followed none.
    cause: Ints


def place(
    work: Work,
    cores: Sequence[Core],
    needs: Callable[[int], Needs],
    bandwidth: float,
    turn_seconds: Callable[[float], float],
) -> Placed:
    """`cores` come fastest first. `needs` is asked only for the kinds that are used."""
    masks = {mask: _allowed(mask, cores) for mask in set(work.affinity.tolist())}
    if len(work.firsts) == 1 and len(masks) == 1 and WaitKind.PERIOD not in work.kind:
        (mask,) = masks.values()
        core = (mask & -mask).bit_length() - 1
        return _alone(work, core, needs(cores[core].kind), bandwidth)
    return _Board(work, cores, masks, needs, bandwidth, turn_seconds).run()


def _allowed(affinity: int, cores: Sequence[Core]) -> int:
    """A bit for each place in `cores`. All of them, if the affinity names none."""
    found = sum(1 << place for place, core in enumerate(cores) if affinity >> core.number & 1)
    return found or (1 << len(cores)) - 1


def _alone(work: Work, core: int, needs: Needs, bandwidth: float) -> Placed:
    lengths = np.maximum(needs.seconds, needs.memory_bytes / (bandwidth or _NEVER))
    moments = np.column_stack([work.delay, lengths]).cumsum()
    ready, end = moments[::2], moments[1::2]
    ran = np.flatnonzero(work.share > 0)
    pieces = ran, np.ones(len(ran)), np.full(len(ran), core), ready[ran], end[ran]
    return Placed(*pieces, np.append(0.0, end[:-1]), ready, np.arange(len(work)) - 1)


class _Board:
    """A thread is known by the stretch that it is at. Cores are known by their place."""

    def __init__(
        self,
        work: Work,
        cores: Sequence[Core],
        masks: dict[int, int],
        needs: Callable[[int], Needs],
        bandwidth: float,
        turn_seconds: Callable[[float], float],
    ) -> None:
        self._cores, self._needs, self._turn_seconds = cores, needs, turn_seconds
        self._bandwidth, self._now = bandwidth, 0.0
        self._waiting = Waiting(work)

        # By stretch.
        self._thread = self._waiting.thread
        self._mask = [masks[mask] for mask in work.affinity.tolist()]
        self._charge: list[float] = (FULL_WEIGHT / work.weight.clip(1)).tolist()
        #: The share of it that has yet to run.
        self._left: list[float] = (work.share > 0).astype(np.float64).tolist()

        #: By thread: its weighted time on cores, and the last of them.
        self._served = [0.0] * len(work.firsts)
        self._last_core = [0] * len(work.firsts)

        # By core.
        self._running = [NONE] * len(cores)
        self._began, self._ends = [0.0] * len(cores), [_NEVER] * len(cores)
        #: Of its stretch: the time for the whole at the present pace, and the bytes a second.
        self._whole, self._demand = [0.0] * len(cores), [0.0] * len(cores)
        self._seconds = [0.0] * len(cores)
        self._slower = [
            [other for other in reversed(range(len(cores))) if cores[other].speed < core.speed]
            for core in cores
        ]
        self._free = (1 << len(cores)) - 1

        self._by_kind: dict[int, tuple[list[float], list[float]]] = {}
        #: For each set of cores, a heap of the time served and stretch of those that wait for one.
        self._queues: dict[int, list[tuple[float, int]]] = {}
        self._turn, self._next_turn = _NEVER, _NEVER
        self._is_held = False
        self._pieces: list[tuple[int, float, int, float, float]] = []

    def run(self) -> Placed:
        waiting = self._waiting
        while self._step() or waiting.untie(self._now):
            pass
        stretch, share, core, start, end = np.array(self._pieces, np.float64).reshape(-1, 5).T
        times = (
            np.array(waiting.reached),
            np.array(waiting.ready),
            np.array(waiting.cause, np.int64),
        )
        return Placed(stretch.astype(np.int64), share, core.astype(np.int64), start, end, *times)

    def _step(self) -> bool:
        """On to the next moment at which something happens. False if there is none."""
        woken, timers = self._waiting.woken, self._waiting.timers
        while woken:
            self._wake(woken.pop())
        if self._bandwidth and (self._is_held or sum(self._demand) > self._bandwidth):
            self._share_memory()
        end = min(self._ends)
        timer = timers[0][0] if timers else _NEVER
        if self._queues and self._next_turn < min(end, timer):
            self._now = self._next_turn
            self._take_turns()
        elif timer < end:
            if self._waiting.fire_timer():
                self._now = timer
        elif end < _NEVER:
            self._now = end
            self._finish(self._ends.index(end))
        else:
            return False
        return True

    def _finish(self, core: int) -> None:
        stretch = self._stop(core)
        self._waiting.complete(stretch, self._now)
        woken, following = self._waiting.woken, stretch + 1
        # A thread that need not wait keeps its core.
        while woken and woken[-1] == following and self._thread[following] == self._thread[stretch]:
            if not self._left[following]:
                self._waiting.complete(woken.pop(), self._now)
                following += 1
                continue
            if self._mask[following] == self._mask[stretch]:
                self._start(woken.pop(), core)
                return
            break
        while woken:
            self._wake(woken.pop())
        if self._running[core] == NONE:
            self._fill(core)

    def _wake(self, stretch: int) -> None:
        if not self._left[stretch]:
            self._waiting.complete(stretch, self._now)
            return
        thread, free = self._thread[stretch], self._free & self._mask[stretch]
        if free and not self._queues:
            self._start(stretch, self._best(free, thread))
            return
        busy = [core for core, running in enumerate(self._running) if running != NONE]
        if self._queues:
            # Neither sleep nor earlier work counts for more than a turn.
            least = min([*(q[0][0] for q in self._queues.values()), *map(self._served_now, busy)])
            served = min(max(self._served[thread], least - self._turn), least + self._turn)
        else:
            # Time on a core that nobody else wanted is not held against a thread.
            for core in busy:
                self._served[self._thread[self._running[core]]] -= self._served_now(core)
            served, self._next_turn = -self._turn, self._now + self._turn
        self._served[thread] = served
        self._enqueue(stretch)
        self._hand_out(margin=self._turn / 2)

    def _best(self, free: int, thread: int) -> int:
        """The fastest of these cores; among equals, the one that it had."""
        core, last = (free & -free).bit_length() - 1, self._last_core[thread]
        same = free >> last & 1 and self._cores[last].speed == self._cores[core].speed
        return last if same else core

    def _fill(self, core: int) -> None:
        if self._queues:
            self._hand_out(margin=_NEVER)
            if self._running[core] != NONE:
                return
        for slower in self._slower[core]:
            stretch = self._running[slower]
            may_move = stretch != NONE and self._mask[stretch] >> core & 1
            if may_move and self._ends[slower] > self._now:
                self._start(self._stop(slower), core)
                self._fill(slower)
                return

    def _take_turns(self) -> None:
        self._hand_out(margin=0.0)
        self._next_turn = self._now + self._turn

    def _hand_out(self, margin: float) -> None:
        """Waiting threads take free cores, and those of threads that are ahead by the margin."""
        queues, passed = self._queues, set[int]()
        while (self._free or margin < _NEVER) and len(passed) < len(queues):
            (served, stretch), mask = min((q[0], m) for m, q in queues.items() if m not in passed)
            if free := self._free & mask:
                core = self._best(free, self._thread[stretch])
            else:
                allowed = (core for core in range(len(self._cores)) if mask >> core & 1)
                most, core = max((self._served_now(core), core) for core in allowed)
                if most <= served + margin or self._ends[core] <= self._now:
                    passed.add(mask)
                    continue
                self._enqueue(self._stop(core))
            heapq.heappop(queues[mask])
            if not queues[mask]:
                del queues[mask]
            self._start(stretch, core)

    def _enqueue(self, stretch: int) -> None:
        entry = self._served[self._thread[stretch]], stretch
        heapq.heappush(self._queues.setdefault(self._mask[stretch], []), entry)

    def _served_now(self, core: int) -> float:
        stretch = self._running[core]
        running = (self._now - self._began[core]) * self._charge[stretch]
        return self._served[self._thread[stretch]] + running

    def _start(self, stretch: int, core: int) -> None:
        kind = self._cores[core].kind
        seconds, demands = self._by_kind.get(kind) or self._price(kind)
        self._running[core], self._last_core[self._thread[stretch]] = stretch, core
        self._free ^= 1 << core
        self._whole[core] = self._seconds[core] = seconds[stretch]
        self._demand[core] = demands[stretch]
        self._began[core] = self._now
        self._ends[core] = self._now + self._left[stretch] * seconds[stretch]

    def _stop(self, core: int) -> int:
        stretch, now, began = self._running[core], self._now, self._began[core]
        before, end = self._left[stretch], self._ends[core]
        left = min((end - now) / self._whole[core], before) if end > now else 0.0
        if now > began or not left:
            self._pieces.append((stretch, before - left, core, began, now))
            self._left[stretch] = left
        self._served[self._thread[stretch]] += (now - began) * self._charge[stretch]
        self._running[core], self._ends[core], self._demand[core] = NONE, _NEVER, 0.0
        self._free |= 1 << core
        return stretch

    def _price(self, kind: int) -> tuple[list[float], list[float]]:
        seconds, memory_bytes = self._needs(kind)
        demands = np.divide(memory_bytes, seconds, out=np.zeros(len(seconds)), where=seconds > 0)
        if not self._by_kind:
            self._turn = self._turn_seconds(float(seconds.sum()))
        self._by_kind[kind] = seconds.tolist(), demands.tolist()
        return self._by_kind[kind]

    def _share_memory(self) -> None:
        """Each core gets what it asks for or an even share of the rest, and slows to match."""
        asking = sorted((demand, core) for core, demand in enumerate(self._demand) if demand)
        left, self._is_held = self._bandwidth, False
        for place, (demand, core) in enumerate(asking):
            given = min(demand, left / (len(asking) - place))
            left -= given
            self._is_held |= given < demand
            whole = self._seconds[core] * (demand / given)
            if whole != self._whole[core]:
                rest = (self._ends[core] - self._now) / self._whole[core]
                self._whole[core], self._ends[core] = whole, self._now + rest * whole
