"""The traces that miss the caches, and their loads, as arrays that serve every device."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blockwatt.base.arrays import Floats, ratios
from blockwatt.costs.devices.timings import OPERATIONS
from blockwatt.costs.models.facts import Integers, RunFacts
from blockwatt.costs.models.pipeline import traces, typical
from blockwatt.costs.models.pipeline.memory import dependencies
from blockwatt.costs.models.pipeline.memory.dependencies import FORWARD, Load

#: Traces are read, those that miss most first, until they hold this many instructions,
BUDGET = 3_000
#: or this many for one that has this share of the run's misses.
HOT_SHARE, HOT_BUDGET = 0.005, 10_000
#: A trace is not read if its misses come to less than this share of its instructions.
_NEGLIGIBLE = 0.005
#: Nothing shows what a straight trace hands on. This share of its misses is taken to be serial.
_SERIAL_IF_STRAIGHT = 0.5

#: What a path can consist of.
PATH_OPERATIONS = (*OPERATIONS, FORWARD)
_NUMBERS = {name: number for number, name in enumerate(PATH_OPERATIONS)}


@dataclass(frozen=True, eq=False)
class Loads:
    """A *visit* is one block at one place in a trace."""

    #: The distinct blocks of the traces.
    blocks: Integers

    #: By trace: its rounds, and in one round its instructions, prefetches and bytes accessed.
    times: Floats
    lengths: Floats
    prefetches: Floats
    moving_bytes: Floats
    loops: Floats

    #: By visit. `visit_block` is a place in `blocks`.
    visit_trace: Integers
    visit_block: Integers

    #: By load. Its `instruction` is a place in its block, and its `share` of that block's misses.
    visit: Integers
    instruction: Integers
    share: Floats
    to_use: Floats
    group: Integers
    #: From 0 to 1: whether it waits for itself, round after round; whether it is in the heaviest
    #: chain of such loads; and whether it is in the heaviest chain within a round.
    recurs: Floats
    in_recurrence: Floats
    in_chain: Floats

    #: Pairs of a load and a block whose branch waits for it.
    feeding: Integers
    fed_block: Integers
    #: Pairs of a trace and one of the `PATH_OPERATIONS` of its heaviest recurrence.
    path_trace: Integers
    path_operation: Integers

    def by_row(self, first: Integers, by_load: Floats) -> tuple[Integers, Floats]:
        """The rows of the mix that these loads are, in order, and for each the mean of a figure.

        `first` is each block's first row.
        """
        rows = first[self.blocks[self.visit_block[self.visit]]] + self.instruction
        rows, place = np.unique(rows, return_inverse=True)
        times = self.times[self.visit_trace[self.visit]]
        return rows, ratios(np.bincount(place, by_load * times), np.bincount(place, times))


def of(facts: RunFacts) -> Loads:
    return facts.keep("loads", lambda: _gather(facts))


def _gather(facts: RunFacts) -> Loads:
    misses, scattered = typical.misses(facts)
    chosen = _missing_most(traces.of(facts), misses)
    by_trace, feeds, paths = [], [], []
    visits: list[tuple[int, int]] = []
    by_load: list[tuple[float, ...]] = []
    groups = 0
    for number, trace in enumerate(chosen):
        loads, prefetches, moving_bytes = dependencies.read(trace.code, trace.loops)
        by_trace.append((trace.times, trace.length, prefetches, moving_bytes, trace.loops))
        shares = _shares(loads, len(trace.blocks))
        rates = scattered[list(trace.blocks)].tolist()
        # The least weight keeps a load that always hits in the chain: its latency counts.
        weights = [s * rates[load.visit] + 1e-9 for s, load in zip(shares, loads, strict=True)]
        chain = _heaviest_chain(loads, weights, range(len(loads)))
        recurring = [index for index, load in enumerate(loads) if load.recurs]
        recurrence = _heaviest_chain(loads, weights, recurring)
        for index, load in enumerate(loads):
            serial = (
                (load.recurs, index in recurrence) if trace.loops else [_SERIAL_IF_STRAIGHT] * 2
            )
            feeds += [(len(by_load), len(visits) + visit) for visit in load.branches]
            place = (len(visits) + load.visit, load.instruction, groups + load.group)
            by_load.append((*place, shares[index], load.to_use, *serial, index in chain))
        paths += [(number, _NUMBERS[name]) for index in recurrence for name in loads[index].path]
        visits += [(number, block) for block in trace.blocks]
        groups += loads[-1].group + 1 if loads else 0
    visit_trace, block_ids = np.array(visits, np.intp).reshape(-1, 2).T
    blocks, visit_block = np.unique(block_ids, return_inverse=True)
    columns = np.array(by_load, np.float64).reshape(-1, 8).T
    visit, instruction, group = columns[:3].astype(np.intp)
    share, to_use, recurs, in_recurrence, in_chain = columns[3:]
    times, lengths, prefetching, moving, loops = np.array(by_trace, np.float64).reshape(-1, 5).T
    feeding, fed_visit = np.array(feeds, np.intp).reshape(-1, 2).T
    path_trace, path_operation = np.array(paths, np.intp).reshape(-1, 2).T
    return Loads(
        *(blocks, times, lengths, prefetching, moving, loops, visit_trace, visit_block),
        *(visit, instruction, share, to_use, group, recurs, in_recurrence, in_chain),
        *(feeding, visit_block[fed_visit], path_trace, path_operation),
    )


def _missing_most(cut: Sequence[traces.Trace], misses: Floats) -> list[traces.Trace]:
    weights = [trace.times * sum(misses[block] for block in trace.blocks) for trace in cut]
    chosen, spent, hot = [], 0, HOT_SHARE * sum(weights)
    for index in sorted(range(len(cut)), key=lambda index: -weights[index]):
        if spent >= (HOT_BUDGET if weights[index] >= hot else BUDGET):
            break
        trace = cut[index]
        if weights[index] > _NEGLIGIBLE * trace.times * trace.length:
            chosen.append(trace)
            spent += trace.length
    return chosen


def _shares(loads: Sequence[Load], visits: int) -> list[float]:
    totals = [0.0] * visits
    for load in loads:
        totals[load.visit] += load.likelihood
    return [load.likelihood / totals[load.visit] for load in loads]


def _heaviest_chain(loads: Sequence[Load], weights: list[float], among: Sequence[int]) -> set[int]:
    """A trace may begin anywhere in its loop, so the chain may begin in the round before."""
    count = len(loads)
    best: dict[int, tuple[float, int | None]] = {}
    for start in (-count, 0):
        for index in among:
            load = loads[index]
            # It must not go round and round.
            after = [start + n for n in load.after if n >= 0 or not loads[n].recurs]
            before = max((n for n in after if n in best), key=lambda n: best[n][0], default=None)
            best[start + index] = (
                weights[index] + (0 if before is None else best[before][0]),
                before,
            )
    chain, last = set(), max(best, key=lambda n: best[n][0], default=None)
    while last is not None:
        chain.add(last % count)
        last = best[last][1]
    return chain
