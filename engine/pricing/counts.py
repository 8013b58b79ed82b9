"""How often each block ran in each thread and window."""

import numpy as np

from blockwatt.base.arrays import Array, Floats, Ints, add_up, no_ints, pair, run_starts, unpair
from blockwatt.engine.store.read.simulation import Executions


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

    def _lanes_of(self, window: Array, tid: Array) -> Ints:
        # Rows come in long stretches of one lane, so only the first of each is looked up.
        keys = pair(window, tid)
        starts = run_starts(keys)
        distinct, which = np.unique(keys[starts], return_inverse=True)
        lanes = [self._lanes.setdefault(key, len(self._lanes)) for key in distinct.tolist()]
        self.lane_window, self.lane_tid = unpair(np.fromiter(self._lanes, np.int64))
        return np.repeat(np.array(lanes, np.int64)[which], np.diff(starts, append=len(keys)))
