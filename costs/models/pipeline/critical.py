"""The critical path through a trace's schedule: which steps delay its end, by how much, and why.

The path is followed backwards, from each step to whatever it waited for last. A step off the path
is hidden, and delays nothing. (Fields, Rubin and Bodik, ISCA 2001, describe such paths.)
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate, count
from math import ceil
from typing import NamedTuple

from blockwatt.costs.models.causes import DEPENDENCY, FETCH, ISSUE, PORT
from blockwatt.costs.models.pipeline import schedule
from blockwatt.costs.models.pipeline.schedule import Core, Log, TimedBlock

#: In place of a step: the block's branch.
BRANCH = -1
_SLIGHT = 1e-9

#: Cycles, by the place of a block in the trace, a step of that block, and a cause.
Delays = dict[tuple[int, int, str], float]


class Path(NamedTuple):
    #: In proportion only: they need not add up to one round.
    delays: Delays
    #: Those of the delays that a step of another block felt, by that step.
    waits: Delays


class _Bound(NamedTuple):
    """A step cannot go on before `time`, because of an earlier one."""

    time: float
    step: int
    cause: str


#: A point on the path: the method that goes on from it, and its step or block.
_Point = tuple[Callable[[int], "_Point"], int] | None


def straight(core: Core, blocks: Sequence[TimedBlock], places: frozenset[str]) -> Path:
    """As `schedule.straight` times it."""
    walk = _Walk(core, blocks, places, 1, range(1))
    end, exposed = walk.marks[-1], schedule.EXPOSED[bool(core.window)]
    late = exposed * (end.latest_issue > end.front)
    walk.from_front(1 - late)
    if late:
        walk.from_last_start(late)
    walk.add_held(walk.held - 1 - end.front - late * (end.latest_issue - end.front))
    return walk.path


def loop(core: Core, blocks: Sequence[TimedBlock], places: frozenset[str], hot: bool) -> Path:
    """In its steady state. The path leaves that in the first rounds and the last."""
    length = sum(len(block.steps) for block in blocks)
    warm, rounds = schedule.rounds_of(core, length, hot)
    if hot and core.window:
        # A full window lets the path skip as many steps.
        rounds *= ceil(2 * core.window / length / rounds)
    walk = _Walk(core, blocks, places, warm + rounds + min(warm, 2), range(warm, warm + rounds))
    end = walk.marks[-1]
    if (core.window or core.vector_queue) and end.latest_result > end.front:
        walk.from_last_result()
    else:
        walk.from_front(1)
    return walk.path


class _Walk:
    """Steps and blocks are numbered through all rounds. Only the `counted` rounds are charged."""

    def __init__(
        self,
        core: Core,
        blocks: Sequence[TimedBlock],
        places: frozenset[str],
        rounds: int,
        counted: range,
    ) -> None:
        self._core, self._count, self._counted = core, len(blocks), counted
        self._blocks, log = list(blocks) * rounds, Log([], [])
        self.marks, self.held = schedule.run(core, self._blocks, places, log)
        self._steps = [step for block in self._blocks for step in block.steps]
        self._block = [n for n, block in enumerate(self._blocks) for _ in block.steps]
        self._firsts = [0, *accumulate(len(block.steps) for block in self._blocks)]
        self._front, self._entered, self._began = zip(*log.steps, strict=True)
        self._fetches = log.fetches
        self._ends = [time + s.latency for time, s in zip(self._began, self._steps, strict=True)]
        #: By step: the latest result so far, and whose it is.
        self._done = list(accumulate(zip(self._ends, count()), max))
        self._longest_interval = max(step.interval for block in blocks for step in block.steps)
        self._retiring = [n for n, step in enumerate(self._steps) if step.slots]
        self._vector = [n for n, step in enumerate(self._steps) if step.queued]
        #: Steps by what they write, by their ports, and by the cycle in which they began.
        self._writers: defaultdict[str, list[int]] = defaultdict(list)
        self._users: defaultdict[object, list[int]] = defaultdict(list)
        self._begun: defaultdict[int, list[int]] = defaultdict(list)
        for n, step in enumerate(self._steps):
            for name in step.writes:
                self._writers[name].append(n)
            if step.stores and step.place in places:
                self._writers[step.place].append(n)
            self._users[step.ports].append(n)
            self._begun[int(self._began[n])].append(n)
        self.path = Path(defaultdict(float), defaultdict(float))
        self._time = self._weight = 0.0

    def from_front(self, weight: float) -> None:
        self._time, self._weight = self.marks[-1].front, weight
        self._follow((self._after, len(self._steps) - 1))

    def from_last_start(self, weight: float) -> None:
        self._time, self._weight = max(self._began), weight
        self._follow((self._start, self._began.index(self._time)))

    def from_last_result(self) -> None:
        (self._time, last), self._weight = self._done[-1], 1
        self._follow(self._blame(_Bound(self._time, last, DEPENDENCY), last))

    def add_held(self, cycles: float) -> None:
        """For a port that is still held at the end."""
        holders = [n for n, step in enumerate(self._steps) if step.ports]
        if cycles > 0 and holders:
            self._weight = 1
            last = max(holders, key=lambda n: self._began[n] + self._steps[n].interval)
            self._add(self.path.delays, last, PORT, cycles)

    def _follow(self, point: _Point) -> None:
        while point is not None and point[1] >= 0:
            point = point[0](point[1])

    def _after(self, step: int) -> _Point:
        """From the next free slot after a step."""
        block = self._block[step]
        own = max(self._front[step], self._entered[step])
        filled = own + self._steps[step].slots / self._core.width
        if step + 1 == self._firsts[block + 1] and self._fetches[block][1] > filled + _SLIGHT:
            return self._fetch, block
        self._add(self.path.delays, step, ISSUE, self._back_to(own))
        if own <= self._front[step]:
            return self._after, step - 1
        room = self._room(step)
        return self._blame(room, step) if room and room.time >= own else (self._start, step)

    def _start(self, step: int) -> _Point:
        """From the time at which a step began."""
        bound, earliest = None, self._front[step] // 1
        for each in (self._room(step), self._operand(step)):
            # In a tie, the path keeps to the chain that it came by.
            if each and each.time > earliest - _SLIGHT:
                bound, earliest = each, each.time
        if self._began[step] > earliest + _SLIGHT:
            if (holder := self._holder(step)) is not None:
                return self._blame(_Bound(self._began[step], holder, PORT), step)
            self._add(self.path.delays, step, PORT, self._back_to(earliest))
        return self._blame(bound, step) if bound else (self._after, step - 1)

    def _fetch(self, block: int) -> _Point:
        """From the end of a block's fetch. What its bytes do not explain, its branch does."""
        began, rate = self._fetches[block][0], self._core.fetch_bytes
        first, end = self._firsts[block : block + 2]
        taken = self._back_to(began + (self._blocks[block].size / rate if rate else 0))
        if block // self._count in self._counted:
            self.path.delays[block % self._count, BRANCH, FETCH] += taken * self._weight
        each = self._back_to(began) / (end - first)
        for step in range(first, end):
            self._add(self.path.delays, step, FETCH, each)
        if block and self._fetches[block - 1][1] >= began:
            return self._fetch, block - 1
        return self._after, first - 1

    def _blame(self, bound: _Bound, waiting: int) -> _Point:
        """All the time since a step began is its own, and the first of that is its issue."""
        cycles = self._back_to(self._began[bound.step])
        issue = min(cycles, self._steps[bound.step].slots / self._core.width)
        self._add(self.path.delays, bound.step, ISSUE, issue)
        self._add(self.path.delays, bound.step, bound.cause, cycles - issue)
        if self._block[waiting] != self._block[bound.step]:
            self._add(self.path.waits, waiting, bound.cause, cycles - issue)
        return self._start, bound.step

    def _back_to(self, time: float) -> float:
        cycles = max(self._time - time, 0)
        self._time -= cycles
        return cycles

    def _add(self, delays: Delays, step: int, cause: str, cycles: float) -> None:
        block = self._block[step]
        if cycles > _SLIGHT and block // self._count in self._counted:
            delays[block % self._count, step - self._firsts[block], cause] += cycles * self._weight

    def _holder(self, step: int) -> int | None:
        """The step that held one of its ports until it began. A slow one comes before others."""
        ports, time = {p for group in self._steps[step].ports for p in group}, self._began[step]
        holders = (
            (self._steps[other].interval, other)
            for cycle in range(int(time - self._longest_interval - 1), int(time) + 1)
            for other in self._begun.get(cycle, ())
            if other < step
            and self._began[other] < time < self._began[other] + self._steps[other].interval + 1
            and any(not ports.isdisjoint(group) for group in self._steps[other].ports)
        )
        return max(holders, default=(0, None))[1]

    def _operand(self, step: int) -> _Bound | None:
        """The last that it waited for. The vector unit of some cores also keeps its order."""
        own, bounds = self._steps[step], []
        for name, early in own.reads:
            if (writer := _before(self._writers[name], step)) is not None:
                bounds.append(_Bound(self._ends[writer] + early, writer, DEPENDENCY))
        if not own.stores and (store := _before(self._writers[own.place], step)) is not None:
            bounds.append(_Bound(self._began[store] + self._core.forward_cycles, store, DEPENDENCY))
        if own.queued and (ahead := _before(self._vector, step)) is not None:
            bounds.append(_Bound(self._began[ahead], ahead, PORT))
        return max(bounds, default=None)

    def _room(self, step: int) -> _Bound | None:
        """The last to leave room for it, in the window or in a queue."""
        core, own = self._core, self._steps[step]
        aheads = (
            _before(self._vector, step, core.vector_queue * own.queued),
            _before(self._users[own.ports], step, core.queue * bool(core.window and own.ports)),
        )
        bounds = [_Bound(self._began[ahead], ahead, PORT) for ahead in aheads if ahead is not None]
        if (oldest := _before(self._retiring, step, core.window)) is not None:
            bounds.append(_Bound(*self._done[oldest], DEPENDENCY))
        return max(bounds, default=None)


def _before(steps: list[int], step: int, back: int = 1) -> int | None:
    """Of some steps in order, the one that is so many `back` from another step. None for 0."""
    place = bisect_left(steps, step) - back
    return steps[place] if back and place >= 0 else None
