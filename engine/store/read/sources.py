"""Reads events by their source: the instruction that met them, and the data that it reached."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Ints, no_ints, pair, run_starts, sum_by, sum_runs, unpair
from blockwatt.costs.models.facts import Blend, ByInstruction, Counters
from blockwatt.engine.store.types import Readable

#: Of a source's key. They hold any line of a block, and any id of data.
_LINE_BITS, _DATA_BITS = 10, 22


class Sources(NamedTuple):
    """As `ByInstruction`, with the id of the data. That is 0 for fetches and mispredictions."""

    row: Ints
    place: Ints
    data: Ints
    counters: Counters

    def by_instruction(self) -> ByInstruction:
        starts = run_starts(pair(self.row, self.place + 1))
        sums = {name: sum_runs(counts, starts) for name, counts in self.counters.items()}
        return ByInstruction(self.row[starts], self.place[starts], sums)


class UnitSources:
    """What one unit has counted so far. `columns` gives each counter's SQL."""

    def __init__(self, run: Readable, columns: dict[str, str], where: str) -> None:
        sums = ", ".join(f"sum({column})::BIGINT" for column in columns.values())
        query = (
            f"SELECT window_id, tid, block_id, line, data_id, {sums} FROM _raw.events "
            f"WHERE {where} GROUP BY ALL"
        )
        (found,) = run.snapshot([query])[1]
        window, tid, self.block, line, data, *counts = (c.astype(np.int64) for c in found.values())
        lanes, self.lane = np.unique(pair(window, tid), return_inverse=True)
        #: The window and the thread of each `lane`.
        self.lanes = list(zip(*(one.tolist() for one in unpair(lanes)), strict=True))
        self._sources = Sources(no_ints(), line - 1, data, dict(zip(columns, counts, strict=True)))

    def at(self, rows: Ints, size: int) -> Sources | None:
        """Given each one's row, or `size` to leave it out. None if their lines are not known."""
        _, place, data, counters = self._sources
        if (place < -1).any():
            return None
        kept = rows < size
        counters = {name: counts[kept] for name, counts in counters.items()}
        return Sources(rows[kept], place[kept], data[kept], counters)


def blended(blends: Sequence[Blend], of_unit: Callable[[int], Sources | None]) -> Sources | None:
    """The sources of a device's events, from those of the units that stand for its own."""
    units: dict[int, tuple[Ints, Counters]] = {}
    for unit_id in {unit_id for blend in blends for unit_id, _ in blend.parts}:
        if (one := of_unit(unit_id)) is None:
            return None
        key = (one.row << _LINE_BITS | one.place + 1) << _DATA_BITS | one.data
        units[unit_id] = key, one.counters
    keys = np.unique(np.concatenate([no_ints(), *(key for key, _ in units.values())]))

    def aligned(unit_id: int) -> Counters:
        key, counters = units[unit_id]
        places = np.searchsorted(keys, key)
        return {name: sum_by(places, counts, len(keys)) for name, counts in counters.items()}

    counters = {name: counts for blend in blends for name, counts in blend.of(aligned).items()}
    rest, data = np.divmod(keys, 1 << _DATA_BITS)
    row, line = np.divmod(rest, 1 << _LINE_BITS)
    return Sources(row, line - 1, data, counters)
