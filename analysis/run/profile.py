"""The facts of a run, priced for one device and model."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Cost, MissErrors, Misses
from blockwatt.base.arrays import (
    Array,
    Flags,
    Floats,
    Ints,
    ratios,
    rounded_together,
    sum_by,
    sum_runs,
)
from blockwatt.base.events import EVENTS
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.prices import Charges
from blockwatt.engine.pricing.checksum import has_current_prices
from blockwatt.engine.pricing.counts import Rates
from blockwatt.engine.pricing.energy import Energy
from blockwatt.engine.pricing.schedule import Schedule
from blockwatt.engine.pricing.stored import StoredPrices

if TYPE_CHECKING:
    from blockwatt.engine.pricing.board import BoardPrices


class Costs(NamedTuple):
    """The cost of each of some things: blocks, threads, forms."""

    instructions: Ints
    cycles: Floats
    seconds: Floats
    joules: Floats

    def at(self, which: Ints | Flags | slice) -> "Costs":
        return self._map(lambda column: column[which])

    def times(self, counts: Ints | Flags) -> "Costs":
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


class MissCounts(dict[str, Ints]):
    """By the name of each event that the run simulated, its count in each of some things."""

    def at(self, which: Ints | Flags | slice) -> "MissCounts":
        return self._map(lambda column: column[which])

    def by(self, groups: Array, size: int) -> "MissCounts":
        return self._map(lambda column: sum_by(groups, column, size))

    def total(self) -> Misses:
        return next(self._map(lambda column: column.sum(keepdims=True)).each())

    def each(self) -> Iterator[Misses]:
        rows = zip(*(column.tolist() for column in self.values()), strict=True)
        return (_UNKNOWN | dict(zip(self, row, strict=True)) for row in rows)

    def _map(self, change: Callable[[Array], Array]) -> "MissCounts":
        return MissCounts({name: change(column) for name, column in self.items()})


class Causes(dict[str, Floats]):
    """By cause, the cycles of each of some things. One that none of them has is left out."""

    def at(self, which: Ints | Flags | slice) -> "Causes":
        return Causes({name: column[which] for name, column in self.items()})

    def by(self, groups: Array, size: int) -> "Causes":
        return Causes({name: sum_by(groups, column, size) for name, column in self.items()})

    def each(self, count: int) -> list[dict[str, float]]:
        """Each thing's own causes, the greatest first."""
        rows = np.array(list(self.values())).reshape(len(self), count).T.tolist()
        pairs = (sorted(zip(self, row, strict=True), key=lambda p: -p[1]) for row in rows)
        return [{name: cycles for name, cycles in own if cycles} for own in pairs]


class Blame(NamedTuple):
    """Each entry is a part of one block's cost, and the instruction that is to blame for it.

    A block has its own instructions in order, and then any others of its function for which it
    waited. Those have no executions or misses there. So sums by `block` are the blocks' costs, and
    sums by `row` the instructions'.
    """

    block: Ints
    #: Of the code's instructions; -1 in the one entry of a block that has none.
    row: Ints
    costs: Costs
    causes: Causes
    misses: MissCounts | None


_UNKNOWN: dict[str, None] = dict.fromkeys(event.name for event in EVENTS)
FREE = Cost(0, 0.0, 0.0, 0.0)


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


