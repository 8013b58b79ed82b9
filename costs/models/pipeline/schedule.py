"""Runs a trace through a core's issue slots, ports and latencies."""

from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import ceil
from operator import sub
from typing import NamedTuple

#: How many cycles fetch can run ahead of issue.
_FETCH_LEAD = 2
#: The share of the waiting at a path's end that shows, in order and out of order.
EXPOSED = (0.5, 0.1)
#: Steps from one misprediction to the next, where there are enough of them to matter.
_BETWEEN_FLUSHES = 40
#: What an empty window loses before its first results come.
_START_CYCLES = 3


class Core(NamedTuple):
    width: float
    #: Steps between issue and retirement; 0 on a core that runs in order.
    window: int
    #: Steps that may wait for one group of ports; 0 for any number.
    queue: int
    #: If not 0, the vector unit runs in order behind a queue of this length.
    vector_queue: int
    fetch_bytes: float
    taken_branch_cycles: float
    forward_cycles: float
    port_count: int


class Timed(NamedTuple):
    """A step on one core."""

    slots: float
    latency: float
    interval: float
    #: It needs one of each group.
    ports: tuple[tuple[int, ...], ...]
    #: Each register, and how long before issue it is needed.
    reads: tuple[tuple[str, float], ...]
    writes: tuple[str, ...]
    queued: bool
    place: str
    stores: bool


class TimedBlock(NamedTuple):
    steps: Sequence[Timed]
    size: int
    jumps: bool


class Scheduled(NamedTuple):
    """By block of a trace."""

    cycles: list[float]
    #: Soon after a misprediction: how long after its share of time its last step issues. That is
    #: what a misprediction of its own costs beyond the refill. It is negative where other work
    #: is left to do meanwhile.
    lags: list[float]


class _Mark(NamedTuple):
    """The times after a block."""

    front: float
    latest_issue: float
    latest_result: float
    last_step: float


class Log(NamedTuple):
    """What `run` keeps if it is asked to, for finding the critical path."""

    #: By step: the time of the next free slot before it, when it took a slot, and when it began.
    steps: list[tuple[float, float, float]]
    #: By block: when its fetch began, and when the next could.
    fetches: list[tuple[float, float]]


def straight(core: Core, blocks: Sequence[TimedBlock], places: frozenset[str]) -> Scheduled:
    """A path that runs once.

    Whatever comes next hides much of the waiting that is left at the end, but not a port that is
    still held.
    """
    marks, held = run(core, blocks, places)
    exposed = EXPOSED[bool(core.window)]
    clock = [mark.front + exposed * max(mark.latest_issue - mark.front, 0) for mark in marks]
    clock[-1] = max(clock[-1], held - 1)
    cycles = [after - before for before, after in pairwise([0.0, *clock])]
    return Scheduled(cycles, _lags(blocks, marks, clock))


def loop(core: Core, blocks: Sequence[TimedBlock], places: frozenset[str], hot: bool) -> Scheduled:
    """Its steady state."""
    length, count = sum(len(block.steps) for block in blocks), len(blocks)
    warm, rounds = rounds_of(core, length, hot)
    marks, _ = run(core, list(blocks) * (warm + rounds), places)
    # The clock that lags is the one that has settled.
    clock = [max(mark) if core.window or core.vector_queue else mark.front for mark in marks]
    cycles = [0.0] * count
    for index in range(warm * count, len(clock)):
        cycles[index % count] += (clock[index] - clock[index - 1]) / rounds
    # The first rounds began with an empty window, as those after a misprediction do.
    first = min(ceil(_BETWEEN_FLUSHES / 2 / length), warm + rounds)
    lags = _lags(list(blocks) * first, marks, list(accumulate(cycles * first)))
    return Scheduled(cycles, lags[-count:])


def rounds_of(core: Core, length: int, hot: bool) -> tuple[int, int]:
    """The rounds in which a loop of so many steps settles, and those that are then timed."""
    if not hot:
        return (2, 2) if length <= 16 else (1, 1)
    # A multiple of every short period that a schedule may settle into.
    rounds = 12 if length <= 16 else 6 if length <= 48 else 2 if length <= 192 else 1
    return ceil(max(core.window, 24) * 1.5 / length), rounds


