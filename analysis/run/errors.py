"""How far the misses and cycles of a part of a run may be from those of an exact recording."""

from functools import cached_property

import numpy as np

from blockwatt.analysis.run.profile import Costs, MissCounts, Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Errors
from blockwatt.base import units
from blockwatt.base.arrays import Array, Floats, pair, ratios, sum_by, unpair
from blockwatt.base.events import EVENTS
from blockwatt.engine.pricing.errors import cycles_error
from blockwatt.engine.sampling import BY_SETS, UNSAMPLED, staleness
from blockwatt.engine.store.read.coverage import Seen
from blockwatt.engine.store.read.shapes import NONE

#: As many as one of the sampled sets stands for.
_SET_SHARE = 8


class Estimate:
    """Gives the errors of groups of lanes or cells, in a selection's images."""

    def __init__(self, profile: Profile, selection: Selection) -> None:
        self._profile, self._selection, self._facts = profile, selection, profile.facts
        errors = profile.miss_errors or {}
        #: Of the whole run, by the event's name.
        self._errors = {name: error for name, error in errors.items() if error is not None}

    @property
    def run_is_exact(self) -> bool:
        return not any(self._errors.values())

    @property
    def is_of_run(self) -> bool:
        """Whether the run is too old to say which of its parts were sampled."""
        return not self.run_is_exact and not len(self._facts.coverage.tid)

    @cached_property
    def _seen(self) -> Seen:
        """By row of the coverage."""
        seen, blocks = self._facts.coverage.seen, self._selection.blocks
        if blocks is None:
            return seen
        cells = self._facts.cells
        shares = ratios(cells.activity.totals(cells.lengths * blocks), cells.instructions)
        return seen.times(np.append(shares, 0)[self._cell])

    @cached_property
    def _cell(self) -> Array:
        return self._facts.cells.holding(self._facts.coverage.epoch, self._facts.coverage.tid)

    @cached_property
    def lanes(self) -> Seen:
        counts, coverage = self._facts.counts, self._facts.coverage
        keys = pair(counts.lane_window, counts.lane_tid)
        order, wanted = keys.argsort(), pair(coverage.window, coverage.tid)
        lane = np.append(order, NONE)[np.searchsorted(keys, wanted, sorter=order)]
        return self._seen.by(np.where(np.append(keys, NONE)[lane] == wanted, lane, NONE), len(keys))

    @cached_property
    def cells(self) -> Seen:
        return self._seen.by(self._cell, len(self._facts.cells.tid))

    @cached_property
    def cells_at_means(self) -> Floats:
        """By cell, the instructions that were not sampled, and yet have no events of their own."""
        coverage, cells = self._facts.coverage, self._facts.cells
        known = np.where(coverage.part == NONE, coverage.seen.sampled, coverage.instructions)
        left: Floats = sum_by(self._cell, -known, len(cells.tid) + 1)[:-1]
        left += cells.instructions
        schedule = self._profile.schedule
        if not schedule.spans_clusters:
            return left
        # Nor has a thread that moves between clusters.
        pieces = schedule.pieces.at(schedule.pieces.traced)
        _, cluster = np.unique([core.cluster for core in schedule.cores()], return_inverse=True)
        lane = np.append(cells.lane, len(cells.counts.starts))[cells.find(pieces.epoch, pieces.tid)]
        lanes, _ = unpair(np.unique(pair(lane, cluster[pieces.core])))
        return np.where(
            np.isin(cells.lane, lanes[1:][np.diff(lanes) == 0]), cells.instructions, left
        )

    def of_selection(self) -> Errors | None:
        """None if the run simulated nothing."""
        if not self._errors:
            return None
        if self.run_is_exact:
            return Errors(0.0, dict(self._profile.miss_errors or {}), is_sampled=False)
        selection = self._selection
        group = np.where(selection.lanes, 0, NONE)
        seen, costs = self.lanes.by(group, 1), self._profile.lane_totals(selection)
        misses = self._profile.lane_misses(selection)
        assert misses
        costs, misses = costs.by(group, 2).at(slice(1)), misses.by(group, 2).at(slice(1))
        errors = self._of_misses(seen, costs.instructions, misses, selection.scope.is_some_code)
        if self.is_of_run or (selection.lanes.all() and selection.blocks is None):
            errors = {name: np.asarray(misses[name] * self._errors[name], float) for name in errors}
        cycles = self._of_cycles(seen, costs, misses, errors)
        shares = {
            name: (error / np.maximum(misses[name], error).clip(1e-9)).item()
            for name, error in errors.items()
        }
        every = dict(self._profile.miss_errors or {}) | shares
        return Errors(cycles.item(), every, self.is_of_run or bool(seen.sampled.any()))

    def of_groups(
        self, seen: Seen, costs: Costs, misses: MissCounts, scattered: bool
    ) -> list[float | None]:
        """That of each one's cycles. One is `scattered` if other code may have run in its midst."""
        if not self._errors or self.is_of_run:
            return [None] * len(costs.cycles)
        if self.run_is_exact:
            return [0.0] * len(costs.cycles)
        errors = self._of_misses(seen, costs.instructions, misses, scattered)
        found: list[float | None] = self._of_cycles(seen, costs, misses, errors).tolist()
        return found

    def _of_misses(
        self, seen: Seen, instructions: Array, misses: MissCounts, scattered: bool
    ) -> dict[str, Floats]:
        """As counts."""
        run = self._facts.coverage.seen.by(np.zeros(len(self._facts.coverage.tid), int), 1)
        run_instructions = self._profile.lanes.instructions.sum(keepdims=True)
        weight, samples = ratios(seen.weighed, seen.sampled), seen.samples
        # It may have had more samples than are due to it, or fewer: by one, if it ran in one go.
        others = (1 - seen.sampled / max(run.sampled.item(), 1)).clip(0)
        luck = others / np.maximum(samples if scattered else samples**2, 1)
        errors = {}
        for name, count in misses.items():
            assert self._profile.row_misses
            total = self._profile.row_misses[name].sum(keepdims=True)
            of_run, run_stale = _split(name, total, run_instructions, run)
            spread = ratios(((total * self._errors[name]) ** 2 - run_stale**2).clip(0), of_run)
            sampled, stale = _split(name, count, instructions, seen)
            least = _SET_SHARE if name in BY_SETS else weight
            variance = sampled * np.maximum(spread, least) + stale**2
            if name not in BY_SETS:
                # With no sample, it has no events of its own to go by.
                usual = ratios(total, run_instructions) * seen.sampled / (1 + samples**2)
                variance += luck * (sampled + usual) ** 2
            errors[name] = np.sqrt(variance) * (name != UNSAMPLED)
        return errors

    def _of_cycles(
        self, seen: Seen, costs: Costs, misses: MissCounts, errors: dict[str, Floats]
    ) -> Floats:
        profile, warmed = self._profile, ratios(seen.warmed, costs.instructions)
        return cycles_error(profile.device, profile.model, costs.cycles, warmed, misses, errors)


