"""The prices that a saved run holds. They spare the model's work when the run is first shown."""

from functools import cached_property

import numpy as np

from blockwatt.base.arrays import Ints, sum_by
from blockwatt.costs.models.prices import Prices
from blockwatt.engine.pricing.counts import Counts
from blockwatt.engine.store.read import prices as read
from blockwatt.engine.store.types import Readable


def stored_block_prices(run: Readable) -> Prices:
    block, *figures = run.read(read.block_prices())
    return Prices(*(sum_by(block, each, len(block)) for each in figures))


class StoredPrices:
    """Gives what `RowPrices` does of totals and events. They must be current."""

    def __init__(self, run: Readable, counts: Counts) -> None:
        self.blocks = stored_block_prices(run)
        self.notes, self.event_errors = run.read(read.basis())
        window, tid, block, extra, self._events = run.read(read.row_extras())
        self._rows, self._row_count = counts.find(window, tid, block), len(counts.count)
        own = np.any([figures != 0 for figures in extra], axis=0)
        self.own_rows, self.extras = self._rows[own], Prices(*(figures[own] for figures in extra))

    @cached_property
    def events(self) -> dict[str, Ints]:
        return {
            name: sum_by(self._rows, self._events[name], self._row_count)
            for name in self.event_errors
        }
