"""Which instructions each scheduled block's issue and stalls are due to.

A block keeps the cycles that its schedule gave it. Where it spent them waiting for an instruction
of another block of its function, they are charged to that instruction.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Flags, Floats, Ints
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.causes import CAUSES, ISSUE
from blockwatt.costs.models.facts import RunFacts
from blockwatt.costs.models.instructions import layout_of
from blockwatt.costs.models.pipeline import core, critical, traces
from blockwatt.costs.models.pipeline.critical import Path
from blockwatt.costs.models.pipeline.steps import step_owners

#: Cycles, by a row of the mix and a cause.
_Debts = dict[tuple[int, str], float]
_SLIGHT = 1e-9


class Stalls(NamedTuple):
    """Entries may repeat. Those of a block are in proportion to its cycles."""

    block: Ints
    row: Ints
    #: A place in `CAUSES`.
    cause: Ints
    cycles: Floats


def of(device: Device, facts: RunFacts, wanted: Flags, functions: Array) -> Stalls:
    """For those of the `wanted` blocks that were scheduled. `functions` is by block."""
    found: list[tuple[int, int, int, float]] = []
    for trace in traces.of(facts) if device.timings else ():
        if wanted[list(trace.blocks)].any():
            found += [
                (block, row, CAUSES.index(cause), cycles * trace.times)
                for block, (row, cause), cycles in _of_trace(device, facts, trace, functions)
                if wanted[block] and cycles > _SLIGHT
            ]
    *places, cycles = np.array(found, np.float64).reshape(-1, 4).T
    block, row, cause = np.array(places, np.int64)
    return Stalls(block, row, cause, cycles)


@lru_cache(maxsize=1 << 12)
def _path(machine: core.Machine, trace: traces.Trace) -> Path:
    """With instructions in place of steps."""
    timed = machine.core_for(trace), machine.timed(trace), core.steady_places(trace.code)
    path = critical.loop(*timed, trace.hot) if trace.loops else critical.straight(*timed)
    owners = [[*step_owners(code.text, code.forms), critical.BRANCH] for code in trace.code]
    found = Path(defaultdict(float), defaultdict(float))
    for by_step, by_instruction in zip(path, found, strict=True):
        for (visit, step, cause), cycles in by_step.items():
            by_instruction[visit, owners[visit][step], cause] += cycles
    return found


def _of_trace(
    device: Device, facts: RunFacts, trace: traces.Trace, functions: Array
) -> Iterator[tuple[int, tuple[int, str], float]]:
    """In one round: a block, what it pays for, and the cycles."""
    machine, layout = core.machine_of(device), layout_of(facts)
    cycles = core.fair(machine.schedule(trace).cycles, trace, machine.core.width)
    # A live run's traces change their counts more often than their code.
    path = _path(machine, trace._replace(blocks=(), times=0))
    scale = sum(cycles) / max(sum(path.delays.values()), _SLIGHT)

    def by_block(delays: critical.Delays) -> dict[int, _Debts]:
        found: dict[int, _Debts] = {block: defaultdict(float) for block in trace.blocks}
        for (visit, place, cause), each in delays.items():
            block = trace.blocks[visit]
            row = layout.branch[block] if place == critical.BRANCH else layout.first[block] + place
            found[block][int(row), cause] += each * scale
        return found

    debts, waits = map(by_block, path)
    spare = {block: -sum(own.values()) for block, own in debts.items()}
    for block, each in zip(trace.blocks, cycles, strict=True):
        spare[block] += each
    # What a block caused beyond its own cycles is its longest delays.
    unpaid: defaultdict[int, _Debts] = defaultdict(dict)
    for block, own in debts.items():
        longest = dict(sorted(own.items(), key=lambda item: (item[0][1] == ISSUE, -item[1])))
        unpaid[functions[block]] |= _take(longest, -spare[block])
        yield from ((block, *debt) for debt in longest.items())
    for block, left in spare.items():
        for owed in (unpaid[functions[block]], waits[block]):
            taken = _take(owed, left)
            left -= sum(taken.values())
            yield from ((block, *debt) for debt in taken.items())
        # Nothing of this function is to blame for the rest: it ran beside another's stalls.
        rows = range(layout.first[block], layout.first[block] + layout.length[block])
        yield from ((block, (row, ISSUE), left / len(rows)) for row in rows if left > _SLIGHT)


def _take(debts: _Debts, cycles: float) -> _Debts:
    """Removes up to so many cycles from the first of `debts`, and returns them."""
    taken: _Debts = {}
    for key, owed in debts.items():
        if cycles <= _SLIGHT:
            break
        taken[key] = min(owed, cycles)
        debts[key] -= taken[key]
        cycles -= taken[key]
    return taken
