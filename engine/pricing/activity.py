"""How often each block ran, epoch by epoch."""

import numpy as np

from blockwatt.base.arrays import Array, add_up, no_ints, pair, run_starts, unpair, weighed
from blockwatt.engine.store.read.counts import TimelineRows


class Activity:
    """Executions by cell and block, sorted so. A cell is one thread in one epoch."""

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

    def totals(self, each: Array) -> Array:
        """By cell, from a figure for one execution of each block."""
        return weighed(each, self.block, self.count, self.starts)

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
        firsts = run_starts(keys)
        cells, which = np.unique(keys[firsts], return_inverse=True)
        epochs, tids = unpair(cells)
        # One row a block, in order: how batches fell must not change the rounding of a sum.
        keys = pair(np.repeat(which, np.diff(firsts, append=len(keys))), rows.block)
        keys, executions = add_up(keys, rows.executions)
        which, blocks = unpair(keys)
        starts = run_starts(which)
        self.block = np.concatenate([self.block[:row], blocks.astype(np.int32)])
        self.count = np.concatenate([self.count[:row], executions])
        self.starts = np.concatenate([self.starts[:cell], starts + row])
        self.cell_epoch = np.concatenate([self.cell_epoch[:cell], epochs])
        self.cell_tid = np.concatenate([self.cell_tid[:cell], tids])
