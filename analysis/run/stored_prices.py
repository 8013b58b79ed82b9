"""The prices that a saved run holds. They spare the model's work when the run is first shown."""

from functools import cached_property

import numpy as np

from blockwatt.analysis.run.counts import Counts
from blockwatt.base.arrays import Array, rows_of
from blockwatt.costs.models.pricing import Prices
from blockwatt.engine.live.source import Source
from blockwatt.engine.store.types import MISS_COLUMNS, Readable
from blockwatt.engine.store.version import model_checksum

_ERRORS = ", ".join(f"{name}_error" for name in MISS_COLUMNS)
_QUERIES = [
    f"SELECT frequency_hz, notes, {_ERRORS} FROM _raw.pricing",
    "SELECT block_id, cycles, joules FROM _raw.block_prices",
    f"SELECT window_id, tid, block_id, cycles, joules, {', '.join(MISS_COLUMNS)} "
    "FROM _raw.row_extras",
]


def has_current_prices(source: Source) -> bool:
    """Whether they are of the whole run, and by the models as they are now."""
    ((final_by,),) = rows_of(source.columns("SELECT final_by FROM _raw.pricing"))
    return bool(final_by == model_checksum())


class StoredPrices:
    """Gives what `RowPrices` does of totals and misses."""

    def __init__(self, source: Readable, counts: Counts, blocks: int) -> None:
        _, (header, each, extras) = source.snapshot(_QUERIES)
        ((frequency_hz, notes, *self._errors),) = rows_of(header)
        self.notes: list[str] = list(notes)
        cycles, joules = np.zeros((2, blocks))
        cycles[each["block_id"]], joules[each["block_id"]] = each["cycles"], each["joules"]
        self.blocks = Prices(cycles, cycles / frequency_hz, joules)
        window, tid, block, cycles, joules, *self._misses = extras.values()
        self._rows, self._row_count = counts.find(window, tid, block), len(counts.count)
        own = (cycles != 0) | (joules != 0)
        self.own_rows, self.extra = self._rows[own], (cycles[own], joules[own])

    @cached_property
    def misses(self) -> list[Array]:
        by_row = np.zeros((len(self._misses), self._row_count), np.int64)
        by_row[:, self._rows] = self._misses
        return list(by_row)

    @property
    def miss_errors(self) -> list[float | None]:
        return self._errors
