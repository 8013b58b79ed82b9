"""What an instruction's cycles were spent on, and the lists that give each instruction's cost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Flags, Floats, Ints, pair, ratios, unpair
from blockwatt.costs.models.facts import Counters
from blockwatt.costs.models.prices import TYPED, Prices

ISSUE, DEPENDENCY, PORT, FETCH = "issue", "dependency", "port", "fetch"
MISS, TLB, BANDWIDTH, COHERENCE = "miss", "tlb", "bandwidth", "coherence"
MISPREDICTION, KERNEL_WORK = "misprediction", "kernel"
#: The time of a miss in which the core did other work. Without the miss, that would be left.
OVERLAP = "overlap"
#: Public: reports have a field for each.
CAUSES = (
    *(ISSUE, DEPENDENCY, PORT, FETCH, MISS, TLB, BANDWIDTH, COHERENCE),
    *(OVERLAP, MISPREDICTION, TYPED, KERNEL_WORK),
)

#: In place of a row of the mix: the block as a whole.
NO_ROW = -1
_FOREIGN = 1 << 31


class Blamed(NamedTuple):
    """Each entry is a part of one block's cost, and the instruction that is to blame for it.

    That is one of the block's own, or one of another block for which it had to wait.
    """

    block: Ints
    #: Of the mix.
    row: Ints
    prices: Prices
    #: Cycles, which add up to those of `prices`. A cause that none has may be left out.
    causes: dict[str, Floats]

    def at(self, which: Flags) -> "Blamed":
        prices = Prices(*(each[which] for each in self.prices))
        causes = {cause: cycles[which] for cause, cycles in self.causes.items()}
        return Blamed(self.block[which], self.row[which], prices, causes)


class Sites(NamedTuple):
    """A site is an instruction that loads or stores, or with `NO_ROW` a block's fetch and branch.

    Sites may repeat. Only the proportions within a block matter.
    """

    block: Ints
    row: Ints
    counters: Counters


def merged(parts: Sequence[Blamed], block_of_row: Array) -> Blamed:
    """One entry for each block and row. In each block, its own rows come first, in order."""
    block, row = np.concatenate([(part.block, part.row) for part in parts], axis=1)
    foreign = row != NO_ROW
    foreign[foreign] = block_of_row[row[foreign]] != block[foreign]
    keys, place = np.unique(pair(block, row + 1 + foreign * _FOREIGN), return_inverse=True)
    places = np.split(place, np.cumsum([len(part.row) for part in parts[:-1]], dtype=np.intp))

    def summed(columns: Sequence[Floats | None]) -> Floats:
        total = np.zeros(len(keys))
        for at, column in zip(places, columns, strict=True):
            if column is not None:
                np.add.at(total, at, column)
        return total

    causes = {cause: summed([part.causes.get(cause) for part in parts]) for cause in CAUSES}
    prices = Prices(*map(summed, zip(*(part.prices for part in parts), strict=True)))
    block, row = unpair(keys)
    return Blamed(block, row % _FOREIGN - 1, prices, {c: n for c, n in causes.items() if n.any()})


def fractions(groups: Array, weights: Array) -> Floats:
    """Each weight's part of its group's; 0 in a group that has none."""
    return ratios(weights, np.bincount(groups, weights)[groups])
