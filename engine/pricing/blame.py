"""Each instruction's cost and events, on whichever cores its block ran."""

from collections.abc import Mapping

import numpy as np

from blockwatt.base.arrays import Array, Flags, Floats, Ints
from blockwatt.base.events import EVENTS_BY_NAME
from blockwatt.costs.models.causes import NO_ROW, Blamed, Sites, merged
from blockwatt.costs.models.instructions import layout_of
from blockwatt.costs.models.model import Asked
from blockwatt.costs.models.pipeline.memory import sites
from blockwatt.costs.models.pipeline.overlap import with_neighbours
from blockwatt.costs.models.rates import mean_rates
from blockwatt.engine.pricing.board import BoardPrices
from blockwatt.engine.pricing.rows import Counted, RowPrices

#: A thread that a sample did not see is priced for its block's mean. The other threads' misses
#: count for this much, so that they say where its own fell.
_OTHERS = 1e-12


class Blaming:
    """`BoardPrices.form_charges` and `Asked` say what the arguments are."""

    def __init__(
        self,
        prices: BoardPrices,
        counted: Counted,
        counts: Ints,
        chosen: Flags | None,
        wanted: Flags,
        functions: Array,
    ) -> None:
        shown, wanted = wanted, wanted | (with_neighbours(counted.facts, wanted) & (counts > 0))
        self._counted, self._chosen, self._wanted = counted, chosen, wanted
        self._rows, _ = layout_of(counted.facts).rows(np.flatnonzero(wanted))
        self._sites: list[Sites] = []
        parts: list[Blamed] = []
        for core, share in prices.cores:
            here, met = core.met(counts, chosen, share)
            self._sites.append(at := self._sites_on(core, share, here))
            parts += core.run.blamed(Asked(here, met, wanted, self._rows, functions, at))
        every = merged(parts, counted.facts.mix.block_index)
        self.blamed = every if np.array_equal(shown, wanted) else every.at(shown[every.block])

    def events(self, by_block: Mapping[str, Ints]) -> dict[str, Ints]:
        """By entry of `blamed`, its part of each of these totals."""
        facts, (block, row, *_) = self._counted.facts, self.blamed
        own = row != NO_ROW
        own[own] = facts.mix.block_index[row[own]] == block[own]
        found, at = (
            {name: np.zeros(len(row), np.int64) for name in by_block},
            sites.joined(self._sites),
        )
        for name, totals in by_block.items():
            placed = sites.placed(facts, at, EVENTS_BY_NAME[name], self._rows, totals)
            found[name][own] = placed[np.searchsorted(self._rows, row[own])]
        return found

    def _sites_on(self, core: RowPrices, share: Floats | None, counts: Array) -> Sites:
        facts, rows, known = self._counted.facts, self._counted.rows, None
        if counted := core.by_instruction:
            kept = self._wanted[rows.block[counted.row]]
            row, place = counted.row[kept], counted.place[kept]
            weights = np.ones(len(row)) if share is None else share[row]
            if self._chosen is not None:
                weights = weights * self._chosen[row]
            weights = np.maximum(weights, _OTHERS)
            block = rows.block[row]
            own = np.where(place < 0, NO_ROW, layout_of(facts).first[block] + place)
            known = Sites(block, own, {n: c[kept] * weights for n, c in counted.counters.items()})
        return sites.of(facts, mean_rates(core.run.device, facts)[0], counts * self._wanted, known)