def _split(event: str, count: Array, instructions: Array, seen: Seen) -> tuple[Floats, Floats]:
    """The events that were sampled, and the staleness of all."""
    sampled, warmed = (
        count * ratios(n, instructions).clip(0, 1) for n in (seen.sampled, seen.warmed)
    )
    weight = ratios(seen.weighed, seen.sampled)
    return sampled, staleness(event, sampled, warmed, seen.sampled, weight)


def errors(profile: Profile, selection: Selection) -> Errors | None:
    return Estimate(profile, selection).of_selection()


def note(profile: Profile, selection: Selection) -> list[str]:
    estimate, scope = Estimate(profile, selection), selection.scope
    found = estimate.of_selection()
    is_part = scope.is_some_code or scope.window is not None
    if found is None or (estimate.run_is_exact and not is_part):
        return []
    subject = "Caches and branches" + " of this selection" * (is_part and not estimate.is_of_run)
    shown = [
        f"{units.percent(error)} of {event.label}"
        for event in EVENTS
        if (error := found.misses[event.name])
    ]
    if not (shown or found.cycles):
        return [f"{subject} were simulated exactly."]
    shown[:0] = [f"{units.percent(found.cycles)} of cycles"] * bool(found.cycles)
    how = "sampled" if found.is_sampled else "simulated in full, after a replay of what came before"
    whose = "The whole run's" if estimate.is_of_run and is_part else "The"
    return [f"{subject} were {how}. {whose} standard error is {', '.join(shown)}."]
