"""Evens out what chance does to the threads of a sampled run.

A sample sees some threads and not others, so equal threads would get unequal misses, and the
unluckiest would set the elapsed time. Their sampled accesses say how much of each was seen.
"""

import numpy as np

from blockwatt.base.arrays import Array, Flags, Floats, Ints, ratios
from blockwatt.engine.store.read.simulation import Executions

#: Blocks that ran less often are left as they were counted.
_FEWEST_EXECUTIONS = 10_000


class Evening:
    def __init__(self, shared: Executions, accesses: Array, sampled: Flags) -> None:
        """`shared` has the rows of the blocks that ran in several lanes, and `accesses` theirs.

        `sampled` is by lane: the others were simulated in full, and keep their counts.
        """
        times = shared.times * sampled[shared.lane]
        by_block = np.bincount(shared.block, times)
        #: The places in `shared` that it changes.
        self.places: Ints = np.flatnonzero(
            (by_block[shared.block] >= _FEWEST_EXECUTIONS) & (times > 0)
        )
        rows, accesses = shared.at(self.places), accesses[self.places]
        _, self._block = np.unique(rows.block, return_inverse=True)
        #: Of its block's executions.
        self._share = ratios(rows.times, by_block[rows.block])
        due = self._totals(accesses) * self._share
        of_lane = (np.bincount(rows.lane, each)[rows.lane] for each in (accesses, due))
        seen, due = (
            np.where(due > 0, *both) for both in zip((accesses, due), of_lane, strict=True)
        )
        #: 1 for a row that the samples saw as much of as of its block's others.
        self._seen: Floats = np.where(due > 0, ratios(seen, due), 1.0)

    def evened(self, counts: Array) -> Floats:
        """For `places`. What was not seen of a row has its block's mean; totals stay."""
        totals = self._totals(counts)
        found = counts / self._seen.clip(1) + totals * self._share * (1 - self._seen).clip(0)
        evened: Floats = found * ratios(totals, self._totals(found))
        return evened

    def _totals(self, by_row: Array) -> Array:
        return np.bincount(self._block, by_row)[self._block]
