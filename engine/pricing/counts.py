"""How often each block ran: in all, and epoch by epoch."""

import numpy as np

from blockwatt.base.arrays import Array, Floats, Ints, add_up, no_ints, pair, run_starts, unpair
from blockwatt.engine.store.read.counts import TimelineRows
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
        return np.searchsorted(self._keys, pair(self._lanes_of(window, tid), block))

    def _lanes_of(self, window: Array, tid: Array) -> Ints:
        # Rows come in long stretches of one lane, so only the first of each is looked up.
        keys = pair(window, tid)
        starts = run_starts(keys)
        distinct, which = np.unique(keys[starts], return_inverse=True)
        lanes = [self._lanes.setdefault(key, len(self._lanes)) for key in distinct.tolist()]
        self.lane_window, self.lane_tid = unpair(np.fromiter(self._lanes, np.int64))
        return np.repeat(np.array(lanes, np.int64)[which], np.diff(starts, append=len(keys)))


class Activity:
    """Executions by cell and block, sorted by cell. A cell is one thread in one epoch."""

    def __init__(self) -> None:
        self.block: Array = np.zeros(0, np.int32)
        self.count = no_ints()
        #: By cell: its first row, epoch and thread.
        self.starts = no_ints()
        self.cell_epoch = no_ints()
        self.cell_tid = no_ints()

    @property
    def last_epoch(self) -> int:
        """The only one here that may still grow."""
        return int(self.cell_epoch[-1]) if len(self.cell_epoch) else 0

    @property
    def settled_cells(self) -> int:
        return int(np.searchsorted(self.cell_epoch, self.last_epoch))

    def first_row(self, cell: int) -> int:
        return int(self.starts[cell]) if cell < len(self.starts) else len(self.count)

    def last_rows(self) -> TimelineRows:
        """The rows of the last epoch, as they were given."""
        cell = self.settled_cells
        row = self.first_row(cell)
        lengths = np.diff(self.starts[cell:], append=len(self.count))
        epoch, tid = (np.repeat(of[cell:], lengths) for of in (self.cell_epoch, self.cell_tid))
        return TimelineRows(epoch, tid, self.block[row:], self.count[row:])

    def replace_last(self, rows: TimelineRows) -> None:
        """Take `rows` in place of the last epoch: that one as it is now, and those after it."""
        cell = self.settled_cells
        row = self.first_row(cell)
        keys = pair(rows.epoch, rows.tid)
        order = np.argsort(keys, kind="stable")
        starts = run_starts(keys[order])
        epochs, tids = unpair(keys[order[starts]])
        self.block = np.concatenate([self.block[:row], rows.block[order]])
        self.count = np.concatenate([self.count[:row], rows.executions[order]])
        self.starts = np.concatenate([self.starts[:cell], starts + row])
        self.cell_epoch = np.concatenate([self.cell_epoch[:cell], epochs])
        self.cell_tid = np.concatenate([self.cell_tid[:cell], tids])
