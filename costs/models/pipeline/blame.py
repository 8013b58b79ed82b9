"""Divides each block's cost among the instructions that are to blame for it, by cause."""

from collections.abc import Iterator

import numpy as np

from blockwatt.base.arrays import Floats, Ints, ratios
from blockwatt.costs.models import causes
from blockwatt.costs.models.causes import CAUSES, Blamed, fractions
from blockwatt.costs.models.facts import RunFacts
from blockwatt.costs.models.instructions import layout_of
from blockwatt.costs.models.model import Asked
from blockwatt.costs.models.pipeline import overlap, stalls
from blockwatt.costs.models.pipeline.memory import sites
from blockwatt.costs.models.pipeline.miss_weights import miss_weights
from blockwatt.costs.models.pipeline.overlap import Overlaps
from blockwatt.costs.models.pipeline.penalties import Penalties
from blockwatt.costs.models.pipeline.shares import Shares
from blockwatt.costs.models.prices import OWN, TYPED, Prices, sum_of
from blockwatt.costs.models.terms import joules_by_term


class Blamer:
    """Every figure is a share of one that the model gave a block, so the two add up alike."""

    def __init__(self, facts: RunFacts, shares: Shares, penalties: Penalties, asked: Asked) -> None:
        self._facts, self._shares, self._penalties, self._asked = facts, shares, penalties, asked
        self._device, self._rows = penalties.device, asked.rows
        self._block = facts.mix.block_index[asked.rows].astype(np.int64)
        self._joules_a_cycle = sum(joules_by_term(self._device, {"cycles": 1}).values())

    def parts(self, added: Floats, usual_misses: Floats) -> Iterator[Blamed]:
        """Both are by block: the share of its issue and stalls that no schedule has, and the cycles
        of one execution's misses over the whole run."""
        misses, hidden = self._misses(), self._penalties.overlapped
        of_data = sum_of(n for cause, n in misses.causes.items() if cause != causes.FETCH)
        yield from self._work(
            added, overlap.of(self._facts, self._asked, hidden, usual_misses, of_data)
        )
        yield misses
        yield self._mispredictions()

    def _work(self, added: Floats, hidden: Overlaps) -> Iterator[Blamed]:
        asked, facts, rows, block = self._asked, self._facts, self._rows, self._block
        own = self._shares.charged(asked.counts, {(OWN, "joules"): asked.met[OWN, "joules"]}, rows)
        typed, by_form = self._shares.is_typed(rows), own[OWN, "cycles"]
        usual = by_form * ~typed
        totals = np.bincount(block, usual, facts.mix.block_count)

        found = stalls.of(self._device, facts, asked.wanted, asked.functions)
        last = np.flatnonzero((added > 0) & asked.wanted)
        share = fractions(found.block, found.cycles) * (1 - added[found.block])
        payer, share = np.append(found.block, last), np.append(share, added[last])
        row = np.append(found.row, layout_of(facts).branch[last])
        cause = np.append(found.cause, np.full(len(last), CAUSES.index(causes.ISSUE)))
        # A typed instruction costs what was typed, and one that did not run here nothing.
        share *= ~self._shares.is_typed(row) & (asked.counts[facts.mix.block_index[row]] > 0)
        shown = (1 - np.bincount(hidden.block, hidden.share, len(totals))).clip(0)
        share = np.append(share * shown[payer], hidden.share)
        payer, row = np.append(payer, hidden.block), np.append(row, hidden.row)
        cause = np.append(cause, np.full(len(hidden.row), CAUSES.index(causes.OVERLAP)))
        cycles = share * totals[payer]
        kept = cycles > 0
        by_cause = {CAUSES[n]: (cycles * (cause == n))[kept] for n in np.unique(cause).tolist()}
        joules = cycles[kept] * self._joules_a_cycle
        yield self._blamed(payer[kept], row[kept], by_cause, joules)

        # The rest goes by what each instruction's class usually takes.
        left = 1 - np.bincount(payer, share, len(totals))
        rest = usual * np.where(left > 1e-12, left, 0)[block]
        issue = np.minimum(rest, asked.counts[block] / self._device.value("pipeline.width"))
        by_cause = {causes.ISSUE: issue, causes.DEPENDENCY: rest - issue, TYPED: by_form * typed}
        joules = own[OWN, "joules"] + (rest - usual) * self._joules_a_cycle
        yield self._blamed(block, rows, by_cause, joules.clip(0))

    def _misses(self) -> Blamed:
        facts, at, rows = self._facts, self._asked.sites, self._rows
        cycles, joules = (self._asked.met["misses", name] for name in ("cycles", "joules"))
        weights, whole, spent = miss_weights(facts, self._penalties, at)
        scale = ratios(cycles, np.bincount(at.block, whole, len(cycles)))
        by_cause = {
            c: sites.spread(facts, at, rows, w * scale[at.block]) for c, w in weights.items()
        }
        # A sample may have seen none of the misses that a thread is taken to have had.
        unseen = ratios(cycles * (scale == 0), layout_of(facts).length)[self._block]
        by_cause[causes.MISS] = by_cause.get(causes.MISS, 0) + unseen
        by_row = sites.spread(facts, at, rows, sites.scaled(at, spent, joules), joules)
        return self._blamed(self._block, rows, by_cause, by_row)

    def _mispredictions(self) -> Blamed:
        cycles, joules = (self._asked.met["mispredictions", name] for name in ("cycles", "joules"))
        layout = layout_of(self._facts)
        block = np.flatnonzero(self._asked.wanted & (layout.length > 0))
        by_cause = {causes.MISPREDICTION: cycles[block]}
        return self._blamed(block, layout.branch[block], by_cause, joules[block])

    def _blamed(self, block: Ints, row: Ints, cycles: dict[str, Floats], joules: Floats) -> Blamed:
        total = sum_of([np.zeros(len(row)), *cycles.values()])
        return Blamed(block, row, Prices.on(self._device, total, joules), cycles)
