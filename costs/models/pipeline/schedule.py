"""Runs a trace through a core's issue slots, ports and latencies."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil
from typing import NamedTuple

#: How many cycles fetch can run ahead of issue.
_FETCH_LEAD = 2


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


def straight(core: Core, blocks: Sequence[TimedBlock], places: frozenset[str]) -> list[float]:
    """Each block's cycles, on a path that runs once.

    Whatever comes next is taken to hide half of the waiting that is left at the end, but not a
    port that is still held.
    """
    marks = [0.0]
    clocks, held = _run(core, blocks, places)
    marks += [(front + max(front, issued)) / 2 for front, issued, _ in clocks]
    marks[-1] = max(marks[-1], held - 1)
    return [after - before for before, after in pairwise(marks)]


def loop(
    core: Core, blocks: Sequence[TimedBlock], places: frozenset[str], hot: bool
) -> list[float]:
    """Each block's cycles in the steady state."""
    length = sum(len(block.steps) for block in blocks)
    warm = rounds = 1
    if hot:
        warm = ceil(max(core.window, 24) * 1.5 / length)
        # A multiple of every short period that a schedule may settle into.
        rounds = 12 if length <= 16 else 6 if length <= 48 else 2 if length <= 192 else 1
    elif length <= 16:
        warm = rounds = 2
    marks, _ = _run(core, list(blocks) * (warm + rounds), places)
    # The clock that lags is the one that has settled.
    clock = [max(mark) if core.window or core.vector_queue else mark[0] for mark in marks]
    cycles = [0.0] * len(blocks)
    for index in range(warm * len(blocks), len(clock)):
        cycles[index % len(blocks)] += (clock[index] - clock[index - 1]) / rounds
    return cycles


def _run(
    core: Core, blocks: Sequence[TimedBlock], places: frozenset[str]
) -> tuple[list[tuple[float, float, float]], float]:
    """After each block: how far the front has come, the latest issue, and the latest result.
    Then the time until which the busiest port is held.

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
    slot = fetched = issued = done = 0.0
    marks = []
    for steps, size, jumps in blocks:
        fetched = max(fetched, slot / width - _FETCH_LEAD)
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
        slot = max(slot, fetched * width)
        marks.append((slot / width, issued, done))
    return marks, max(free, default=0.0)
