"""Each block's misses and their cost, by its instructions and the data that they reach."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import (
    Array,
    Flags,
    Ints,
    no_ints,
    pair,
    rounded_together,
    sum_by,
    unpair,
)
from blockwatt.base.events import MISS_EVENTS
from blockwatt.costs.models.causes import NO_ROW, Sites
from blockwatt.costs.models.instructions import layout_of
from blockwatt.costs.models.pipeline.memory import sites
from blockwatt.costs.models.prices import Prices
from blockwatt.engine.pricing.board import BoardPrices
from blockwatt.engine.pricing.rows import Counted
from blockwatt.engine.store.types import Columns

#: A thread that a sample did not see is priced for its block's mean. The other threads' misses
#: count for this much, so that they say where its own fell.
_OTHERS = 1e-12
#: An entry that is worth less, and has no event, only stood by for such a thread.
_LEAST_CYCLES, _LEAST_JOULES = 1e-6, 1e-16


class DataCosts(NamedTuple):
    """Entries may repeat."""

    block: Ints
    #: Of the mix, or `NO_ROW` with data 0 for the block's fetches.
    row: Ints
    data: Ints
    prices: Prices
    events: dict[str, Ints]


def data_costs(
    prices: BoardPrices, counted: Counted, counts: Array, chosen: Flags
) -> DataCosts | None:
    """Of the chosen rows, which run each block `counts` times. None if the run does not say."""
    rows, first = counted.rows, layout_of(counted.facts).first
    parts: list[tuple[Sites, Ints, Prices]] = []
    for core, share in prices.cores:
        if (found := core.sources) is None:
            return None
        block = rows.block[found.row]
        weights = (chosen if share is None else chosen * share)[found.row].clip(_OTHERS)
        counters = {name: each * weights for name, each in found.counters.items()}
        row = np.where(found.place < 0, NO_ROW, first[block] + found.place)
        at = sites.joined([Sites(block, row, counters)])
        _, met = core.met(counts, chosen, share)
        none, (cycles, joules) = np.zeros(len(counts)), core.run.miss_weights(at)
        cycles = sites.scaled(at, cycles, met.get(("misses", "cycles"), none))
        joules = sites.scaled(at, joules, met.get(("misses", "joules"), none))
        parts.append((at, found.data, Prices.on(core.run.device, cycles, joules)))
    at, data = sites.joined([one[0] for one in parts]), np.concatenate([one[1] for one in parts])
    costs = np.concatenate([one[2] for one in parts], axis=1)
    # So that rounding moves no miss to another block, and few to other data.
    order = np.argsort(pair(at.block, data), kind="stable")
    events = {}
    for name in (event.name for event in MISS_EVENTS if event.name in prices.events):
        totals = sum_by(rows.block, prices.events[name] * chosen, len(counts))
        events[name] = rounded_together(sites.scaled(at, at.counters[name], totals)[order])
    cycles, _, joules = costs[:, order]
    some = np.any([cycles > _LEAST_CYCLES, joules > _LEAST_JOULES, *events.values()], axis=0)
    kept, events = order[some], {name: each[some] for name, each in events.items()}
    return DataCosts(at.block[kept], at.row[kept], data[kept], Prices(*costs[:, kept]), events)


def data_table(prices: BoardPrices, counted: Counted) -> Columns:
    """The table `data_costs`."""
    every = np.ones(len(counted.rows.block), np.bool_)
    if (found := data_costs(prices, counted, counted.facts.counts, every)) is None:
        return {"data_id": no_ints()}
    keys, place = np.unique(pair(found.data, found.block), return_inverse=True)
    figures = found.prices._asdict() | found.events
    sums = {name: sum_by(place, each, len(keys)) for name, each in figures.items()}
    return dict(zip(("data_id", "block_id"), unpair(keys), strict=True)) | sums
