"""Prices of each block in each thread and window, so that each pays for its own misses.

The SQL views and the reports both get theirs from here.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.facts import Events, Floats, Misses, RunFacts
from blockwatt.costs.models.matching import Match, match
from blockwatt.costs.models.pricing import Breakdown, Met, RunPrices, price_run
from blockwatt.engine.store.read.simulation import Executions, Ints, Simulation

#: The model makes some twenty arrays for the rows that it is given.
_ROWS_AT_ONCE = 32_768


class Counted:
    """A run as of one commit. It keeps the work that does not depend on prices."""

    def __init__(self, facts: RunFacts, rows: Executions, simulation: Simulation) -> None:
        self.facts = facts
        self.rows = rows
        self._simulation = simulation
        self._events: tuple[Match, Events] | None = None
        self._misses: tuple[Match, list[Ints]] | None = None

    @cached_property
    def shared(self) -> Ints:
        """The rows of blocks that ran in several lanes. The others cost their block's mean."""
        lanes = np.bincount(self.rows.block, minlength=len(self.facts.counts))
        return np.flatnonzero(lanes[self.rows.block] > 1)

    def shared_events(self, geometry: Match) -> Events:
        if self._events is None or self._events[0] != geometry:
            self._events = geometry, self._simulation.events(geometry, self.rows.at(self.shared))
        return self._events[1]

    def misses(self, geometry: Match) -> list[Ints]:
        """L1I, L1D and L2 misses, and mispredictions, by row."""
        if self._misses is None or self._misses[0] != geometry:
            tables = ("cache_misses",) * 3 + ("mispredictions",)
            pairs = zip(tables, geometry[:4], strict=True)
            self._misses = geometry, [self._simulation.misses(*pair, self.rows) for pair in pairs]
        return self._misses[1]


class RowPrices:
    def __init__(self, counted: Counted, device: Device, model: str) -> None:
        self._counted = counted
        facts = counted.facts
        self.geometry = match(device, facts.caches, [one.predictor for one in facts.predictors])
        self.simulated = self.geometry.l1d is not None
        self.run: RunPrices = price_run(device, model, facts)
        self.blocks = self.run.blocks
        # The other models have no use for misses, but their counts are shown all the same.
        nearest = [] if model == "pipeline" else self.geometry.notes
        self.notes = [*(note.text for note in self.run.notes), *nearest]

    @cached_property
    def own_rows(self) -> Ints:
        """The rows whose own events may price them differently from their block's mean."""
        if self.simulated and self.run.model == "pipeline":
            return self._counted.shared
        return np.zeros(0, np.int64)

    @cached_property
    def extra(self) -> tuple[Floats, Floats]:
        """The cycles and joules that each of `own_rows` costs beyond the mean; may be negative."""
        cycles, joules = np.zeros((2, len(self.own_rows)))
        rows, mean = self._counted.rows, self.run.blocks
        for places, priced in self._own(np.arange(len(self.own_rows))):
            chosen = self.own_rows[places]
            block, times = rows.block[chosen], rows.times[chosen]
            cycles[places] = priced.blocks.cycles - mean.cycles[block] * times
            joules[places] = priced.blocks.joules - mean.joules[block] * times
        return cycles, joules

    def breakdowns(self, chosen: NDArray[np.bool_]) -> Iterator[tuple[Ints, Breakdown]]:
        """The chosen rows, some at a time and at least once, with the totals of each."""
        rows, usual = self._counted.rows, chosen.copy()
        usual[self.own_rows] = False
        for some in _in_parts(np.flatnonzero(usual)) or [np.zeros(0, np.int64)]:
            yield some, self.run.rows(rows.block[some], rows.times[some], Events())
        for places, priced in self._own(np.flatnonzero(chosen[self.own_rows])):
            yield self.own_rows[places], priced

    def met(self, chosen: NDArray[np.bool_], counts: Ints) -> Met:
        """By block, what the chosen rows met. They run each block `counts` times."""
        rows, found = self._counted.rows, self.run.met(counts)
        if not len(self.own_rows) or np.array_equal(counts, self._counted.facts.counts):
            return found
        shared = rows.block[self.own_rows]
        for total in found:
            total[shared] = 0
        for places, priced in self._own(np.flatnonzero(chosen[self.own_rows])):
            for total, own in zip(found, Met.of(priced), strict=True):
                np.add.at(total, shared[places], own)
        return found

    @property
    def misses(self) -> list[Ints]:
        """L1I, L1D and L2 misses, and mispredictions, by row; zeros of what was not simulated."""
        return self._counted.misses(self.geometry)

    @property
    def miss_errors(self) -> list[float | None]:
        """The relative standard error of each total of `misses`; None if it was not simulated."""
        facts, (*cache_ids, predictor_id, _) = self._counted.facts, self.geometry
        errors = [None if n is None else facts.caches[n].standard_error for n in cache_ids]
        errors += [None if predictor_id is None else facts.predictors[predictor_id].standard_error]
        return [
            error and error / max(float(counts.sum()), error)
            for error, counts in zip(errors, self.misses, strict=True)
        ]

    def _own(self, places: Ints) -> Iterator[tuple[Ints, Breakdown]]:
        """For these places in `own_rows`."""
        rows = self._counted.rows
        for some in _in_parts(places):
            chosen = self.own_rows[some]
            events = _events_at(self._counted.shared_events(self.geometry), some)
            yield some, self.run.rows(rows.block[chosen], rows.times[chosen], events)


def _in_parts(rows: Ints) -> list[Ints]:
    return [rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)]


def _events_at(events: Events, rows: Ints) -> Events:
    def level(misses: Misses | None) -> Misses | None:
        return misses and Misses(*(counts[rows] for counts in misses))

    accesses, l1i, l1d, l2, mispredictions = events
    return Events(
        None if accesses is None else accesses[rows],
        level(l1i),
        level(l1d),
        level(l2),
        None if mispredictions is None else mispredictions[rows],
    )
