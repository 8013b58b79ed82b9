"""Makes the prices behind the SQL views, by the same functions that reports use."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Floats, Ints, ratios, sum_by
from blockwatt.base.isas import Isa
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.device_file import from_run
from blockwatt.costs.devices.power import covers
from blockwatt.costs.models import categories
from blockwatt.costs.models.facts import Mix, RunFacts
from blockwatt.costs.models.prices import Prices
from blockwatt.costs.models.registry import model_named
from blockwatt.engine.pricing.activity import Activity
from blockwatt.engine.pricing.board import BoardPrices
from blockwatt.engine.pricing.callees import function_costs
from blockwatt.engine.pricing.checksum import pricing_checksum
from blockwatt.engine.pricing.counts import Counts
from blockwatt.engine.pricing.data import data_table
from blockwatt.engine.pricing.energy import Energy
from blockwatt.engine.pricing.epochs import Cells
from blockwatt.engine.pricing.errors import cycles_error
from blockwatt.engine.pricing.replay.replay import Replay
from blockwatt.engine.pricing.replay.work import Work
from blockwatt.engine.pricing.rows import Counted
from blockwatt.engine.pricing.schedule import Schedule
from blockwatt.engine.pricing.stored import schedule_tables, stored_block_prices
from blockwatt.engine.pricing.untraced import untraced_prices
from blockwatt.engine.store.read import code
from blockwatt.engine.store.read import counts as read
from blockwatt.engine.store.read.prices import row_extras
from blockwatt.engine.store.read.run import recording
from blockwatt.engine.store.read.simulation import Placed, Simulation
from blockwatt.engine.store.read.stretches import stretches
from blockwatt.engine.store.types import Columns, Pricing, Readable
from blockwatt.engine.store.write.prices import Priced, Table


class Pricer:
    """The store's `PriceMaker`."""

    def __init__(self, pricing: Pricing, isa: Isa) -> None:
        self.pricing = pricing
        self.isa: Isa = isa
        self._device = from_run(pricing.device_toml)
        self._device.require_isa(isa)
        self._model = model_named(pricing.model)

    def header(self) -> dict[str, Any]:
        device = self._device
        clocks = {"frequency_hz": device.frequency_hz, "clocks": device.clocks}
        return self.pricing._asdict() | clocks | {"device": device.name, "notes": []}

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
        counts = Counts()
        counts.add(*run.read(read.counts()))
        work = _work(run, counts, _lengths(run))
        guessed = _Guessed(stored_block_prices(run), work, self._device, self.pricing.model)
        replay = Replay(work, self._device, run.read(recording()).cpus, lambda _: guessed)
        return self._over_time(replay.schedule, work.cells)

    def everything(self, run: Readable) -> Priced:
        """Nothing may be committed to `run` meanwhile, unless it is pinned."""
        status, forms, blocks = run.status(), run.read(code.forms()), run.read(code.blocks())
        counts, lengths = Counts(), blocks.instructions.astype(np.int64)
        counts.add(*run.read(read.counts()))
        # The timeline is largest while it is read, so that comes before the model's arrays do.
        work = _work(run, counts, lengths)
        size, instructions = len(blocks.pc), run.read(code.instructions())
        once = np.broadcast_to(np.int64(1), instructions.form_id.shape)
        mix = Mix(forms.name.tolist(), size, *instructions, once)
        by_block = sum_by(counts.block, counts.count, size)
        placed = Placed(mix, blocks.pc, blocks.size_bytes, blocks.image_id)
        simulation = Simulation(run)
        facts = simulation.run_facts(status, placed, by_block)
        counted = Counted(facts, counts.executions(), simulation)
        cpus = run.read(recording()).cpus
        prices = BoardPrices(counted, counts, lambda: work, self._device, cpus, self.pricing.model)
        each = prices.blocks
        tables: dict[str, Table] = {
            "form_categories": self.form_categories(mix.forms, 0),
            "category_costs": _category_costs(prices, facts, by_block),
            "block_prices": {"block_id": np.arange(size), **each._asdict()},
            "data_costs": data_table(prices, counted),
            "row_extras": _row_extras(prices, counts),
            **self._over_time(prices.schedule, work.cells),
        }
        header = self.header() | {f"{name}_error": e for name, e in prices.event_errors.items()}
        header |= {"checksum": pricing_checksum(), "revision": status.revision}
        header |= {"notes": prices.notes}
        if prices.event_errors:
            warmed = simulation.coverage.seen.warmed.sum() / max(by_block @ lengths, 1)
            header["sampling_error"] = self._cycles_error(prices, by_block, warmed)
        mixed = prices.schedule.spans_clusters
        rates = counts.rates(each, prices.own_rows, prices.extras) if mixed else None
        events = _each(prices.events, counts.block, by_block)
        # The model's arrays are the largest, so they go before the contexts come.
        del prices, counted, facts, simulation
        tables |= function_costs(run, lengths, each, rates, events)
        return Priced(header, tables)

    def _cycles_error(self, prices: BoardPrices, by_block: Ints, warmed: float) -> float:
        events = {name: each.sum(keepdims=True) for name, each in prices.events.items()}
        errors = {name: events[name] * error for name, error in prices.event_errors.items()}
        whole = np.array([prices.blocks.cycles @ by_block]), np.array([warmed])
        return cycles_error(self._device, self.pricing.model, *whole, events, errors).item()

    def _over_time(self, schedule: Schedule, cells: Cells) -> dict[str, Table]:
        costs = {"epoch": cells.activity.cell_epoch, "tid": cells.tid}
        costs |= {"instructions": cells.instructions, **cells.costs(schedule.pieces)._asdict()}
        spent = Energy(schedule, self._device, self.pricing.model).by_epoch()
        energy = {"epoch": cells.epochs.number, "idle_joules": spent.idle}
        energy |= {"untraced_joules": spent.untraced, "outer_joules": spent.outer}
        return {
            "cell_costs": costs,
            "epoch_energy": energy,
            "covers": [{"energy_covers": covers(self._device)}],
            **schedule_tables(schedule, cells.epochs),
        }