class Profile:
    """Valid until the facts are next refreshed. A row is one of `facts.counts`."""

    def __init__(
        self, facts: Facts, device: Device, model: str, *, as_stored: bool = False
    ) -> None:
        """`as_stored` says that this device and model are those that the run holds."""
        self.facts = facts
        self.device = device
        self.model = model
        self._as_stored = as_stored
        #: What whoever asked for these prices should know of the request.
        self.remarks: Sequence[str] = ()
        self._charged: tuple[Selection, Charges] | None = None
        self._blamed: tuple[tuple[Selection, int], Blame] | None = None

    @cached_property
    def prices(self) -> "BoardPrices":
        # Not at the top: a report at the stored prices does without it.
        from blockwatt.engine.pricing.board import BoardPrices

        facts = self.facts
        choice = self.device, facts.run.cpus, self.model
        return BoardPrices(facts.counted, facts.counts, lambda: facts.work, *choice)

    @property
    def schedule(self) -> Schedule:
        return self._totals.schedule

    @cached_property
    def energy(self) -> Energy:
        return Energy(self.schedule, self.device, self.model)

    @cached_property
    def _totals(self) -> "BoardPrices | StoredPrices":
        facts = self.facts
        if self._as_stored and not facts.status.live and has_current_prices(facts.source):
            clusters = self.device.clusters(facts.run.cpus)
            return StoredPrices(facts.source, facts.counts, facts.epochs, clusters)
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
        counts, prices = self.facts.counts, self._totals
        pairs = zip(prices.blocks, prices.extras, strict=True)
        totals = (counts.totals(each, prices.own_rows, extra) for each, extra in pairs)
        return Costs(self.facts.row_instructions, *totals)

    @cached_property
    def rates(self) -> Rates | None:
        """None if one cluster ran everything: a block's mean then stands for every lane's."""
        prices = self._totals
        if len(self.device.clusters(self.facts.run.cpus)) > 1 and self.schedule.spans_clusters:
            return self.facts.counts.rates(prices.blocks, prices.own_rows, prices.extras)
        return None

    @cached_property
    def lanes(self) -> Costs:
        starts = self.facts.counts.starts
        return Costs(*(sum_runs(column, starts) for column in self.rows))

    @cached_property
    def row_misses(self) -> MissCounts | None:
        """None if the run simulated no caches."""
        return MissCounts(self._totals.events) or None

    @cached_property
    def miss_errors(self) -> MissErrors | None:
        errors = self._totals.event_errors
        return _UNKNOWN | errors if errors else None

    @property
    def model_notes(self) -> list[str]:
        return self._totals.notes

    def total(self, selection: Selection) -> Cost:
        return self.lane_totals(selection).at(selection.lanes).total()

    def total_misses(self, selection: Selection) -> Misses | None:
        by_lane = self.lane_misses(selection)
        return by_lane.at(selection.lanes).total() if by_lane else None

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
        if not len(self._totals.own_rows):
            return self.blocks.times(selection.block_counts)
        rows = selection.rows
        return self.rows.at(rows).by(self.facts.counts.block[rows], len(self.facts.code))

    def block_misses(self, selection: Selection) -> MissCounts | None:
        rows, misses = selection.rows, self.row_misses
        return misses and misses.at(rows).by(self.facts.counts.block[rows], len(self.facts.code))

    def blame(self, selection: Selection, wanted: Flags | None = None) -> Blame:
        """Of the blocks that ran, or only of the `wanted` ones, by block id."""
        counts, chosen = selection.block_counts, self.chosen_rows(selection)
        if wanted is not None:
            return self._blame(counts, chosen, wanted, self.block_misses(selection))
        # A symbol folder may have split a function since.
        key = selection, len(self.facts.code.symbols)
        if self._blamed is None or self._blamed[0] != key:
            self._blamed = key, self.blame(selection, counts > 0)
        return self._blamed[1]

    def mean_blame(self, wanted: Flags) -> Blame:
        """Of one execution of each, at its mean over the run; without misses."""
        return self._blame(np.ones(len(wanted), np.int64), None, wanted, None)

    def instruction_totals(self, selection: Selection) -> Costs:
        """As `code.instruction_block`: all that each is to blame for."""
        blame = self.blame(selection)
        real = blame.row >= 0
        return blame.costs.at(real).by(blame.row[real], len(self.facts.code.instruction_block))

    def form_charges(self, selection: Selection) -> Charges:
        if self._charged is None or self._charged[0] is not selection:
            charges = self.prices.form_charges(selection.block_counts, self.chosen_rows(selection))
            self._charged = selection, charges
        return self._charged[1]

    def form_totals(self, selection: Selection) -> Costs:
        """Without misses and mispredictions."""
        return Costs(selection.form_counts, *self.form_charges(selection).own)

    def chosen_rows(self, selection: Selection) -> Flags:
        chosen = np.zeros(len(self.facts.counts.count), np.bool_)
        chosen[selection.rows] = True
        return chosen

    def _blame(
        self, counts: Ints, chosen: Flags | None, wanted: Flags, misses: MissCounts | None
    ) -> Blame:
        from blockwatt.engine.pricing.blame import Blaming

        code = self.facts.code
        functions = np.where(code.symbol_id < 0, -1 - code.image_id, code.symbol_id)
        found = Blaming(self.prices, self.facts.counted, counts, chosen, wanted, functions)
        block, row, prices, causes = found.blamed
        executed = counts[block] * (np.append(code.instruction_block, -1)[row] == block)
        events = misses and MissCounts(found.events(misses))
        return Blame(block, row, Costs(executed, *prices), Causes(causes), events)

    @cached_property
    def cells(self) -> Costs:
        """Of each thread in each epoch."""
        cells = self.facts.cells
        return Costs(cells.instructions, *cells.costs(self.schedule.pieces))

    def cell_totals(self, selection: Selection) -> Costs:
        """Of every cell, in the selection's images."""
        if selection.blocks is None:
            return self.cells
        cells, totals = self.facts.cells, self.facts.activity.totals
        inside = self.blocks.times(selection.blocks)

        def part(whole: Array, some: Array, every: Array, of_lanes: Array) -> Floats:
            return cells.spread(whole * ratios(totals(some), totals(every)), of_lanes)

        columns = self.cells[1:], inside[1:], self.blocks[1:], self.lane_totals(selection)[1:]
        return Costs(totals(inside.instructions), *map(part, *columns))

    def piece_totals(self, selection: Selection) -> Costs:
        """Of every piece of the schedule, what lies in the selection."""
        facts, pieces, scope = self.facts, self.schedule.pieces, selection.scope
        chosen = pieces.traced.copy()
        if scope.window is not None:
            chosen &= facts.epochs.window[pieces.epoch] == scope.window
        if scope.pid is not None:
            chosen &= facts.pids_of(pieces.tid) == scope.pid
        costs = Costs(pieces.instructions, pieces.cycles, pieces.seconds, pieces.joules)
        if selection.blocks is None:
            return costs.times(chosen)
        cell = facts.cells.find(pieces.epoch, pieces.tid)
        parts = zip(costs.times(chosen), self.cell_totals(selection), self.cells, strict=True)
        count, *rest = (each * np.append(ratios(*both), 0)[cell] for each, *both in parts)
        return Costs(rounded_together(count), *rest)
