"""Sets up the caches and predictors, decides when they are sampled, and estimates the error."""

import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from blockwatt.base.events import EVENTS, EVENTS_BY_NAME
from blockwatt.costs.devices.geometry import Geometry, distinct_units
from blockwatt.engine import protocol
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
#: These are sampled by their sets, and the others in time.
_SECOND_LEVELS = frozenset(event.name for event in EVENTS if event.is_cache and event.fed_by)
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
        self._units = distinct_units(options.geometries)
        self.geometries = protocol.Units(self._units)
        for unit in self._units:
            _probe.add_unit(EVENTS_BY_NAME[unit.event].unit, unit.numbers, unit.fed_by)
        self._spread: _Spread | None = None
        self._set_share = 1
        self._exact_groups = self._groups()
        self._phases = self._schedule(options.cache == "exact", options.geometries)
        self._phase = next(self._phases)
        #: Traced instructions until `next_phase` is due.
        self.left = self._phase.instructions

    def _schedule(self, exact: bool, geometries: Sequence[Geometry]) -> Iterator[_Phase]:
        yield _Phase(_NEVER if exact else _EXACT_START, Detail.FULL, 1)
        second_levels = [not _SECOND_LEVELS.isdisjoint(one) for one in geometries]
        # A miss that goes straight to memory costs too much to start a sample with stale lines.
        self._set_share = _probe.sample_sets(not all(second_levels))
        self._exact_groups = self._groups()
        self._spread = _Spread(self._totals())
        skimmed = _NEVER if any(second_levels) else _LEAD_IN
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

    def _groups(self) -> list[Sequence[int]]:
        """By unit, its events in each group of sets."""
        totals = memoryview(_probe.unit_totals()).cast("Q")
        return [totals[n * _SET_GROUPS : (n + 1) * _SET_GROUPS] for n in range(len(self._units))]

    def _totals(self) -> list[int]:
        return list(map(sum, self._groups()))

    def take(self, window: int) -> protocol.Simulated:
        variances = list(self._spread.variances) if self._spread else [0.0] * len(self._units)
        for index, now in enumerate(self._groups()):
            if self._units[index].event in _SECOND_LEVELS:
                groups = [
                    new - old for new, old in zip(now, self._exact_groups[index], strict=True)
                ]
                mean, unseen = sum(groups) / _SET_GROUPS, 1 - 1 / self._set_share
                squares = sum((group - mean) ** 2 for group in groups)
                variances[index] = squares * _SET_GROUPS / (_SET_GROUPS - 1) * unseen
        edges, accesses, rows = map(_probe.take_rows, (Rows.EDGES, Rows.ACCESSES, Rows.EVENTS))
        errors = list(map(math.sqrt, variances))
        return protocol.Simulated(window, edges, accesses, rows, errors)
