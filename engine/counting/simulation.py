"""Sets up the caches and predictors, decides when they are sampled, and estimates the error."""

import math
import operator
import random
from collections import Counter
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
_WARM_UP, _SAMPLE = 20_000, 40_000
#: Skimmed before the warm-up, where no second level needs all the rest skimmed too.
_LEAD_IN = 1_000_000
#: How many stretches a sample stands for, from which sample on: a short run still has several.
_WEIGHTS = {0: 7, 32: 28, 160: 56, 352: 112, 900: 224}
#: A sample gives up on its core once another has run this many instructions: two of the longest
#: turns that a core takes.
_PATIENCE = 500_000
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
        #: The guest's core that runs, and the one that the sample under way stays with.
        self.cpu = 0
        self._sampled_cpu: int | None = None
        #: What other cores have run during that sample, and by core since its own last ran.
        self._elsewhere = 0
        self._since = Counter[int]()
        self._phases = self._schedule(options)
        self._phase = next(self._phases)
        self._left = self._phase.instructions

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
            gap, rest = rest + before - self._elsewhere, (weight - 1) * _SAMPLE - before
            # On many cores a sample can outlast its period, and the next then stands for more.
            late, gap = divmod(gap, _SAMPLE) if gap < 0 else (0, gap)
            between = max(gap - _WARM_UP, 0)
            yield _Phase(max(between - skimmed, 0), Detail.NONE, 0)
            yield _Phase(min(between, skimmed), Detail.SKIM, 0)
            # Only the core that has been warmed up gives a fair sample.
            self._sampled_cpu, self._elsewhere = self.cpu, 0
            yield _Phase(min(gap, _WARM_UP), Detail.FULL, 0)
            yield _Phase(_SAMPLE, Detail.FULL, weight - late)
            self._sampled_cpu = None
            self._spread.add(self._totals(), weight - late)

    @property
    def is_sampling(self) -> bool:
        return self._sampled_cpu is not None

    @property
    def _is_elsewhere(self) -> bool:
        return self._sampled_cpu not in (None, self.cpu)

    @property
    def left(self) -> int:
        """Traced instructions until `next_phase` is due."""
        return _PATIENCE - self._since[self.cpu] if self._is_elsewhere else self._left

    def ran(self, instructions: int) -> None:
        if self._is_elsewhere:
            self._elsewhere += instructions
            self._since[self.cpu] += instructions
        else:
            self._left -= instructions
            self._since.clear()

    def moved_to(self, cpu: int) -> None:
        """While it `is_sampling`, call `ran` before this and `set_tracing` after it."""
        self.cpu = cpu
        _probe.switch_core(cpu)

    def next_phase(self) -> None:
        if self._is_elsewhere:
            self._sampled_cpu = self.cpu
        while self._left <= 0:
            self._phase = next(self._phases)
            self._left += self._phase.instructions
        self.set_tracing(True)

    def set_tracing(self, tracing: bool) -> None:
        if not tracing:
            _probe.set_detail(Detail.NONE, 0)
        elif self._is_elsewhere:
            _probe.set_detail(Detail.SKIM, 0)
        else:
            _probe.set_detail(self._phase.detail, self._phase.weight)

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
