"""Makes the prices behind the SQL views, by the same functions that reports use."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from blockwatt.base.arrays import (
    Array,
    Floats,
    Ints,
    pair,
    run_starts,
    sum_by,
    sum_runs,
    unpair,
    weighed,
)
from blockwatt.base.isas import Isa
from blockwatt.costs.devices.device_file import from_run
from blockwatt.costs.models import categories
from blockwatt.costs.models.facts import Mix
from blockwatt.costs.models.prices import Prices
from blockwatt.costs.models.registry import model_named
from blockwatt.engine.pricing.checksum import pricing_checksum
from blockwatt.engine.pricing.counts import Counts
from blockwatt.engine.pricing.epochs import Cells, time_axis, untraced_instructions
from blockwatt.engine.pricing.rows import Counted, RowPrices
from blockwatt.engine.pricing.stacks import Stacks, sums
from blockwatt.engine.pricing.stored import stored_block_prices
from blockwatt.engine.store.read import calls, code
from blockwatt.engine.store.read import counts as read
from blockwatt.engine.store.read.simulation import Placed, Simulation
from blockwatt.engine.store.types import Columns, Pricing, Query, Readable
from blockwatt.engine.store.write.prices import Priced, Table

Rows = TypeVar("Rows", read.TimelineRows, calls.ContextCounts)

_ROWS_AT_ONCE = 245_760


class Pricer:
    """The store's `PriceMaker`."""

    def __init__(self, pricing: Pricing, isa: Isa) -> None:
        self.pricing = pricing
        self.isa: Isa = isa
        self._device = from_run(pricing.device_toml)
        self._device.require_isa(isa)
        self._model = model_named(pricing.model)

    def header(self) -> dict[str, Any]:
        device = {"device": self._device.name, "frequency_hz": self._device.frequency_hz}
        return self.pricing._asdict() | device | {"notes": []}

    def form_categories(self, forms: Sequence[str], first: int) -> Table:
        return [
            {"form_id": form_id, "category": self._device.category_of(forms[form_id])}
            for form_id in range(first, len(forms))
        ]

    def block_prices(
        self, forms: Sequence[str], ids: range, block_ids: Array, form_ids: Array
    ) -> Table:
        """Where a price depends on the whole run, these are guesses until `everything`."""
        mix = Mix(forms, len(ids), block_ids - ids.start, form_ids, np.ones(len(form_ids), np.int8))
        prices = self._model.price_blocks(self._device, mix)
        return {"block_id": np.arange(ids.start, ids.stop), **prices._asdict()}

    def first_times(self, run: Readable) -> dict[str, Table]:
        # Not in parts: rows have no place in their table until they are committed.
        cells = _cell_sums([run.read(read.timeline())], [_lengths(run), *stored_block_prices(run)])
        return self._over_time(run, cells, Counts(), None)

    def everything(self, run: Readable) -> Priced:
        """Nothing may be committed to `run` meanwhile, unless it is pinned."""
        status, forms, blocks = run.status(), run.read(code.forms()), run.read(code.blocks())
        size, instructions = len(blocks.pc), run.read(code.instructions())
        once = np.broadcast_to(np.int64(1), instructions.form_id.shape)
        mix = Mix(forms.name.tolist(), size, *instructions, once)
        counts, simulation = Counts(), Simulation(run)
        counts.add(*run.read(read.counts()))
        by_block = sum_by(counts.block, counts.count, size)
        placed = Placed(mix, blocks.pc, blocks.size_bytes, blocks.image_id)
        facts = simulation.run_facts(status, placed, by_block)
        counted = Counted(facts, counts.executions(), simulation)
        prices = RowPrices(counted, self._device, self.pricing.model)
        each = prices.blocks
        tables: dict[str, Table] = {
            "form_categories": self.form_categories(mix.forms, 0),
            "category_costs": _category_costs(prices, by_block),
            "block_prices": {"block_id": np.arange(size), **each._asdict()},
            "row_extras": _row_extras(prices, counts),
        }
        header = self.header() | {f"{name}_error": e for name, e in prices.event_errors.items()}
        header |= {"checksum": pricing_checksum(), "revision": status.revision}
        header |= {"notes": prices.notes}
        lanes = _lane_totals(prices, counts)
        # The model's arrays are the largest, so they go before the timeline and the contexts come.
        del prices, counted, facts, simulation
        lengths = blocks.instructions.astype(np.int64)
        cell_sums = _cell_sums(_in_parts(run, read.timeline_part), [lengths, *each])
        tables |= self._over_time(run, cell_sums, counts, lanes)
        tables["callee_costs"] = _callee_costs(run, lengths, each)
        return Priced(header, tables)

    def _over_time(
        self, run: Readable, cell_sums: list[Array], counts: Counts, lanes: Prices | None
    ) -> dict[str, Table]:
        keys, instructions, *at_means = cell_sums
        epochs, (number, tid) = run.read(read.epochs()), unpair(keys)
        cells = Cells(number, tid, counts, epochs)
        costs = Prices(*(map(cells.spread, at_means, lanes) if lanes else at_means))
        axis = time_axis(epochs, cells.by_epoch(costs.seconds), self._device)
        return {
            "cell_costs": {
                "epoch": number,
                "tid": tid,
                "instructions": instructions,
                **costs._asdict(),
            },
            "epoch_times": {
                "epoch": epochs.number,
                "window_id": epochs.window,
                "untraced_instructions": untraced_instructions(epochs),
                "idle_seconds": axis.idle_seconds,
                "duration_seconds": axis.idle_seconds + axis.busy_seconds,
                "elapsed_seconds": axis.knots[2::2].copy(),
            },
        }


