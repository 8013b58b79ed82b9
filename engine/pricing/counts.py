"""How often each block ran in each thread and window."""

from collections.abc import Callable

import numpy as np

from blockwatt.base.arrays import (
    Array,
    Floats,
    Ints,
    add_up,
    no_ints,
    pair,
    ratios,
    run_starts,
    unpair,
)
from blockwatt.costs.models.prices import Prices
from blockwatt.engine.store.read.calls import Lanes
from blockwatt.engine.store.read.simulation import Executions

Rates = Callable[[Lanes, Array], Floats]


class Counts:
    """Executions by lane and block, sorted so. A lane is one thread in one traced window."""

    def __init__(self) -> None:
        self.count = no_ints()
        self.lane = no_ints()
        self.block = no_ints()
        #: By lane: its first row, window and thread.
        self.starts = no_ints()
        self.lane_window = no_ints()
        self.lane_tid = no_ints()
        self._keys = no_ints()
        self._lanes: dict[int, int] = {}

    def add(self, window: Array, tid: Array, block: Array, count: Array) -> None:
        if not len(count):
            return
        keys, sums = add_up(pair(self._lanes_of(window, tid), block), count)
        places = np.searchsorted(self._keys, keys)
        known = places < len(self._keys)
        known[known] = self._keys[places[known]] == keys[known]
        self.count[places[known]] += sums[known]
        if not known.all():
            self._keys = np.insert(self._keys, places[~known], keys[~known])
            self.count = np.insert(self.count, places[~known], sums[~known])
            self.lane, self.block = unpair(self._keys)
            self.starts = run_starts(self.lane)

    def executions(self) -> Executions:
        return Executions(self.lane, self.block, self.count, self.lane_window, self.lane_tid)

    def totals(self, each: Floats, own_rows: Ints, extra: Floats) -> Floats:
        """By row: a figure for one execution of each block, and what some rows have beyond that."""
        totals = each.take(self.block)
        totals *= self.count
        totals[own_rows] += extra
        return totals

    def find(self, window: Array, tid: Array, block: Array) -> Ints:
        """Where these rows are. All must be here."""
        return self.in_lanes(self._lanes_of(window, tid), block)

    def in_lanes(self, lane: Array, block: Array) -> Ints:
        """As `find`."""
        return np.searchsorted(self._keys, pair(lane, block))

    def rates(self, blocks: Prices, own_rows: Ints, extras: Prices) -> Rates:
        """What one execution costs in a lane: a row of each figure, for given lanes and blocks.

        Where a lane has not been seen to run a block, that is the block's mean.
        """
        keys = pair(self.lane_window, self.lane_tid)
        order = keys.argsort()
        own_keys = np.append(self._keys[own_rows], -1)
        more = [np.append(ratios(extra, self.count[own_rows]), 0.0) for extra in extras]

        def of(lanes: Lanes, block: Array) -> Floats:
            wanted = pair(*lanes)
            lane = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
            place = np.searchsorted(own_keys[:-1], key := pair(lane, block))
            place[(own_keys[place] != key) | (keys[lane] != wanted)] = -1
            pairs = zip(blocks, more, strict=True)
            return np.array([each.take(block) + extra.take(place) for each, extra in pairs])

        return of

    def _lanes_of(self, window: Array, tid: Array) -> Ints:
        # Rows come in long stretches of one lane, so only the first of each is looked up.
        keys = pair(window, tid)
        starts = run_starts(keys)
        distinct, which = np.unique(keys[starts], return_inverse=True)
        lanes = [self._lanes.setdefault(key, len(self._lanes)) for key in distinct.tolist()]
        self.lane_window, self.lane_tid = unpair(np.fromiter(self._lanes, np.int64))
        return np.repeat(np.array(lanes, np.int64)[which], np.diff(starts, append=len(keys)))
