"""Sets up the caches and predictors, decides when they are sampled, and estimates the error."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from typing import NamedTuple, get_args

from blockwatt.costs.devices.geometry import Hierarchy, Replacement
from blockwatt.engine import events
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
_SET_GROUPS = 8
_LEVELS = ("l1i", "l1d", "l2")
_NEVER = 2**63


class _Phase(NamedTuple):
    instructions: int
    detail: Detail
    weight: int


def distinct_caches(hierarchies: Iterable[Hierarchy]) -> list[events.CacheGeometry]:
    ids: dict[events.CacheGeometry, int] = {}
    for one in hierarchies:
        code = ids.setdefault(events.CacheGeometry("l1i", one.l1i, ()), len(ids))
        data = ids.setdefault(events.CacheGeometry("l1d", one.l1d, ()), len(ids))
        if one.l2:
            ids.setdefault(events.CacheGeometry("l2", one.l2, (code, data)), len(ids))
    return list(ids)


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
        self.geometries = events.Geometries(
            distinct_caches(options.hierarchies), list(dict.fromkeys(options.predictors))
        )
        for level, cache, fed_by in self.geometries.caches:
            _probe.add_cache(
                _LEVELS.index(level),
                cache.ways,
                cache.line_bytes.bit_length() - 1,
                cache.sets.bit_length() - 1,
                get_args(Replacement).index(cache.replacement),
                cache.write_back,
                sum(1 << geometry_id for geometry_id in fed_by),
            )
        for predictor in self.geometries.predictors:
            _probe.add_predictor(*astuple(predictor))
        self._spread: _Spread | None = None
        self._set_share = 1
        self._exact_groups = self._miss_groups()
        self._phases = self._schedule(options.cache == "exact", options.hierarchies)
        self._phase = next(self._phases)
        #: Traced instructions until `next_phase` is due.
        self.left = self._phase.instructions

    def _schedule(self, exact: bool, hierarchies: Sequence[Hierarchy]) -> Iterator[_Phase]:
        yield _Phase(_NEVER if exact else _EXACT_START, Detail.FULL, 1)
        second_levels = [one.l2 for one in hierarchies]
        # A miss that goes straight to memory costs too much to start a sample with stale lines.
        self._set_share = _probe.sample_sets(not all(second_levels))
        self._exact_groups = self._miss_groups()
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

    def _miss_groups(self) -> list[Sequence[int]]:
        totals = memoryview(_probe.event_totals()[0]).cast("Q")
        starts = range(0, len(self.geometries.caches) * _SET_GROUPS, _SET_GROUPS)
        return [totals[start : start + _SET_GROUPS] for start in starts]

    def _totals(self) -> list[int]:
        wrong = memoryview(_probe.event_totals()[1]).cast("Q")[: len(self.geometries.predictors)]
        return [*map(sum, self._miss_groups()), *wrong]

    def take(self, window: int) -> events.Simulated:
        caches = self.geometries.caches
        variances = list(self._spread.variances) if self._spread else [0.0] * len(self._totals())
        for index, now in enumerate(self._miss_groups()):
            if caches[index].level == "l2":
                groups = [
                    new - old for new, old in zip(now, self._exact_groups[index], strict=True)
                ]
                mean, unseen = sum(groups) / _SET_GROUPS, 1 - 1 / self._set_share
                squares = sum((group - mean) ** 2 for group in groups)
                variances[index] = squares * _SET_GROUPS / (_SET_GROUPS - 1) * unseen
        errors = [math.sqrt(variance) for variance in variances]
        tables = (Rows.EDGES, Rows.ACCESSES, Rows.MISSES, Rows.MISPREDICTIONS)
        edges, accesses, misses, wrong = map(_probe.take_rows, tables)
        return events.Simulated(
            window, edges, accesses, misses, wrong, errors[: len(caches)], errors[len(caches) :]
        )