def stored_callee_costs(run: Readable) -> Columns:
    """The one table that depends on the code's names, from the prices that the run holds."""
    return _callee_costs(run, _lengths(run), stored_block_prices(run))


def _lengths(run: Readable) -> Ints:
    return run.read(code.blocks()).instructions.astype(np.int64)


def _callee_costs(run: Readable, lengths: Ints, each: Prices) -> Columns:
    ids, function = np.unique(run.read(code.block_functions()), return_inverse=True)
    contexts = run.read(calls.contexts())
    home = function[contexts.entry_block]
    ran_in, ran, totals = _leaf_sums(run, function, home, np.array([lengths, *each], np.float64))
    stacks = Stacks(contexts.parent, home, ran_in, ran)
    own = sums(stacks.node_of_leaf, totals, len(stacks.forest))
    below = stacks.inclusive_by(stacks.forest.with_descendants(own), np.arange(len(ids)), len(ids))
    below -= sums(stacks.function, own, len(ids))
    instructions = np.rint(below[0]).astype(np.int64)
    some = instructions > 0
    costs = Prices(*(figures[some] for figures in below[1:]))
    return {"function_id": ids[some], "instructions": instructions[some], **costs._asdict()}


def _in_parts(run: Readable, part: Callable[[range], Query[Rows]]) -> Iterator[Rows]:
    """At least one. Whole, such a table would double a recorder's memory."""
    for start in itertools.count(0, _ROWS_AT_ONCE):
        yield (rows := run.read(part(range(start, start + _ROWS_AT_ONCE))))
        if len(rows.block) < _ROWS_AT_ONCE:
            return


def _cell_sums(timeline: Iterable[read.TimelineRows], figures: list[Array]) -> list[Array]:
    """The epoch and thread of each cell as a pair, and its total of each figure of blocks."""
    parts = []
    for epoch, tid, block, executions in timeline:
        starts = run_starts(keys := pair(epoch, tid))
        parts.append(
            [keys[starts], *(weighed(each, block, executions, starts) for each in figures)]
        )
    keys, *totals = map(np.concatenate, zip(*parts, strict=True))
    distinct, cell = np.unique(keys, return_inverse=True)
    return [distinct, *(sum_by(cell, each, len(distinct)) for each in totals)]


def _leaf_sums(run: Readable, function: Ints, home: Ints, figures: Floats) -> list[Array]:
    """The context, function and totals of what ran. `home` is each context's own function.

    Nearly all ran in that one, and is summed to a leaf for each context.
    """
    size, at_home = len(home), np.zeros((len(figures), len(home)))
    parts = [(np.arange(size), home, at_home)]
    for rows in _in_parts(run, calls.context_counts_part):
        leaf, block = rows.context.astype(np.intp), rows.block.astype(np.intp)
        away = np.flatnonzero(function.take(block) != home.take(leaf))
        leaf[away], executions = size + np.arange(len(away)), rows.executions.astype(np.float64)
        totals = sums(leaf, (each.take(block) * executions for each in figures), size + len(away))
        at_home += totals[:, :size]
        parts.append((rows.context[away], function[block[away]], totals[:, size:].copy()))
    return [np.concatenate(column, axis=-1) for column in zip(*parts, strict=True)]


def _lane_totals(prices: RowPrices, counts: Counts) -> Prices | None:
    """None if every row costs its block's mean."""
    if not len(prices.own_rows):
        return None
    pairs = zip(prices.blocks, prices.extras, strict=True)
    rows = (counts.totals(each, prices.own_rows, extra) for each, extra in pairs)
    return Prices(*(sum_runs(totals, counts.starts) for totals in rows))


def _row_extras(prices: RowPrices, counts: Counts) -> Columns:
    extra = np.zeros((len(Prices._fields), len(counts.count)))
    extra[:, prices.own_rows] = prices.extras
    figures: Columns = Prices(*extra)._asdict() | prices.events
    some = np.flatnonzero(np.any([column != 0 for column in figures.values()], axis=0))
    return {
        "window_id": counts.lane_window[counts.lane[some]],
        "tid": counts.lane_tid[counts.lane[some]],
        "block_id": counts.block[some],
        **{name: column[some] for name, column in figures.items()},
    }


def _category_costs(prices: RowPrices, counts: Ints) -> Table:
    mix, forms = prices.run.mix, prices.form_charges(counts, None)
    executed = sum_by(mix.form_index, counts[mix.block_index], len(mix.forms))
    found = [row for row in categories.categories(prices.run, executed, forms) if row.instructions]
    return [row._asdict() for row in (*found, *categories.penalty_rows(forms))]
