"""Prices of each block in each thread and window, so that each pays for its own events.

The SQL views and the reports both get theirs from here.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from blockwatt.base.arrays import Flags, Ints, no_ints
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.facts import Counters, RunFacts
from blockwatt.costs.models.matching import match
from blockwatt.costs.models.model import ROWS_AT_ONCE
from blockwatt.costs.models.prices import Breakdown, Charges, Columns, Prices
from blockwatt.costs.models.registry import model_named
from blockwatt.engine.store.read.simulation import Executions, Simulation

#: Ids by event.
_Units = dict[str, int]


class Counted:
    """A run as of one commit. It keeps the work that does not depend on prices."""

    def __init__(self, facts: RunFacts, rows: Executions, simulation: Simulation) -> None:
        self.facts = facts
        self.rows = rows
        self._simulation = simulation
        self._counters: tuple[_Units, Counters] | None = None
        self._events: tuple[_Units, dict[str, Ints]] | None = None

    @cached_property
    def shared(self) -> Ints:
        """The rows of blocks that ran in several lanes. The others cost their block's mean."""
        lanes = np.bincount(self.rows.block, minlength=len(self.facts.counts))
        return np.flatnonzero(lanes[self.rows.block] > 1)

    def shared_counters(self, units: _Units) -> Counters:
        if self._counters is None or self._counters[0] != units:
            rows = self.rows.at(self.shared)
            self._counters = units, self._simulation.counters(units.values(), rows)
        return self._counters[1]

    def events(self, units: _Units) -> dict[str, Ints]:
        if self._events is None or self._events[0] != units:
            by_row = {name: self._simulation.events(n, self.rows) for name, n in units.items()}
            self._events = units, by_row
        return self._events[1]


class RowPrices:
    def __init__(self, counted: Counted, device: Device, model: str) -> None:
        self._counted = counted
        self._units, nearest = match(device, counted.facts.units)
        self.simulated = bool(self._units)
        self.run = model_named(model).price_run(device, counted.facts)
        self.blocks = self.run.mean.blocks
        self.notes = list(self.run.notes)
        if not self.run.model.uses_events:
            # Their counts are shown all the same.
            self.notes += nearest

    @cached_property
    def own_rows(self) -> Ints:
        """The rows whose own events may price them differently from their block's mean."""
        return self._counted.shared if self.simulated and self.run.model.uses_events else no_ints()

    @cached_property
    def extras(self) -> Prices:
        """What each of `own_rows` costs beyond the mean; may be negative."""
        rows, extras = self._counted.rows, Prices(*np.zeros((3, len(self.own_rows))))
        for places, priced in self._own(np.arange(len(self.own_rows))):
            chosen = self.own_rows[places]
            block, times = rows.block[chosen], rows.times[chosen]
            for extra, own, mean in zip(extras, priced.blocks, self.blocks, strict=True):
                extra[places] = own - mean[block] * times
        return extras

    @property
    def events(self) -> dict[str, Ints]:
        """By row, each event that the device has and the run simulated."""
        return self._counted.events(self._units)

    @property
    def event_errors(self) -> dict[str, float]:
        """The relative standard error of each total of `events`."""
        units = self._counted.facts.units
        errors = {name: units[unit_id].standard_error for name, unit_id in self._units.items()}
        return {
            name: error and error / max(float(self.events[name].sum()), error)
            for name, error in errors.items()
        }

    def breakdowns(self, chosen: Flags) -> Iterator[tuple[Ints, Breakdown]]:
        """The chosen rows, some at a time and at least once, with the totals of each."""
        rows, usual = self._counted.rows, chosen.copy()
        usual[self.own_rows] = False
        for some in _in_parts(np.flatnonzero(usual)) or [no_ints()]:
            yield some, self.run.rows(rows.block[some], rows.times[some], {})
        for places, priced in self._own(np.flatnonzero(chosen[self.own_rows])):
            yield self.own_rows[places], priced

    def charges(self, counts: Ints, chosen: Flags | None, which: slice = slice(None)) -> Charges:
        """By instruction, of the chosen rows, which run each block `counts` times.

        With none chosen, each block meets the events of its mean over the run.
        """
        return self.run.charges(counts, self._met(chosen, counts), which)

    def form_charges(self, counts: Ints, chosen: Flags | None) -> Charges:
        """As `charges`, by form."""
        return self.run.form_charges(counts, self._met(chosen, counts))

    def _met(self, chosen: Flags | None, counts: Ints) -> Columns:
        found, whole_run = self.run.met(counts), self._counted.facts.counts
        if chosen is None or not len(self.own_rows) or np.array_equal(counts, whole_run):
            return found
        shared = self._counted.rows.block[self.own_rows]
        for total in found.values():
            total[shared] = 0
        for places, priced in self._own(np.flatnonzero(chosen[self.own_rows])):
            for key, own in priced.met().items():
                np.add.at(found[key], shared[places], own)
        return found

    def _own(self, places: Ints) -> Iterator[tuple[Ints, Breakdown]]:
        """For these places in `own_rows`."""
        rows = self._counted.rows
        for some in _in_parts(places):
            chosen, counters = self.own_rows[some], self._counted.shared_counters(self._units)
            met = {name: counts[some] for name, counts in counters.items()}
            yield some, self.run.rows(rows.block[chosen], rows.times[chosen], met)


def _in_parts(rows: Ints) -> list[Ints]:
    return [rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE)]
