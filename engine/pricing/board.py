"""A run's prices on a board: each row costs what it does on the cores on which it ran.

The SQL views and the reports both get theirs from here.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np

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
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.prices import Breakdown, Charges, Prices, sum_of
from blockwatt.engine.pricing.counts import Counts
from blockwatt.engine.pricing.replay.replay import Replay, kinds_of
from blockwatt.engine.pricing.replay.work import Work
from blockwatt.engine.pricing.rows import Counted, RowPrices
from blockwatt.engine.pricing.schedule import Schedule
from blockwatt.engine.pricing.untraced import untraced_prices


class _OnCore:
    """The whole run on one kind of core."""

    def __init__(
        self,
        prices: RowPrices,
        counts: Counts,
        work: Callable[[], Work],
        at_means: Flags,
        *,
        by_row: bool,
    ) -> None:
        """In the lanes that are `at_means`, spans do without their own events."""
        self._at_means = at_means
        self.prices, self._counts, self._work, self._by_row = prices, counts, work, by_row
        self._cells: dict[str, Floats] = {}

    def rows(self, figure: str) -> Floats:
        each, extra = self.prices.figure(figure)
        return self._counts.totals(each, self.prices.own_rows, extra)

    def by_cell(self, figure: str) -> Floats:
        if figure == "seconds":
            return self.prices.run.device.seconds(self.by_cell("cycles"))
        if figure not in self._cells:
            cells = self._work().cells
            if self._by_row and len(self.prices.own_rows):
                found = cells.of_rows(self.rows(figure))
            else:
                found = cells.activity.totals(self.prices.figure(figure)[0])
                if len(self.prices.own_rows):
                    found = cells.spread(found, sum_runs(self.rows(figure), self._counts.starts))
            if in_parts := self.prices.in_parts(cells, figure):
                parts, own = in_parts
                found = np.where(self._at_means[cells.lane], found, parts.spread(found, own))
            self._cells[figure] = found
        return self._cells[figure]

    @cached_property
    def untraced(self) -> Prices:
        run, traced = self.prices.run, Prices(*map(self.by_cell, Prices._fields))
        return untraced_prices(self._work(), run.device, run.model.name, run.mean.blocks, traced)


class BoardPrices:
    """A core's prices are worked out once something is placed on it."""

    def __init__(
        self,
        counted: Counted,
        counts: Counts,
        work: Callable[[], Work],
        device: Device,
        cpus: int,
        model: str,
    ) -> None:
        """`cpus` is how many the guest was told of."""
        self._counted, self._counts, self._work = counted, counts, work
        self._device, self._cpus, self._model = device, cpus, model
        self._kinds = kinds_of(device.clusters(cpus))
        self._row_prices: dict[int, RowPrices] = {}
        self._priced: dict[int, _OnCore] = {}
        self._at_means = np.zeros(len(counts.starts), np.bool_)

    @property
    def schedule(self) -> Schedule:
        return self._replay.schedule

    @property
    def lead(self) -> RowPrices:
        """Those of the fastest core that ran anything."""
        return self._used[0][0].prices

    @cached_property
    def notes(self) -> list[str]:
        found = (note for core, _ in self._used for note in core.prices.notes)
        return [*dict.fromkeys(found), *self._replay.notes()]

    @cached_property
    def blocks(self) -> Prices:
        """For one execution: the mean over the run."""
        if not self._is_mixed:
            return self.lead.blocks
        whole = self._counted.facts.counts
        means = (ratios(self._by_block(rows), whole) for rows in self._rows)
        return Prices(*map(np.where, [whole > 0] * 3, means, self.lead.blocks))

    @property
    def own_rows(self) -> Ints:
        """The rows that may cost something else than their block's mean."""
        return self._counted.shared if self._is_mixed else self.lead.own_rows

    @cached_property
    def extras(self) -> Prices:
        """What each of `own_rows` costs beyond the mean; may be negative."""
        if not self._is_mixed:
            return self.lead.extras
        own, counts = self.own_rows, self._counts
        block, times = counts.block[own], counts.count[own]
        pairs = zip(self._rows, self.blocks, strict=True)
        return Prices(*(rows[own] - each[block] * times for rows, each in pairs))

    @cached_property
    def events(self) -> dict[str, Ints]:
        """By row, each event that a core has and the run simulated."""
        if not self._is_mixed:
            return self.lead.events
        sums: dict[str, Array] = {}
        for core, share in self._used:
            for name, count in core.prices.events.items():
                sums[name] = sums.get(name, 0.0) + (count if share is None else count * share)
        return {name: rounded_together(each) for name, each in sums.items()}

    @property
    def event_errors(self) -> dict[str, float]:
        """The relative standard error of each total of `events`: the largest of any core's."""
        each = [core.prices.event_errors for core, _ in self._used]
        names = dict.fromkeys(name for errors in each for name in errors)
        return {name: max(errors.get(name, 0.0) for errors in each) for name in names}

    def breakdowns(self, chosen: Flags) -> Iterator[tuple[Ints, Breakdown]]:
        """The chosen rows, some at a time and at least once, with their totals on one core."""
        for core, share in self._used:
            yield from core.prices.breakdowns(chosen, share)

    @property
    def cores(self) -> list[tuple[RowPrices, Floats | None]]:
        """Each with its share of each row's executions, or None if it ran them all."""
        return [(core.prices, share) for core, share in self._used]

    def form_charges(self, counts: Ints, chosen: Flags | None) -> Charges:
        """By form, of the chosen rows, which run each block `counts` times.

        With none chosen, each block costs its mean over the run.
        """
        if np.array_equal(counts, self._counted.facts.counts):
            # Edits wait for this, and the means are far quicker than each row's own.
            chosen = None
        return _added(p.run.form_charges(*p.met(counts, chosen, share)) for p, share in self.cores)

    def part(self, name: str) -> Prices:
        """Of `blocks`, what one part of the cycles comes to; nothing if the model has none such."""
        whole, sums = self._counted.facts.counts, np.zeros((3, len(self._counted.facts.counts)))
        for core, share in self._used:
            if name in (mean := core.prices.run.mean).cycle_parts:
                here = whole if share is None else self._by_block(self._counts.count * share)
                sums += np.array(mean.part(name)) * ratios(here, whole)
        return Prices(*sums)

    @cached_property
    def _replay(self) -> Replay:
        """A row's events are shared among kinds of core by its executions, and a span's own would
        not add up to that. So a lane that moves between kinds is replayed again without them."""
        while True:
            replay = Replay(self._work(), self._device, self._cpus, self._on)
            moving = self._moving_with_spans(replay)
            if not (moving & ~self._at_means).any():
                return replay
            # A third replay is the last.
            self._at_means, self._priced = moving | self._at_means.any(), {}

    def _moving_with_spans(self, replay: Replay) -> Flags:
        cells, size = self._work().cells, len(self._at_means)
        shares = replay.cell_shares() if len(self._kinds) > 1 else {}
        if len(shares) < 2 or not (found := self._on(min(shares)).prices.in_parts(cells, "cycles")):
            return np.zeros(size, np.bool_)
        kinds = np.sum([sum_by(cells.lane, share, size) > 0 for share in shares.values()], axis=0)
        moving: Flags = (kinds > 1) & found[0].lanes
        return moving

    def _on(self, kind: int) -> _OnCore:
        if kind not in self._row_prices:
            self._row_prices[kind] = RowPrices(self._counted, self._kinds[kind], self._model)
        if kind not in self._priced:
            given = self._row_prices[kind], self._counts, self._work, self._at_means
            self._priced[kind] = _OnCore(*given, by_row=len(self._kinds) > 1)
        return self._priced[kind]

    @cached_property
    def _used(self) -> list[tuple[_OnCore, Floats | None]]:
        shares = self._replay.cell_shares() if len(self._kinds) > 1 else {}
        if len(shares) < 2:
            return [(self._on(next(iter(shares), 0)), None)]
        cells = self._work().cells
        return [(self._on(kind), cells.row_shares(share)) for kind, share in shares.items()]

    @property
    def _is_mixed(self) -> bool:
        return len(self._used) > 1

    @cached_property
    def _rows(self) -> Prices:
        used = [(core, share) for core, share in self._used if share is not None]
        return Prices(
            *(sum_of(core.rows(name) * share for core, share in used) for name in Prices._fields)
        )

    def _by_block(self, by_row: Floats) -> Floats:
        return sum_by(self._counts.block, by_row, len(self._counted.facts.counts))


def _added(charges: Iterable[Charges]) -> Charges:
    def add(one: Prices, other: Prices) -> Prices:
        return Prices(*map(np.add, one, other))

    first, *rest = charges
    own, penalties = first.own, dict(first.penalties)
    for more in rest:
        own = add(own, more.own)
        for part, prices in more.penalties.items():
            penalties[part] = add(penalties[part], prices) if part in penalties else prices
    return Charges(own, penalties)
