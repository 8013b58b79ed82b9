"""Reads events by their source: the instruction that met them, and the data that it reached."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Flags, Ints, no_ints, pair, run_starts, sum_by, sum_runs, unpair
from blockwatt.costs.models.facts import Blend, ByInstruction, Counters
from blockwatt.engine.store.types import Columns, Query

#: Of a source's key. They hold any line of a block, and any id of data.
_LINE_BITS, _DATA_BITS = 10, 22


class Sources(NamedTuple):
    """As `ByInstruction`, with the id of the data. That is 0 for fetches and mispredictions."""

    row: Ints
    place: Ints
    data: Ints
    counters: Counters

    def at(self, kept: Flags) -> "Sources":
        counters = {name: counts[kept] for name, counts in self.counters.items()}
        return Sources(self.row[kept], self.place[kept], self.data[kept], counters)

    def by_instruction(self) -> ByInstruction:
        starts = run_starts(pair(self.row, self.place + 1))
        sums = {name: sum_runs(counts, starts) for name, counts in self.counters.items()}
        return ByInstruction(self.row[starts], self.place[starts], sums)


class UnitSources(NamedTuple):
    """What one unit has counted so far, in no order. A place that was not noted is -2."""

    #: The window and the thread of each.
    lanes: list[tuple[int, int]]
    #: For a row, they have the `pair` of a lane and a block.
    sources: Sources


def unit_sources(columns: dict[str, str], where: str) -> Query[UnitSources]:
    """`columns` gives each counter's SQL."""

    def build(result: Columns) -> UnitSources:
        window, tid, block, line, data, *counts = result.values()
        keys = pair(window, tid)
        starts = run_starts(keys)
        lanes, lane = np.unique(keys[starts], return_inverse=True)
        row = pair(np.repeat(lane, np.diff(starts, append=len(keys))), block)
        found = Sources(row, line - 1, data, dict(zip(columns, counts, strict=True)))
        return UnitSources([*zip(*(one.tolist() for one in unpair(lanes)), strict=True)], found)

    # Keys repeat, but grouping them here would take longer than `blended` does.
    selected = ", ".join(["window_id, tid, block_id, line, data_id", *columns.values()])
    return Query(build, f"SELECT {selected} FROM _raw.events WHERE {where}")


def blended(blends: Sequence[Blend], units: Mapping[int, Sources]) -> Sources:
    """The sources of a device's events, from those of the units that stand for its own."""
    each = [(u.row << _LINE_BITS | u.place + 1) << _DATA_BITS | u.data for u in units.values()]
    keys, places = np.unique(np.concatenate([no_ints(), *each]), return_inverse=True)
    own = dict(zip(units, np.split(places, np.cumsum([*map(len, each)])), strict=False))

    def aligned(unit_id: int) -> Counters:
        counters = units[unit_id].counters.items()
        return {name: sum_by(own[unit_id], counts, len(keys)) for name, counts in counters}

    counters = {name: counts for blend in blends for name, counts in blend.of(aligned).items()}
    rest, data = np.divmod(keys, 1 << _DATA_BITS)
    row, line = np.divmod(rest, 1 << _LINE_BITS)
    return Sources(row, line - 1, data, counters)
