"""Which instructions each scheduled block's issue and stalls are due to.

A block keeps the cycles that its schedule gave it. Where it spent them waiting for an instruction
of another block of its function, they are charged to that instruction.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Flags, Floats, Ints
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.causes import CAUSES, ISSUE
from blockwatt.costs.models.facts import RunFacts
from blockwatt.costs.models.instructions import layout_of
from blockwatt.costs.models.pipeline import core, critical, traces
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


class _Block(NamedTuple):
    number: int
    #: Its rows of the mix, and that of its branch.
    first: int
    length: int
    branch: int
    function: int


def of(device: Device, facts: RunFacts, wanted: Flags, functions: Array) -> Stalls:
    """For those of the `wanted` blocks that were scheduled. `functions` is by block."""
    found, times, layout = [np.zeros((0, 4))], [0.0], layout_of(facts)
    for trace in traces.of(facts) if device.timings else ():
        if wanted[numbers := list(trace.blocks)].any():
            columns = (column[numbers].tolist() for column in (*layout, functions))
            blocks = tuple(map(_Block, numbers, *columns))
            found.append(_of_trace(core.machine_of(device), trace._replace(times=0), blocks))
            times.append(trace.times)
    *places, cycles = np.concatenate(found).T
    block, row, cause = np.array(places, np.int64)
    cycles, kept = cycles * np.repeat(times, [*map(len, found)]), wanted[block]
    return Stalls(block[kept], row[kept], cause[kept], cycles[kept])


# A live run asks again every second, and so does each edit of a category.
@lru_cache(maxsize=1 << 12)
def _of_trace(machine: core.Machine, trace: traces.Trace, blocks: tuple[_Block, ...]) -> Floats:
    """In one round: a row of the fields of `Stalls` for each entry."""
    cycles = core.fair(machine.schedule(trace).cycles, trace, machine.core.width)
    entries = [
        (block.number, row, CAUSES.index(cause), each)
        for block, (row, cause), each in _settled(blocks, cycles, *_path(machine, trace, blocks))
        if each > _SLIGHT
    ]
    return np.array(entries, np.float64).reshape(-1, 4)


def _path(
    machine: core.Machine, trace: traces.Trace, blocks: Sequence[_Block]
) -> Iterator[dict[_Block, _Debts]]:
    """The fields of its `critical.Path`, by block."""
    timed = machine.core_for(trace), machine.timed(trace), core.steady_places(trace.code)
    path = critical.loop(*timed, trace.hot) if trace.loops else critical.straight(*timed)
    owners = {code: step_owners(code.text, code.forms) for code in set(trace.code)}
    for delays in path:
        found: dict[_Block, _Debts] = {block: defaultdict(float) for block in blocks}
        for (visit, step, cause), cycles in delays.items():
            block, own = blocks[visit], owners[trace.code[visit]]
            row = block.branch if step == critical.BRANCH else block.first + own[step]
            found[block][row, cause] += cycles
        yield found


def _settled(
    blocks: Sequence[_Block],
    cycles: Sequence[float],
    delays: dict[_Block, _Debts],
    waits: dict[_Block, _Debts],
) -> Iterator[tuple[_Block, tuple[int, str], float]]:
    """What each block pays for with its `cycles`, which are by visit as `blocks` are."""
    scale = sum(cycles) / max(sum(sum(own.values()) for own in delays.values()), _SLIGHT)
    for own in (*delays.values(), *waits.values()):
        own.update({key: each * scale for key, each in own.items()})
    spare = {block: -sum(own.values()) for block, own in delays.items()}
    for block, each in zip(blocks, cycles, strict=True):
        spare[block] += each
    # What a block caused beyond its own cycles is its longest delays.
    unpaid: defaultdict[int, _Debts] = defaultdict(dict)
    for block, own in delays.items():
        longest = dict(sorted(own.items(), key=lambda item: (item[0][1] == ISSUE, -item[1])))
        unpaid[block.function] |= _take(longest, -spare[block])
        yield from ((block, *debt) for debt in longest.items())
    for block, left in spare.items():
        for owed in (unpaid[block.function], waits[block]):
            taken = _take(owed, left)
            left -= sum(taken.values())
            yield from ((block, *debt) for debt in taken.items())
        # Nothing of this function is to blame for the rest: it ran beside another's stalls.
        rows = range(block.first, block.first + block.length)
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
