"""Sets up the caches and predictors, decides when they are sampled, and estimates the error."""

import math
import operator
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from blockwatt.base.events import EVENTS, EVENTS_BY_NAME
from blockwatt.costs.devices.geometry import Unit
from blockwatt.engine import protocol
from blockwatt.engine.counting.plan import plan
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.stops import Detail, Rows
from blockwatt.engine.options import GuestOptions

#: Traced instructions that a sampled run begins by simulating in full.
_EXACT_START = 10_000_000
_WARM_UP, _SAMPLE = 30_000, 70_000
#: Skimmed before the warm-up, where no second level needs all the rest skimmed too.
_LEAD_IN = 1_000_000
#: How many stretches a sample stands for, from which sample on: a short run still has several.
_WEIGHTS = {0: 4, 64: 16, 200: 32, 400: 64, 1000: 128}
_SET_GROUPS = _probe.SET_GROUPS
#: These are sampled by their sets. Coherence misses are all counted, and the rest sampled in time.
_OUTER = frozenset(event.name for event in EVENTS if event.is_cache and event.fed_by)
_UNSAMPLED = "coherence_misses"
_NEVER = 2**63


class _Phase(NamedTuple):
    instructions: int
    detail: Detail
    weight: int


class _Spread:
    """The variance of totals that are sums of samples, from the differences between neighbours."""

    def __init__(self, totals: list[int]) -> None:
        self.variances = [0.0] * len(totals)
        self._totals = totals
        self._sample: list[float] | None = None

    def add(self, totals: list[int], weight: int) -> None:
        sample = [(new - old) / weight for new, old in zip(totals, self._totals, strict=True)]
        for index, (new, old) in enumerate(zip(sample, self._sample or sample, strict=True)):
            # A first sample has no neighbour, so its own size has to do.
            spread = (new - old) ** 2 / 2 if self._sample else new**2
            self.variances[index] += spread * weight * (weight - 1)
        self._totals, self._sample = totals, sample


class Simulation:
    """Its phases go by traced instructions, so the same command gives the same figures."""

    def __init__(self, options: GuestOptions) -> None:
        planned = plan(options.geometries, options.cpus)
        for unit in planned.singles:
            _probe.add_unit(EVENTS_BY_NAME[unit.event].unit, unit.numbers, unit.fed_by, (), ())
        for event, shapes, rungs, depths in planned.stacks:
            kind, numbers = EVENTS_BY_NAME[event].unit, Unit(event, shapes[0]).numbers
            _probe.add_unit(kind, numbers, (), sum(rungs, ()), tuple(depths))
        self.geometries = protocol.Units(planned.units)
        events = [unit.event for unit in self.geometries.units]
        self._by_sets = [n for n, event in enumerate(events) if event in _OUTER]
        self._in_time = [n for n, event in enumerate(events) if event not in {*_OUTER, _UNSAMPLED}]
        self._spread: _Spread | None = None
        self._set_share = 1
        self._exact_groups = self._groups()
        self._phases = self._schedule(options)
        self._phase = next(self._phases)
        #: Traced instructions until `next_phase` is due.
        self.left = self._phase.instructions

    def _schedule(self, options: GuestOptions) -> Iterator[_Phase]:
        yield _Phase(_NEVER if options.cache == "exact" else _EXACT_START, Detail.FULL, 1)
        second_levels = [not _OUTER.isdisjoint(one) for one in options.geometries]
        # A miss that goes straight to memory costs too much to start a sample with stale lines.
        self._set_share = _probe.sample_sets(not all(second_levels))
        self._exact_groups = self._groups()
        self._spread = _Spread(self._totals())
        skimmed = _NEVER if any(second_levels) or options.cpus > 1 else _LEAD_IN
        chance, rest, weight = random.Random(0), 0, 0
        for number in range(_NEVER):
            weight = _WEIGHTS.get(number, weight)
            # At a random place in its period, lest it fall in step with a loop of the guest's.
            before = chance.randrange((weight - 1) * _SAMPLE + 1)
            gap, rest = rest + before, (weight - 1) * _SAMPLE - before
            between = max(gap - _WARM_UP, 0)
            yield _Phase(max(between - skimmed, 0), Detail.NONE, 0)
            yield _Phase(min(between, skimmed), Detail.SKIM, 0)
            yield _Phase(min(gap, _WARM_UP), Detail.FULL, 0)
            yield _Phase(_SAMPLE, Detail.FULL, weight)
            self._spread.add(self._totals(), weight)

    def next_phase(self) -> None:
        while self.left <= 0:
            self._phase = next(self._phases)
            self.left += self._phase.instructions
        self.set_tracing(True)

    def set_tracing(self, tracing: bool) -> None:
        _probe.set_detail(self._phase.detail if tracing else Detail.NONE, self._phase.weight)

    def _groups(self) -> Sequence[int]:
        """Each unit's events in each group of sets."""
        return memoryview(_probe.unit_totals()).cast("Q")

    def _totals(self) -> list[int]:
        """Of the units that are sampled in time, which have one group."""
        groups = self._groups()
        return [groups[unit_id * _SET_GROUPS] for unit_id in self._in_time]

    def _errors(self) -> list[float]:
        errors = [0.0] * len(self.geometries.units)
        if not self._spread:
            return errors
        for unit_id, variance in zip(self._in_time, self._spread.variances, strict=True):
            errors[unit_id] = math.sqrt(variance)
        sampled = list(map(operator.sub, self._groups(), self._exact_groups))
        factor = math.sqrt(_SET_GROUPS / (_SET_GROUPS - 1) * (1 - 1 / self._set_share))
        for unit_id in self._by_sets:
            groups = sampled[unit_id * _SET_GROUPS : (unit_id + 1) * _SET_GROUPS]
            errors[unit_id] = math.dist(groups, [sum(groups) / _SET_GROUPS] * _SET_GROUPS) * factor
        return errors

    def take(self, window: int) -> protocol.Simulated:
        edges, accesses, rows = map(_probe.take_rows, (Rows.EDGES, Rows.ACCESSES, Rows.EVENTS))
        return protocol.Simulated(window, edges, accesses, rows, self._errors())
