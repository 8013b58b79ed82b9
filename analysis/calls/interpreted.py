"""Gives an interpreter's work to the functions that it ran.

The block that stands for such a function takes over the counts and costs of the interpreter's
blocks in its contexts. It counts as executed once for each of those instructions.
"""

import numpy as np

from blockwatt.analysis.run.profile import Blame, Causes, Costs, MissCounts
from blockwatt.base.arrays import (
    Array,
    Flags,
    Floats,
    Ints,
    add_up,
    joined,
    pair,
    ratios,
    rounded_together,
    sum_by,
    unpair,
)
from blockwatt.engine.pricing.interpreted import Owners
from blockwatt.engine.store.read.calls import CallCounts, ContextCounts, Contexts
from blockwatt.engine.store.read.shapes import NONE

Tables = tuple[Contexts, ContextCounts, CallCounts]

_INSTRUCTIONS, _CYCLES = map(Costs._fields.index, ("instructions", "cycles"))


class Attribution:
    """Takes what `CallTree` does, and gives the same in its attributes."""

    def __init__(
        self, owners: Owners, tables: Tables, counts: Ints, costs: Costs, rates: Floats | None
    ) -> None:
        contexts, rows, calls = tables
        self._size = size = len(counts)
        self._recorded_counts = counts
        owner = owners.of(rows.context, rows.block)
        moves = (owner != NONE) & (counts[rows.block] > 0)
        self._from, self._to = rows.block[moves].astype(np.int64), owner[moves]
        self._rows, self._moves = rows, moves

        # A live run's contexts may be behind its counts, or ahead of them.
        placed = sum_by(rows.block, rows.executions, size)
        unplaced = (counts - placed).clip(0)

        def parts(each: Floats | int, mean: Floats | int) -> Floats:
            weights = rows.executions * each
            wholes = np.bincount(rows.block, weights, size) + unplaced * mean
            return ratios(weights[moves], wholes[self._from])

        #: By figure, the part of its block that each of the rows that move is.
        self._parts = [parts(1, 1)] * len(costs)
        if rates is not None:
            means = (ratios(column, counts) for column in costs[1:])
            self._parts[1:] = map(parts, rates.clip(0), means)
        gone = sum_by(self._from, rows.executions[moves], size) * ratios(counts, placed + unplaced)
        self._left = counts - gone.astype(np.int64)
        #: By figure, the part of each block that stays.
        self._kept = [
            np.where(self._left > 0, 1 - np.bincount(self._from, part, size), 0)
            for part in self._parts
        ]

        spent = [
            each.take(self._from) * part for each, part in zip(costs, self._parts, strict=True)
        ]
        by_context = np.array(
            [np.bincount(rows.context[moves], each, len(contexts.parent)) for each in spent]
        )
        owned = np.flatnonzero(by_context[_INSTRUCTIONS] >= 0.5)
        instructions = np.rint(by_context[_INSTRUCTIONS, owned]).astype(np.int64)
        taken = sum_by(owners.of_context[owned], instructions, size)
        self.block_counts: Ints = self._left + taken
        self.block_costs = Costs(
            self._left * (costs.instructions // counts.clip(1)) + taken,
            *(self.moved(costs[figure], figure) for figure in range(1, len(costs))),
        )
        own = owned, owners.of_context[owned], instructions
        kept = (np.append(old[~moves], new) for old, new in zip(rows, own, strict=True))
        self.tables = owners.renamed(contexts), ContextCounts(*kept), _outer(calls, owners)
        if rates is None:
            rates = np.array([ratios(each, counts)[rows.block[~moves]] for each in costs[1:]])
        else:
            rates = rates[:, ~moves]
        self.rates: Floats = np.hstack([rates, by_context[1:, owned] / instructions])

    def moved(self, by_block: Array, figure: int = _INSTRUCTIONS) -> Floats:
        """Some totals of the recorded blocks, divided as that figure of `Costs` is."""
        taken = np.bincount(self._to, by_block.take(self._from) * self._parts[figure], self._size)
        totals: Floats = by_block * self._kept[figure] + taken
        return totals

    def misses(self, by_block: MissCounts) -> MissCounts:
        return MissCounts({name: rounded_together(self.moved(n)) for name, n in by_block.items()})

    def sources(self, wanted: Flags) -> Flags:
        """The recorded blocks whose costs these have."""
        found: Flags = wanted & (self._left > 0)
        found[self._from[wanted[self._to]]] = True
        return found

    def blame(self, recorded: Blame, wanted: Flags) -> Blame:
        """From that of their `sources`. An interpreted function's block has one entry."""
        stays = (wanted & (self._left > 0))[recorded.block]
        block, taken = recorded.block[stays], np.flatnonzero(wanted & (self._recorded_counts == 0))
        order = np.argsort(np.append(block, taken), kind="stable")

        def shared(column: Array, figure: int = _INSTRUCTIONS) -> Floats:
            theirs = self.moved(np.bincount(recorded.block, column, self._size), figure)
            return np.append(column[stays] * self._kept[figure][block], theirs[taken])[order]

        instructions, *rest = map(shared, recorded.costs, range(len(recorded.costs)))
        misses = recorded.misses
        return Blame(
            np.append(block, taken)[order],
            np.append(recorded.row[stays], np.full(len(taken), NONE))[order],
            Costs(np.rint(instructions).astype(np.int64), *rest),
            Causes({name: shared(cycles, _CYCLES) for name, cycles in recorded.causes.items()}),
            misses
            and MissCounts({name: rounded_together(shared(misses[name])) for name in misses}),
        )

    def in_threads(self, threads: Array, tid: Ints, block: Ints) -> tuple[Ints, Ints, Floats]:
        """Divides executions of blocks in threads as all of that thread's are.

        `threads` are those of the recorded rows. Gives places in `block`, blocks, and their parts.
        """
        asked, place = np.unique(pair(tid, block), return_inverse=True)
        rows, keys = self._rows, pair(threads, self._rows.block)
        owner = rows.block.astype(np.int64)
        owner[self._moves] = self._to
        known = np.isin(keys, asked)
        # What has no context yet stays with its block.
        unknown = np.flatnonzero(~np.isin(asked, keys))
        pieces, executions = add_up(
            pair(
                np.append(np.searchsorted(asked, keys[known]), unknown),
                np.append(owner[known], unpair(asked[unknown])[1]),
            ),
            np.append(rows.executions[known], np.ones(len(unknown), np.int64)),
        )
        key, owner = unpair(pieces)
        part = ratios(executions, np.bincount(key, executions)[key])
        which, piece = joined(place, key)
        return which, owner[piece], part[piece]


def _outer(calls: CallCounts, owners: Owners) -> CallCounts:
    """What the interpreter calls for a function is called by that function's block."""
    calls = CallCounts(*(column[~owners.inner(calls)] for column in calls))
    owner = np.where(
        calls.call_block == NONE, NONE, owners.of(calls.caller_context, calls.call_block)
    )
    return calls._replace(call_block=np.where(owner == NONE, calls.call_block, owner))
