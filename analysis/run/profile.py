"""The facts of a run, priced for one device and model."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Cost, MissErrors, Misses
from blockwatt.analysis.run.stored_prices import StoredPrices
from blockwatt.base.arrays import Array, Flags, Floats, Ints, pair, sum_by, sum_runs, weighed
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.pricing import Charges, Met
from blockwatt.engine.pricing.rows import RowPrices


class Costs(NamedTuple):
    """The cost of each of some things: blocks, threads, forms."""

    instructions: Ints
    cycles: Floats
    seconds: Floats
    joules: Floats

    def at(self, which: Ints | Flags | slice) -> "Costs":
        return self._map(lambda column: column[which])

    def times(self, counts: Ints) -> "Costs":
        return self._map(lambda column: column * counts)

    def by(self, groups: Array, size: int) -> "Costs":
        return self._map(lambda column: sum_by(groups, column, size))

    def total(self) -> Cost:
        return Cost(*(column.sum().item() for column in self))

    def each(self) -> Iterator[Cost]:
        return map(Cost, *(column.tolist() for column in self))

    def _map(self, change: Callable[[Array], Array]) -> "Costs":
        columns: tuple[Array, ...] = self
        return Costs(*map(change, columns))


class MissCounts(NamedTuple):
    """The misses of each of some things. Without `has_l2`, those of L2 are zeros."""

    l1i: Ints
    l1d: Ints
    l2: Ints
    mispredictions: Ints
    has_l2: bool

    def at(self, which: Ints | Flags | slice) -> "MissCounts":
        return self._map(lambda column: column[which])

    def by(self, groups: Array, size: int) -> "MissCounts":
        return self._map(lambda column: sum_by(groups, column, size))

    def total(self) -> Misses:
        return next(self._map(lambda column: column.sum(keepdims=True)).each())

    def each(self) -> Iterator[Misses]:
        l2 = self.l2.tolist() if self.has_l2 else [None] * len(self.l2)
        return map(Misses, self.l1i.tolist(), self.l1d.tolist(), l2, self.mispredictions.tolist())

    def _map(self, change: Callable[[Array], Array]) -> "MissCounts":
        l1i, l1d, l2, mispredictions = map(change, self[:4])
        return MissCounts(l1i, l1d, l2, mispredictions, self.has_l2)


FREE = Cost(0, 0.0, 0.0, 0.0)


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def ratios(parts: Array, wholes: Array) -> Floats:
    """As `share`, for arrays."""
    found: Floats = np.divide(parts, wholes, out=np.zeros(len(parts)), where=wholes != 0)
    return found


class Profile:
    """Valid until the facts are next refreshed. A row is one of `facts.counts`."""

    def __init__(
        self, facts: Facts, device: Device, model: str, *, as_stored: bool = False
    ) -> None:
        """`as_stored` says that the run holds final prices for this device and model."""
        self.facts = facts
        self.device = device
        self.model = model
        self._as_stored = as_stored
        #: What whoever asked for these prices should know of the request.
        self.remarks: Sequence[str] = ()
        self._charged: tuple[Selection, Charges] | None = None

    @cached_property
    def prices(self) -> RowPrices:
        return RowPrices(self.facts.counted, self.device, self.model)

    @cached_property
    def _totals(self) -> RowPrices | StoredPrices:
        facts = self.facts
        if self._as_stored and self.model == "pipeline":
            return StoredPrices(facts.source, facts.counts, len(facts.code))
        return self.prices

    @cached_property
    def form_categories(self) -> list[str]:
        return [self.device.category_of(form) for form in self.facts.code.forms]

    @cached_property
    def blocks(self) -> Costs:
        """Of one execution, by block id: the mean over the run."""
        return Costs(self.facts.code.instructions, *self._totals.blocks)

    @cached_property
    def rows(self) -> Costs:
        """The total of each row, with its own misses."""
        counts = self.facts.counts
        cycles, joules = (each.take(counts.block) for each in self.blocks[1::2])
        for totals, extra in zip((cycles, joules), self._totals.extra, strict=True):
            totals *= counts.count
            totals[self._totals.own_rows] += extra
        return self._costs(self.facts.row_instructions, cycles, joules)

    @cached_property
    def lanes(self) -> Costs:
        starts = self.facts.counts.starts
        return Costs(*(sum_runs(column, starts) for column in self.rows))

    @cached_property
    def row_misses(self) -> MissCounts | None:
        """None if the run simulated no caches."""
        if self.miss_errors is None:
            return None
        l1i, l1d, l2, mispredictions = self._totals.misses
        return MissCounts(l1i, l1d, l2, mispredictions, self.miss_errors.l2 is not None)

    @cached_property
    def miss_errors(self) -> MissErrors | None:
        l1i, l1d, l2, mispredictions = self._totals.miss_errors
        return None if l1d is None else MissErrors(l1i or 0.0, l1d, l2, mispredictions or 0.0)

    @property
    def model_notes(self) -> list[str]:
        return self._totals.notes

    def lane_totals(self, selection: Selection) -> Costs:
        """Of every lane, in the selection's images."""
        if selection.blocks is None:
            return self.lanes
        counts = self.facts.counts
        rows = selection.blocks[counts.block]
        return self.rows.at(rows).by(counts.lane[rows], len(counts.starts))

    def lane_misses(self, selection: Selection) -> MissCounts | None:
        counts, misses = self.facts.counts, self.row_misses
        rows = slice(None) if selection.blocks is None else selection.blocks[counts.block]
        return misses and misses.at(rows).by(counts.lane[rows], len(counts.starts))

    def block_totals(self, selection: Selection) -> Costs:
        """By block id, with the selection's own misses."""
        if selection.lanes.all() or not len(self._totals.own_rows):
            return self.blocks.times(selection.block_counts)
        rows = selection.rows
        return self.rows.at(rows).by(self.facts.counts.block[rows], len(self.facts.code))

    def block_misses(self, selection: Selection) -> MissCounts | None:
        rows, misses = selection.rows, self.row_misses
        return misses and misses.at(rows).by(self.facts.counts.block[rows], len(self.facts.code))

    def instruction_totals(self, selection: Selection, which: slice = slice(None)) -> Costs:
        """As `code.instruction_block`, each with its misses and mispredictions."""
        counts = selection.block_counts
        return self._with_penalties(counts, which, self._met(selection))

    def instruction_means(self, which: slice) -> Costs:
        """As `instruction_totals`, of one execution: the mean over the run."""
        once = np.ones(len(self.facts.code), np.int64)
        return self._with_penalties(once, which, self.prices.run.met(once))

    def form_charges(self, selection: Selection) -> Charges:
        if self._charged is None or self._charged[0] is not selection:
            charges = self.prices.run.form_charges(selection.block_counts, self._met(selection))
            self._charged = selection, charges
        return self._charged[1]

    def form_totals(self, selection: Selection) -> Costs:
        """Without misses and mispredictions."""
        own = self.form_charges(selection)
        return self._costs(selection.form_counts, own.cycles, own.joules)

    def chosen_rows(self, selection: Selection) -> Flags:
        chosen = np.zeros(len(self.facts.counts.count), np.bool_)
        chosen[selection.rows] = True
        return chosen

    def _met(self, selection: Selection) -> Met:
        return self.prices.met(self.chosen_rows(selection), selection.block_counts)

    def _with_penalties(self, counts: Ints, which: slice, met: Met) -> Costs:
        each = self.prices.run.charges(counts, met, which)
        cycles, joules = each.cycles + each.penalty_cycles, each.joules + each.penalty_joules
        return self._costs(counts[self.facts.code.instruction_block[which]], cycles, joules)

    @cached_property
    def cells(self) -> tuple[Floats, Floats]:
        """Seconds and joules of each thread in each epoch."""
        cycles, joules = self._cell_sums(None)
        return cycles / self.device.frequency_hz, joules

    def cell_totals(self, selection: Selection) -> Costs:
        """Of every cell, in the selection's images."""
        activity, chosen = self.facts.activity, selection.blocks
        each = self.blocks.instructions if chosen is None else self.blocks.instructions * chosen
        instructions = weighed(each, activity.block, activity.count, activity.starts)
        return self._costs(instructions, *self._cell_sums(selection))

    def _cell_sums(self, selection: Selection | None) -> tuple[Floats, Floats]:
        """Misses are not kept by epoch, so a lane's are spread over its epochs."""
        activity = self.facts.activity
        chosen = selection.blocks if selection else None
        lanes = self.lane_totals(selection) if selection else self.lanes

        def sums(each: Floats, lane_totals: Floats) -> Floats:
            each = each if chosen is None else each * chosen
            cells = weighed(each, activity.block, activity.count, activity.starts)
            if len(self._totals.own_rows):
                lane = self._cell_lanes
                cells *= ratios(lane_totals, sum_by(lane, cells, len(lane_totals)))[lane]
            return cells

        return sums(self.blocks.cycles, lanes.cycles), sums(self.blocks.joules, lanes.joules)

    @cached_property
    def _cell_lanes(self) -> Ints:
        counts, activity, epochs = self.facts.counts, self.facts.activity, self.facts.epochs
        window = epochs.window[np.searchsorted(epochs.number, activity.cell_epoch)]
        lanes = pair(counts.lane_window, counts.lane_tid)
        order = np.argsort(lanes)
        return order[np.searchsorted(lanes, pair(window, activity.cell_tid), sorter=order)]

    def _costs(self, instructions: Ints, cycles: Floats, joules: Floats) -> Costs:
        return Costs(instructions, cycles, cycles / self.device.frequency_hz, joules)