def _lags(blocks: Sequence[TimedBlock], marks: list[_Mark], shares: list[float]) -> list[float]:
    """What built up before the previous misprediction was paid for by that one."""
    behind = [mark.last_step - share for mark, share in zip(marks, shares, strict=False)]
    ends = list(accumulate(len(block.steps) for block in blocks))
    earlier = (bisect(ends, end - _BETWEEN_FLUSHES) - 1 for end in ends)
    paid = (max(behind[index] - _START_CYCLES, 0) if index >= 0 else 0 for index in earlier)
    return list(map(sub, behind, paid))


def run(
    core: Core, blocks: Sequence[TimedBlock], places: frozenset[str], log: Log | None = None
) -> tuple[list[_Mark], float]:
    """The times after each block, and that until which the busiest port is held.

    `places` are the addresses that do not change, so that a load there waits for a store there.
    This is the model's inner loop, which is why it is one function.
    """
    width, window, queue, vector_queue, fetch_bytes, bubble, forward, port_count = core
    ready: dict[str, float] = {}
    when = ready.get
    # In order, a port is free from some time on. Out of order, a later step may fill a gap, so a
    # port also has a bit for every cycle, and owes the fractions of cycles that it was held for.
    free, busy, owed = [0.0] * port_count, [0] * port_count, [0.0] * port_count
    retired: list[float] = []
    vector_issues: list[float] = []
    waiting: dict[tuple[tuple[int, ...], ...], list[float]] = {}
    slot = fetched = issued = done = time = latency = 0.0
    marks = []
    for steps, size, jumps in blocks:
        began = fetched = max(fetched, slot / width - _FETCH_LEAD)
        for slots, latency, interval, ports, reads, writes, queued, place, stores in steps:
            time = enters = slot // width
            for register, early in reads:
                needed = when(register, -1e9) + early
                if needed > time:
                    time = needed
            if place in places and not stores:
                time = max(time, when(place, 0.0))
            if queued:
                if vector_issues:
                    time = max(time, vector_issues[-1])
                if len(vector_issues) >= vector_queue:
                    enters = max(enters, vector_issues[-vector_queue])
            if window:
                if len(retired) >= window and retired[-window] > enters:
                    enters = retired[-window]
                if queue and ports:
                    before = waiting.setdefault(ports, [])
                    if len(before) >= queue and before[-queue] > enters:
                        enters = before[-queue]
                if enters > time:
                    time = enters
                for group in ports:
                    # The port is chosen by its load, before the step is known to be ready.
                    port = group[0] if len(group) == 1 else min(group, key=free.__getitem__)
                    free[port] = (free[port] if free[port] > enters else enters) + interval
                    cycle = int(time)
                    taken = busy[port] >> cycle
                    wait = (~taken & (taken + 1)).bit_length() - 1
                    if wait:
                        time = cycle = cycle + wait
                    if interval == 1 and not wait:
                        busy[port] |= 1 << cycle
                        continue
                    held, owed[port] = divmod(owed[port] + interval, 1)
                    taken = busy[port] >> cycle
                    for _ in range(int(held)):
                        taken |= taken + 1
                    busy[port] |= taken << cycle
                if queue and ports:
                    before.append(time)
            else:
                for group in ports:
                    port = group[0]
                    if free[port] > time:
                        port = min(group, key=free.__getitem__)
                        if free[port] >= time + 1:
                            time = free[port] // 1
                    free[port] = (free[port] if free[port] > time else time) + interval
                # A step with no slot of its own is a part of the one before, and stalls with it.
                if not queued:
                    enters = time
            if log is not None:
                log.steps.append((slot / width, enters, time))
            if enters * width > slot:
                slot = enters * width
            slot += slots
            if queued:
                vector_issues.append(time)
            if time > issued:
                issued = time
            if stores and place in places:
                ready[place] = time + forward
            time += latency
            for register in writes:
                ready[register] = time
            if time > done:
                done = time
            if window and slots:
                retired.append(done)
        fetched += size / fetch_bytes if fetch_bytes else 0.0
        if jumps:
            fetched = ceil(fetched - 1e-9) + bubble
        if log is not None:
            log.fetches.append((began, fetched))
        slot = max(slot, fetched * width)
        marks.append(_Mark(slot / width, issued, done, time - latency))
    return marks, max(free, default=0.0)
