"""Sets up the caches and predictors, decides how much of the run they see, and says how much."""

import struct
from collections import defaultdict
from collections.abc import Hashable

from blockwatt.base.events import EVENTS_BY_NAME
from blockwatt.costs.devices.geometry import Unit
from blockwatt.engine import protocol
from blockwatt.engine.counting.claims import Claims
from blockwatt.engine.counting.plan import plan
from blockwatt.engine.counting.samples import NEVER, Samples
from blockwatt.engine.counting.totals import Totals
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.stops import Detail, Rows
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.sampling import BY_SETS

#: Spans have no events of their own once the run holds about this many bytes of them.
_MOST_PART_BYTES = 200_000_000
#: As `layouts.COVERAGE_ROW`.
_COVERAGE_ROW = struct.Struct("<2I4Q")


class Simulation:
    """Call `ran` before any change, and `plan` after it."""

    def __init__(self, options: GuestOptions) -> None:
        planned = plan(options.geometries, options.cpus)
        for unit in planned.singles:
            _probe.add_unit(EVENTS_BY_NAME[unit.event].unit, unit.numbers, unit.fed_by, (), ())
        for event, shapes, rungs, depths in planned.stacks:
            kind, numbers = EVENTS_BY_NAME[event].unit, Unit(event, shapes[0]).numbers
            _probe.add_unit(kind, numbers, (), sum(rungs, ()), tuple(depths))
        self.geometries = protocol.Units(planned.units)
        self._totals = Totals(planned.units)
        second_levels = [not BY_SETS.isdisjoint(one) for one in options.geometries]
        # A miss that goes straight to memory costs too much to start a sample with stale lines.
        self._skims_warm = not all(second_levels)
        self._samples = Samples(self._totals.in_samples, any(second_levels) or options.cpus > 1)
        self._claims = Claims()
        self._errors = [0.0] * len(planned.units)
        self._is_exact = options.cache == "exact"
        self._is_full, self._tracing, self._expects_openings = True, False, False
        self._outgrown = self._part_bytes = self.tid = 0
        self._told: tuple[Detail, int, bool] | None = None
        #: By epoch and thread, the counts of `layouts.COVERAGE_ROW`.
        self._coverage: defaultdict[tuple[int, int], list[int]] = defaultdict(lambda: [0] * 4)
        if options.spans:
            self.expect_openings()

    @property
    def cpu(self) -> int:
        return self._samples.cpu

    @property
    def is_sampling(self) -> bool:
        """Whether a change of core needs a `plan`."""
        return self._samples.is_under_way

    def moved_to(self, cpu: int) -> None:
        self._samples.cpu = cpu
        _probe.switch_core(cpu)

    def set_tracing(self, tracing: bool) -> None:
        self._tracing = tracing
        if not tracing:
            self._claims.release("window", None)
            self.expect_openings()
            if not self._is_full:
                self._go_sampled()
        else:
            self._claims.claim("window", None, asked=True)
            if not self._is_full:
                self._go_full()

    def claim(self, holder: Hashable, tid: int | None, asked: bool) -> bool:
        """Whether it will be simulated in full, and may have events of its own."""
        if asked:
            self.expect_openings()
        granted = self._is_exact or self._claims.claim(holder, tid, asked)
        return granted and self._part_bytes < _MOST_PART_BYTES

    def release(self, holder: Hashable, tid: int | None) -> None:
        self._claims.release(holder, tid)

    def expect_openings(self) -> None:
        """From now on, the trail has what it takes to warm up the predictors too."""
        if not self._expects_openings:
            self._expects_openings = self._samples.skims_all = True
            if not self._is_full:
                self._go_sampled()

    def ran(self, instructions: int, epoch: int) -> None:
        self._claims.ran(instructions)
        if self._tracing:
            row = self._coverage[epoch, self.tid]
            row[0] += instructions
            if self._is_full:
                row[1] += instructions * self._totals.is_warmed
            else:
                self._samples.ran(instructions)
                row[2] += instructions
                row[3] += instructions * self._samples.weight

    def plan(self) -> int:
        """Tells the probes what is due, and gives for how many instructions."""
        left = NEVER if self._is_exact else self._claims.due(self.tid, self._tracing)
        if self._outgrown < self._claims.outgrown:
            self._outgrown = self._claims.outgrown
            self._samples.restart()
        if bool(left) != self._is_full:
            self._go_full() if left else self._go_sampled()
        if self._is_full:
            detail, weight = Detail.FULL, int(self._tracing)
        elif self._tracing:
            detail, weight = self._samples.go_on()
            left = self._samples.left
        else:
            detail, weight, left = Detail.SKIM, 0, NEVER
        if detail == Detail.SKIM and self._expects_openings:
            detail = Detail.TRACK
        if self._told != (told := (detail, weight, self._tracing)):
            self._told = told
            _probe.set_detail(*told)
        return left

    def _go_full(self) -> None:
        self._totals.end_sampling()
        self._claims.replayed(_probe.replay_trail())
        self._is_full, self._told = True, None

    def _go_sampled(self) -> None:
        set_share = _probe.begin_trail(self._skims_warm and self._tracing, self._expects_openings)
        if self._is_full:
            self._totals.begin_sampling(set_share)
        self._is_full = False

    def take(self, window: int, part: int | None) -> protocol.Simulated:
        """`part` is as in the message."""
        edges, accesses, rows = map(_probe.take_rows, (Rows.EDGES, Rows.ACCESSES, Rows.EVENTS))
        if part is not None:
            self._part_bytes += len(rows)
        coverage = b"".join(
            _COVERAGE_ROW.pack(*cell, *counts)
            for cell, counts in self._coverage.items()
            if counts[0] and (part is not None or any(counts[1:]))
        )
        self._coverage.clear()
        return protocol.Simulated(window, edges, accesses, rows, self._errors, coverage, part)

    def new_errors(self) -> list[float] | None:
        """By unit, if they have changed."""
        before, self._errors = self._errors, self._totals.errors(self._samples)
        return None if before == self._errors else self._errors
