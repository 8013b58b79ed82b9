"""When the units that are sampled in time see the run, and how much their samples differ."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from blockwatt.engine.cpu.stops import Detail
from blockwatt.engine.sampling import SAMPLE

_WARM_UP = 20_000
#: Skimmed before the warm-up, where nothing needs all the rest skimmed too.
_LEAD_IN = 1_000_000
#: How many stretches a sample stands for, from which sample on: a short run still has several.
_WEIGHTS = {0: 7, 32: 28, 160: 56, 352: 112, 900: 224}
#: A sample gives up on its core once another has run this many instructions: two of the longest
#: turns that a core takes.
_PATIENCE = 500_000
NEVER = 2**63


class _Phase(NamedTuple):
    instructions: int
    detail: Detail
    weight: int


class Samples:
    """Its phases go by the instructions that it is told of, so a command repeats its figures."""

    def __init__(self, totals: Callable[[], list[int]], skims_all: bool) -> None:
        """`totals` gives what each unit has counted in samples."""
        self._read_totals = totals
        self.skims_all = skims_all
        self._totals = totals()
        #: Of each total, from the differences between neighbouring samples.
        self.variances = [0.0] * len(self._totals)
        #: All that it was told of, and the sum of their weights.
        self.instructions = self.weighed = 0
        #: The guest's core that runs.
        self.cpu = 0
        #: By core, what it has run since the sample's own last did.
        self._since = Counter[int]()
        self._chance = random.Random(0)
        self.restart()

    def restart(self) -> None:
        """Samples come as often again as early in a run."""
        #: Of the present period.
        self.weight = _WEIGHTS[0]
        #: The core that the sample under way stays with, and what others have run during it.
        self._sampled_cpu: int | None = None
        self._elsewhere = self._left = 0
        self._sample: list[float] | None = None
        self._phases = self._schedule()
        self._phase = _Phase(0, Detail.SKIM, 0)

    def _schedule(self) -> Iterator[_Phase]:
        rest = 0
        for number in range(NEVER):
            weight = self.weight = _WEIGHTS.get(number, self.weight)
            # At a random place in its period, lest it fall in step with a loop of the guest's.
            before = self._chance.randrange((weight - 1) * SAMPLE + 1)
            gap, rest = rest + before - self._elsewhere, (weight - 1) * SAMPLE - before
            # On many cores a sample can outlast its period, and the next then stands for more.
            late, gap = divmod(gap, SAMPLE) if gap < 0 else (0, gap)
            between = max(gap - _WARM_UP, 0)
            yield _Phase(max(between - _LEAD_IN, 0), Detail.NONE, 0)
            yield _Phase(min(between, _LEAD_IN), Detail.SKIM, 0)
            # Only the core that has been warmed up gives a fair sample.
            self._sampled_cpu, self._elsewhere = self.cpu, 0
            yield _Phase(min(gap, _WARM_UP), Detail.FULL, 0)
            yield _Phase(SAMPLE, Detail.FULL, weight - late)
            self._sampled_cpu = None
            self._add_spread(weight - late)

    def _add_spread(self, weight: int) -> None:
        totals = self._read_totals()
        sample = [(new - old) / weight for new, old in zip(totals, self._totals, strict=True)]
        for index, (new, old) in enumerate(zip(sample, self._sample or sample, strict=True)):
            # A first sample has no neighbour, so its own size has to do.
            spread = (new - old) ** 2 / 2 if self._sample else new**2
            self.variances[index] += spread * weight * (weight - 1)
        self._totals, self._sample = totals, sample

    @property
    def is_under_way(self) -> bool:
        return self._sampled_cpu is not None

    @property
    def _is_elsewhere(self) -> bool:
        return self._sampled_cpu not in (None, self.cpu)

    @property
    def left(self) -> int:
        """Instructions until `go_on` has something to do."""
        return _PATIENCE - self._since[self.cpu] if self._is_elsewhere else self._left

    def ran(self, instructions: int) -> None:
        self.instructions += instructions
        self.weighed += instructions * self.weight
        if self._is_elsewhere:
            self._elsewhere += instructions
            self._since[self.cpu] += instructions
        else:
            self._left -= instructions
            self._since.clear()

    def go_on(self) -> tuple[Detail, int]:
        """Gives the detail that is due now, and what an event then counts for."""
        if self._is_elsewhere:
            if self.left > 0:
                return Detail.SKIM, 0
            self._sampled_cpu = self.cpu
        while self._left <= 0:
            self._phase = next(self._phases)
            self._left += self._phase.instructions
        _, detail, weight = self._phase
        return Detail.SKIM if detail == Detail.NONE and self.skims_all else detail, weight