class _Guessed(NamedTuple):
    """Costs on any core, before a model has seen the run."""

    blocks: Prices
    work: Work
    device: Device
    model: str

    def by_cell(self, figure: str) -> Floats:
        each = self.blocks._asdict().get(figure, np.zeros(len(self.blocks.seconds)))
        return self.work.cells.activity.totals(each)

    @property
    def untraced(self) -> Prices:
        traced = Prices(*map(self.by_cell, Prices._fields))
        return untraced_prices(self.work, self.device, self.model, self.blocks, traced)


def _work(run: Readable, counts: Counts, lengths: Ints) -> Work:
    activity = Activity()
    activity.replace_last(run.read(read.timeline()))
    cells = Cells(activity, counts, run.read(read.epochs()), lengths)
    return Work(run.read(stretches()), cells)


def stored_function_costs(run: Readable) -> dict[str, Columns]:
    """The tables that depend on the code's names, from the stored prices of one cluster."""
    lengths, extras, counts = _lengths(run), run.read(row_extras()), Counts()
    counts.add(*run.read(read.counts()))
    events = _each(extras.events, extras.block, sum_by(counts.block, counts.count, len(lengths)))
    return function_costs(run, lengths, stored_block_prices(run), None, events)


def _each(events: Mapping[str, Array], block: Array, executions: Ints) -> dict[str, Floats]:
    """From rows of events, those of one execution of each block."""
    size = len(executions)
    return {name: ratios(np.bincount(block, n, size), executions) for name, n in events.items()}


def _lengths(run: Readable) -> Ints:
    return run.read(code.blocks()).instructions.astype(np.int64)


def _row_extras(prices: BoardPrices, counts: Counts) -> Columns:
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


def _category_costs(prices: BoardPrices, facts: RunFacts, counts: Ints) -> Table:
    mix, forms = facts.mix, prices.form_charges(counts, None)
    executed = sum_by(mix.form_index, counts[mix.block_index], len(mix.forms))
    found = [
        row for row in categories.categories(prices.lead.run, executed, forms) if row.instructions
    ]
    kernel = list(facts.kernel)
    found += categories.penalty_rows(forms)
    found += categories.kernel_rows(
        Prices(*(each[kernel] * counts[kernel] for each in prices.blocks))
    )
    return [row._asdict() for row in found]
