"""Work that a core does while a miss holds it up. It is the miss that takes that time."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Flags, Floats, Ints, ratios
from blockwatt.costs.models.facts import RunFacts
from blockwatt.costs.models.instructions import layout_of
from blockwatt.costs.models.model import Asked
from blockwatt.costs.models.pipeline import traces
from blockwatt.costs.models.pipeline.memory import loads

#: Less than this share of a trace's work, or of its misses, is left where it is.
_SLIGHT = 0.02


class Overlaps(NamedTuple):
    """A `share` of a block's issue and stalls, and the row of the mix that missed meanwhile."""

    block: Ints
    row: Ints
    share: Floats


def with_neighbours(facts: RunFacts, blocks: Flags) -> Flags:
    """These blocks, and all whose misses may hide their work."""
    found = loads.of(facts)
    visited, wider = found.blocks[found.visit_block], blocks.copy()
    wider[visited[np.isin(found.visit_trace, found.visit_trace[blocks[visited]])]] = True
    return wider


def of(facts: RunFacts, asked: Asked, by_trace: Floats, usual: Floats, missed: Floats) -> Overlaps:
    """`by_trace` is the share of each of `loads.of` that is hidden when its blocks' misses cost
    their `usual` cycles. `missed` has what those of each of `asked.rows` did cost."""
    found, layout = loads.of(facts), layout_of(facts)
    visited = found.blocks[found.visit_block].astype(np.int64)
    starts = np.searchsorted(found.visit_trace, np.arange(len(found.times) + 1))
    scheduled = facts.keep("scheduled", lambda: _scheduled(facts))
    entries: list[tuple[int, int, float]] = []
    for trace in np.flatnonzero(by_trace > _SLIGHT).tolist():
        blocks, visits = np.unique(visited[starts[trace] : starts[trace + 1]], return_counts=True)
        whole = usual[blocks] @ visits
        ran = asked.wanted[blocks] & (asked.counts[blocks] > 0)
        blocks, visits = blocks[ran], visits[ran]
        rows, place = layout.rows(blocks)
        cycles = missed[np.searchsorted(asked.rows, rows)] * (visits / asked.counts[blocks])[place]
        # A thread that missed less than others hid less.
        weights = cycles / max(cycles.sum(), whole, 1e-300) * by_trace[trace]
        guilty = np.flatnonzero(weights > _SLIGHT)
        parts = ratios(visits * found.times[trace], scheduled[blocks])
        functions = asked.functions[blocks]
        for n in guilty.tolist():
            own = functions == functions[place[n]]
            shares = zip(blocks[own].tolist(), (parts[own] * weights[n]).tolist(), strict=True)
            entries += [(block, rows[n], share) for block, share in shares]
    *places, share = np.array(entries, np.float64).reshape(-1, 3).T
    block, row = np.array(places, np.int64)
    return Overlaps(block, row, share)


def _scheduled(facts: RunFacts) -> Floats:
    """By block, its executions in all traces."""
    times = np.zeros(facts.mix.block_count)
    for trace in traces.of(facts):
        np.add.at(times, list(trace.blocks), trace.times)
    return times
