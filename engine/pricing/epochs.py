"""Costs over time: what each thread cost in each epoch."""

from functools import cached_property

import numpy as np

from blockwatt.base.arrays import Array, Floats, Ints, pair, ratios, sum_by, weighed
from blockwatt.costs.models.prices import Prices
from blockwatt.engine.pricing.activity import Activity
from blockwatt.engine.pricing.counts import Counts
from blockwatt.engine.pricing.schedule import Pieces
from blockwatt.engine.store.read.counts import UNTRACED, Epochs
from blockwatt.engine.store.read.shapes import NONE


class Cells:
    """Arrays are by cell: one thread in one epoch. A row is one of `counts`."""

    def __init__(self, activity: Activity, counts: Counts, epochs: Epochs, lengths: Ints) -> None:
        """`lengths` has the instructions of each block."""
        self.activity, self.counts, self.epochs = activity, counts, epochs
        self.lengths = lengths
        self.tid = activity.cell_tid
        #: The place of each one's epoch among the epochs.
        self.epoch: Ints = np.searchsorted(epochs.number, activity.cell_epoch)

    @cached_property
    def instructions(self) -> Ints:
        return self.activity.totals(self.lengths)

    def find(self, epoch: Ints, tid: Ints) -> Ints:
        """NONE where there is no such cell."""
        keys, wanted = pair(self.epoch, self.tid), pair(epoch, tid)
        found = np.searchsorted(keys, wanted)
        return np.where(np.append(keys, NONE)[found] == wanted, found, NONE)

    def holding(self, number: Array, tid: Array) -> Ints:
        """As `find`, by the number that an epoch had before any merge."""
        place = np.searchsorted(self.epochs.number, number, "right") - 1
        return np.where(number <= self.epochs.number.max(initial=NONE), self.find(place, tid), NONE)

    def costs(self, pieces: Pieces) -> Prices:
        traced = pieces.at(pieces.traced)
        cell, figures = self.find(traced.epoch, traced.tid), (traced.cycles, traced.seconds)
        size = len(self.tid) + 1
        return Prices(*(sum_by(cell, each, size)[:-1] for each in (*figures, traced.joules)))

    def spread(self, at_means: Floats, of_lanes: Floats) -> Floats:
        """Misses are kept by epoch only in `Parts`. So each lane's total is spread over its cells,
        in proportion to what they would cost at their blocks' means."""
        scale = ratios(of_lanes, sum_by(self.lane, at_means, len(of_lanes)))
        cells: Floats = at_means * scale[self.lane]
        return cells

    def of_rows(self, totals: Floats) -> Floats:
        """Slower than `spread`, but it holds for any part of a lane's blocks."""
        each = ratios(totals, self.counts.count)
        return weighed(each, self._row, self.activity.count, self.activity.starts)

    def row_shares(self, shares: Floats) -> Floats:
        """From a share of each cell, that of each row's executions."""
        executions = self.each_row(shares) * self.activity.count
        size = len(self.counts.count)
        return ratios(np.bincount(self._row, executions, size), self.counts.count)

    def each_row(self, by_cell: Array) -> Array:
        return np.repeat(by_cell, np.diff(self.activity.starts, append=len(self.activity.count)))

    @cached_property
    def lane(self) -> Ints:
        lanes = pair(self.counts.lane_window, self.counts.lane_tid)
        own, order = pair(self.epochs.window[self.epoch], self.tid), lanes.argsort()
        return order[np.searchsorted(lanes, own, sorter=order)]

    @cached_property
    def _row(self) -> Ints:
        """For each row of the activity."""
        return self.counts.in_lanes(self.each_row(self.lane), self.activity.block)


def untraced_instructions(epochs: Epochs) -> Ints:
    return np.where(epochs.window == UNTRACED, epochs.instructions, 0)
