"""What each unit has counted in samples and after replays, and the error of its total."""

import math
import operator
from collections.abc import Sequence

from blockwatt.costs.devices.geometry import Unit
from blockwatt.engine.counting.samples import Samples
from blockwatt.engine.cpu import _probe
from blockwatt.engine.sampling import BY_SETS, UNSAMPLED, staleness

_SET_GROUPS = _probe.SET_GROUPS


class Totals:
    def __init__(self, units: Sequence[Unit]) -> None:
        self._events = events = [unit.event for unit in units]
        self._by_sets = [n for n, event in enumerate(events) if event in BY_SETS]
        self._in_time = [n for n, event in enumerate(events) if event not in {*BY_SETS, UNSAMPLED}]
        self._set_share = 1
        #: Whether a replay has stood in for some of the run.
        self.is_warmed = False
        #: By unit and group of sets: what was counted before any sampling, in sampling that has
        #: ended, and in all but sampling while that goes on.
        self._exact: Sequence[int] | None = None
        self._sampled = [0] * (len(units) * _SET_GROUPS)
        self._unsampled: list[int] | None = None

    def begin_sampling(self, set_share: int) -> None:
        self._set_share, groups = set_share, _groups()
        self._exact = self._exact or groups
        self._unsampled = _less(groups, self._sampled)

    def end_sampling(self) -> None:
        assert self._unsampled is not None
        self._sampled, self._unsampled = _less(_groups(), self._unsampled), None
        self.is_warmed = True

    def in_samples(self) -> list[int]:
        """Of the units that are sampled in time, which have one group."""
        places = [unit_id * _SET_GROUPS for unit_id in self._in_time]
        if self._unsampled is None:
            return [self._sampled[place] for place in places]
        groups = _groups()
        return [groups[place] - self._unsampled[place] for place in places]

    def errors(self, samples: Samples) -> list[float]:
        """By unit."""
        errors = [0.0] * len(self._events)
        if self._exact is None:
            return errors
        every = _groups()
        sampled = self._sampled if self._unsampled is None else _less(every, self._unsampled)
        for unit_id, variance in zip(self._in_time, samples.variances, strict=True):
            errors[unit_id] = math.sqrt(variance)
        factor = math.sqrt(_SET_GROUPS / (_SET_GROUPS - 1) * (1 - 1 / self._set_share))
        for unit_id in self._by_sets:
            groups = sampled[unit_id * _SET_GROUPS : (unit_id + 1) * _SET_GROUPS]
            errors[unit_id] = math.dist(groups, [sum(groups) / _SET_GROUPS] * _SET_GROUPS) * factor
        seen = samples.instructions, samples.weighed / max(samples.instructions, 1)
        sums = zip(*map(_by_unit, (every, self._exact, sampled)), strict=True)
        return [
            math.hypot(error, staleness(event, estimated, total - exact - estimated, *seen))
            for error, event, (total, exact, estimated) in zip(
                errors, self._events, sums, strict=True
            )
        ]


def _groups() -> Sequence[int]:
    """Each unit's events in each group of sets."""
    return memoryview(_probe.unit_totals()).cast("Q")


def _less(these: Sequence[int], those: Sequence[int]) -> list[int]:
    return list(map(operator.sub, these, those))


def _by_unit(groups: Sequence[int]) -> list[int]:
    return [sum(groups[at : at + _SET_GROUPS]) for at in range(0, len(groups), _SET_GROUPS)]
