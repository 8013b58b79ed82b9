"""Prices on one core of each block in each thread and window: each pays for its own events."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TypeVar

import numpy as np

from blockwatt.base.arrays import (
    Array,
    Flags,
    Floats,
    Ints,
    no_ints,
    ratios,
    rounded_together,
    sum_by,
)
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.facts import ACCESSES, Blend, ByInstruction, Counters, RunFacts
from blockwatt.costs.models.matching import match
from blockwatt.costs.models.model import ROWS_AT_ONCE
from blockwatt.costs.models.prices import Breakdown, Columns, Prices
from blockwatt.costs.models.rates import IN_TIME
from blockwatt.costs.models.registry import model_named
from blockwatt.engine.pricing.epochs import Cells
from blockwatt.engine.pricing.parts import Parts
from blockwatt.engine.pricing.sampling import Evening
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.store.read.simulation import Executions, Simulation
from blockwatt.engine.store.read.sources import Sources

#: By event.
_Units = dict[str, Blend]
T = TypeVar("T")

FIGURES = (*Prices._fields, "memory_bytes")
#: As many sets of counts as a board has kinds of core.
_KEPT = 3


class Counted:
    """A run as of one commit. It keeps the work that does not depend on prices."""

    def __init__(self, facts: RunFacts, rows: Executions, simulation: Simulation) -> None:
        self.facts = facts
        self.rows = rows
        self._simulation = simulation
        self._counters: deque[tuple[_Units, Counters]] = deque(maxlen=_KEPT)
        self._events: deque[tuple[_Units, dict[str, Ints]]] = deque(maxlen=_KEPT)
        self._sources: deque[tuple[_Units, Sources | None]] = deque(maxlen=_KEPT)
        self._parts: Parts | None = None
        self._part_counters: deque[tuple[_Units, Counters]] = deque(maxlen=_KEPT)

    @cached_property
    def shared(self) -> Ints:
        """The rows of blocks that ran in several lanes. The others cost their block's mean."""
        lanes = np.bincount(self.rows.block, minlength=len(self.facts.counts))
        return np.flatnonzero(lanes[self.rows.block] > 1)

    def shared_counters(self, units: _Units) -> Counters:
        def read() -> Counters:
            found = self._simulation.counters(units.values(), self.rows.at(self.shared))
            return found | {name: self._evened(found[name]) for name in found if name in IN_TIME}

        return _kept(self._counters, units, read)

    def events(self, units: _Units) -> dict[str, Ints]:
        def read() -> dict[str, Ints]:
            return {name: self._by_row(blend) for name, blend in units.items()}

        return _kept(self._events, units, read)

    def sources(self, units: _Units) -> Sources | None:
        def read() -> Sources | None:
            return self._simulation.sources(units.values(), self.rows) if units else None

        return _kept(self._sources, units, read)

    def parts(self, cells: Cells, units: _Units) -> tuple[Parts, Counters] | None:
        """With the events of their rows. None if no span has any of its own."""
        coverage = self._simulation.coverage
        if (coverage.part == NONE).all():
            return None
        parts = self._parts = self._parts or Parts(cells, coverage)

        def read() -> Counters:
            return self._simulation.part_counters(units.values(), parts.rows)

        return parts, _kept(self._part_counters, units, read)

    def _by_row(self, blend: Blend) -> Ints:
        counts = self._simulation.events(blend, self.rows)
        if blend.event not in IN_TIME or not self._evening:
            return counts
        # In order of block, so that each block keeps its total.
        rows, counts = self.shared[self._evening.places], counts.copy()
        order = np.argsort(self.rows.block[rows], kind="stable")
        counts[rows[order]] = rounded_together(self._evening.evened(counts[rows])[order])
        return counts

    def _evened(self, of_shared: Array) -> Array:
        if not self._evening or not of_shared.any():
            return of_shared
        places, found = self._evening.places, of_shared.astype(np.float64)
        found[places] = self._evening.evened(found[places])
        return found

    @cached_property
    def _evening(self) -> Evening | None:
        """None if every count is exact, or no block ran in two lanes."""
        if not len(self.shared) or not any(unit.standard_error for unit in self.facts.units):
            return None
        shared = self.rows.at(self.shared)
        accesses = self._simulation.counters((), shared).get(ACCESSES)
        sampled = self._simulation.sampled_lanes(shared)
        return None if accesses is None else Evening(shared, accesses, sampled)


def _kept(recent: deque[tuple[_Units, T]], units: _Units, read: Callable[[], T]) -> T:
    for key, found in recent:
        if key == units:
            return found
    recent.append((units, read()))
    return recent[-1][1]


