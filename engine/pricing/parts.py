"""What ran inside spans, priced with its own events in place of its lane's mean.

A part is the time from one edge of any span to the next. Here it stands where a window does in
`rows.py`: a *strand* is one thread in one part.
"""

import numpy as np

from blockwatt.base.arrays import Floats, add_up, pair, ratios, sum_by, unpair
from blockwatt.engine.pricing.epochs import Cells
from blockwatt.engine.store.read.coverage import Coverage
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.store.read.simulation import Executions

#: A strand's cells must hold its instructions within this share: a block may be cut short.
_SLACK = 0.01
#: What is left for a lane's other cells is at least this share of their cost at the mean.
_LEAST_LEFT = 0.001


class Parts:
    def __init__(self, cells: Cells, coverage: Coverage) -> None:
        self._cells = cells
        cell = cells.holding(coverage.epoch, coverage.tid)
        kept = (coverage.part != NONE) & (cell != NONE)
        keys, own = np.unique(pair(coverage.part, coverage.tid)[kept], return_inverse=True)
        strand, size = np.full(len(cell), NONE), len(keys)
        strand[kept] = own
        #: By cell. The cells of no strand share a last one, which is not trusted.
        self._strand = np.full(len(cells.tid), size)
        self._strand[cell[kept]] = own
        instructions = np.bincount(own, coverage.instructions[kept], size)
        held = np.bincount(self._strand, cells.instructions, size + 1)[:size]
        # Epochs may have been merged across its edges, or a live run's events may lag.
        is_whole = abs(held - instructions) <= _SLACK * instructions
        seen = coverage.seen.by(strand, size)
        doubt = ratios(seen.sampled, instructions) / (1 + seen.samples**2)
        #: By strand, how far its own events count: not where too few samples fell.
        self._trust = np.append(is_whole * (1 - doubt), 0)
        #: And whether none of it was sampled.
        self.in_full = is_whole & (seen.sampled == 0)

        #: By lane, whether it has any strand.
        self.lanes = sum_by(cells.lane, self._trust[self._strand], len(cells.counts.starts)) > 0

        activity, by_row = cells.activity, cells.each_row(self._strand)
        inside = by_row < size
        rows, times = add_up(pair(by_row[inside], activity.block[inside]), activity.count[inside])
        #: Its lanes are the strands.
        self.rows = Executions(*unpair(rows), times, *unpair(keys))

    def spread(self, at_means: Floats, own: Floats) -> Floats:
        """Moves a figure among the cells of each lane, towards what it is for each of `rows`."""
        strand, lane, size = self._strand, self._cells.lane, len(self._trust)
        shares = ratios(sum_by(self.rows.lane, own, size), sum_by(strand, at_means, size))
        known = at_means * (shares * self._trust)[strand]
        unknown = at_means * (1 - self._trust)[strand]
        whole, taken, pool = (
            sum_by(lane, each, len(self.lanes)) for each in (at_means, known, unknown)
        )
        left = np.maximum(ratios(whole - taken, pool), _LEAST_LEFT)
        return self._cells.spread(known + unknown * left[lane], whole)