class RowPrices:
    def __init__(self, counted: Counted, device: Device, model: str) -> None:
        self._counted = counted
        self._units, nearest = match(device, counted.facts.units)
        self.simulated = bool(self._units)
        self.run = model_named(model).price_run(device, counted.facts)
        self._priced_units = self._units | {blend.event: blend for blend in self.run.blends}
        self.blocks = self.run.mean.blocks
        self.notes = list(self.run.notes)
        self._in_parts: Floats | None = None
        if not self.run.model.uses_events:
            # Their counts are shown all the same.
            self.notes += nearest

    @cached_property
    def own_rows(self) -> Ints:
        """The rows whose own events may price them differently from their block's mean."""
        return self._counted.shared if self.simulated and self.run.model.uses_events else no_ints()

    @property
    def extras(self) -> Prices:
        """What each of `own_rows` costs beyond the mean; may be negative."""
        return Prices(*self._extras[: len(Prices._fields)])

    def figure(self, name: str) -> tuple[Floats, Floats]:
        """One of `FIGURES`: for one execution of each block, and as in `extras`."""
        place = FIGURES.index(name)
        return self._means[place], self._extras[place]

    def in_parts(self, cells: Cells, name: str) -> tuple[Parts, Floats] | None:
        """One of `FIGURES`, for each of the rows that ran in spans, with its own events."""
        uses_events = self.simulated and self.run.model.uses_events
        if not uses_events or not (found := self._counted.parts(cells, self._priced_units)):
            return None
        parts, counters = found
        if self._in_parts is None:
            rows, full = parts.rows, parts.in_full[parts.rows.lane]
            typical = {counter: each[full] for counter, each in counters.items()}
            run = self.run.within(rows.block[full], rows.times[full], typical)
            self._in_parts = np.zeros((len(FIGURES), len(rows.block)))
            for some in _in_batches(np.arange(len(rows.block))):
                met = {counter: each[some] for counter, each in counters.items()}
                priced = run.rows(rows.block[some], rows.times[some], met)
                self._in_parts[:, some] = _figures(priced)
        return parts, self._in_parts[FIGURES.index(name)]

    @cached_property
    def _means(self) -> tuple[Floats, ...]:
        return _figures(self.run.mean)

    @cached_property
    def _extras(self) -> Floats:
        rows, extras = self._counted.rows, np.zeros((len(FIGURES), len(self.own_rows)))
        for places, priced in self._own(np.arange(len(self.own_rows)), None):
            chosen = self.own_rows[places]
            block, times = rows.block[chosen], rows.times[chosen]
            for extra, own, mean in zip(extras, _figures(priced), self._means, strict=True):
                extra[places] = own - mean[block] * times
        return extras

    @property
    def events(self) -> dict[str, Ints]:
        """By row, each event that the device has and the run simulated."""
        return self._counted.events(self._units)

    @property
    def sources(self) -> Sources | None:
        """None if the run knows only the block of an event."""
        return self._counted.sources(self._units)

    @cached_property
    def by_instruction(self) -> ByInstruction | None:
        return self.sources and self.sources.by_instruction()

    @property
    def event_errors(self) -> dict[str, float]:
        """The relative standard error of each total of `events`."""
        errors = {name: blend.standard_error for name, blend in self._units.items()}
        return {
            name: error and error / max(float(self.events[name].sum()), error)
            for name, error in errors.items()
        }

    def breakdowns(self, chosen: Flags, share: Floats | None) -> Iterator[tuple[Ints, Breakdown]]:
        """The chosen rows, some at a time and at least once, with the totals of each.

        `share` is that of each row's executions which ran on this core; None for all.
        """
        rows, usual = self._counted.rows, chosen if share is None else chosen & (share > 0)
        own, usual = np.flatnonzero(usual[self.own_rows]), usual.copy()
        usual[self.own_rows] = False
        for some in _in_batches(np.flatnonzero(usual)) or [no_ints()]:
            times = rows.times[some] if share is None else rows.times[some] * share[some]
            yield some, self.run.rows(rows.block[some], times, {})
        for places, priced in self._own(own, share):
            yield self.own_rows[places], priced

    def met(
        self, counts: Array, chosen: Flags | None, share: Floats | None
    ) -> tuple[Array, Columns]:
        """How often each block runs on this core, and what it meets: what `run.form_charges` takes.

        The chosen rows run each block `counts` times. With none chosen, a block has its mean.
        """
        rows, whole_run = self._counted.rows, self._counted.facts.counts
        if share is None:
            if chosen is None or not len(self.own_rows):
                return counts, self.run.met(counts)
        elif chosen is None:
            here, met = self.met(whole_run, share > 0, share)
            scale = ratios(counts, whole_run)
            return here * scale, {key: total * scale for key, total in met.items()}
        else:
            chosen = chosen & (share > 0)
            counts = sum_by(rows.block, rows.times * share * chosen, len(whole_run))
        found, shared = self.run.met(counts), rows.block[self.own_rows]
        for total in found.values():
            total[shared] = 0
        for places, priced in self._own(np.flatnonzero(chosen[self.own_rows]), share):
            for key, own in priced.met().items():
                np.add.at(found[key], shared[places], own)
        return counts, found

    def _own(self, places: Ints, share: Floats | None) -> Iterator[tuple[Ints, Breakdown]]:
        """For these places in `own_rows`."""
        rows = self._counted.rows
        for some in _in_batches(places):
            chosen, counters = (
                self.own_rows[some],
                self._counted.shared_counters(self._priced_units),
            )
            times: Array = rows.times[chosen]
            met = {name: each[some] for name, each in counters.items()}
            if share is not None:
                here = share[chosen]
                times, met = times * here, {name: each * here for name, each in met.items()}
            yield some, self.run.rows(rows.block[chosen], times, met)


def _figures(priced: Breakdown) -> tuple[Floats, ...]:
    return *priced.blocks, priced.memory_bytes


def _in_batches(rows: Ints) -> list[Ints]:
    return [rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE)]
