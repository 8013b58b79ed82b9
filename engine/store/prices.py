"""The prices behind the SQL views."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockwatt.base.isas import Isa
from blockwatt.costs.devices.device_file import from_toml
from blockwatt.costs.models import categories
from blockwatt.costs.models.facts import Mix
from blockwatt.costs.models.pricing import RunPrices, price_blocks, price_forms
from blockwatt.engine.pricing.rows import Counted, RowPrices
from blockwatt.engine.store.database import Statement, append_columns, append_rows, clear
from blockwatt.engine.store.read.simulation import Ask, Executions, Placed, Simulation, lane_starts
from blockwatt.engine.store.types import MISS_COLUMNS, Columns, Pricing
from blockwatt.engine.store.version import model_checksum
from blockwatt.engine.store.views import create_category_view
from blockwatt.engine.store.write.sums import summed

_FACTS = [
    "SELECT name FROM _raw.forms ORDER BY form_id",
    "SELECT pc, octet_length(code), image_id FROM _raw.blocks ORDER BY block_id",
    "SELECT block_id, form_id FROM _raw.instructions",
    "SELECT window_id, tid, block_id, count FROM _raw.counts",
]


class Priced(NamedTuple):
    pricer: "Pricer"
    tables: list[Statement]
    #: Says what the tables rest on, so it is stored after them.
    header: list[Statement]


class Pricer:
    """Makes the rows of the price tables, whose names begin with `prefix`."""

    def __init__(self, pricing: Pricing, isa: Isa, prefix: str = "_raw.") -> None:
        self.pricing = pricing
        self.isa: Isa = isa
        self._device = from_toml(pricing.device_toml, "the run's device")
        self._device.require_isa(isa)
        price_forms(self._device, pricing.model, [])  # Refuses an unknown model.
        self._prefix = prefix

    def everything(self, ask: Ask) -> Priced:
        """Price the run as it is now. Forms and blocks that come meanwhile keep their rows."""
        status, (forms, blocks, instructions, counts) = ask(_FACTS)
        names, size = forms["name"].tolist(), len(blocks["pc"])
        once = np.broadcast_to(np.int64(1), instructions["form_id"].shape)
        mix = Mix(names, size, instructions["block_id"], instructions["form_id"], once)
        rows, by_block = _executions(counts), np.zeros(size, np.int64)
        np.add.at(by_block, rows.block, rows.times)
        simulation = Simulation(ask)
        facts = simulation.run_facts(status, Placed(mix, *blocks.values()), by_block)
        prices = RowPrices(Counted(facts, rows, simulation), self._device, self.pricing.model)
        tables = [
            self._keep_from("form_categories", "form_id", len(names)),
            self.forms(names, 0),
            self._keep_from("block_prices", "block_id", size),
            self._block_rows(range(size), prices.blocks.cycles, prices.blocks.joules),
            clear("row_extras", self._prefix),
            append_columns("row_extras", _extras(prices, rows), self._prefix),
            self._category_view(prices.run, by_block),
        ]
        return Priced(self, tables, self.header(prices, final=not status.live))

    def header(self, prices: RowPrices | None = None, *, final: bool = False) -> list[Statement]:
        errors = prices.miss_errors if prices else [None] * len(MISS_COLUMNS)
        row = {
            "device": self._device.name,
            "model": self.pricing.model,
            "frequency_hz": self._device.frequency_hz,
            "device_toml": self.pricing.device_toml,
            "default_cycles": self._device.cpi,
            "final_by": model_checksum() if final else None,
            "notes": prices.notes if prices else [],
            **{f"{name}_error": error for name, error in zip(MISS_COLUMNS, errors, strict=True)},
        }
        return [clear("pricing", self._prefix), append_rows("pricing", [row], self._prefix)]

    def forms(self, forms: Sequence[str], first: int) -> Statement:
        rows = (
            {"form_id": form_id, "category": self._device.category_of(forms[form_id])}
            for form_id in range(first, len(forms))
        )
        return append_rows("form_categories", rows, self._prefix)

    def blocks(
        self, forms: Sequence[str], ids: range, block_ids: NDArray[Any], form_ids: NDArray[Any]
    ) -> Statement:
        """Price the blocks `ids`, given the block and form of each of their instructions.

        Under the pipeline model these are guesses, until `everything` replaces them.
        """
        mix = Mix(forms, len(ids), block_ids - ids.start, form_ids, np.ones(len(form_ids), np.int8))
        prices = price_blocks(self._device, self.pricing.model, mix)
        return self._block_rows(ids, prices.cycles, prices.joules)

    def _category_view(self, prices: RunPrices, counts: NDArray[Any]) -> Statement:
        mix = prices.mix
        executed = np.zeros(len(mix.forms), np.int64)
        np.add.at(executed, mix.form_index, counts[mix.block_index])
        forms = prices.form_charges(counts, prices.met(counts))
        found = categories.categories(prices, executed, forms)
        found = [*(row for row in found if row.instructions), *categories.penalties(prices, forms)]
        priced_by = {"device": self._device.name, "model": self.pricing.model}
        create = "CREATE OR REPLACE" + " TEMP" * (self._prefix != "_raw.")
        return Statement(create_category_view(create, [row._asdict() | priced_by for row in found]))

    def _block_rows(self, ids: range, cycles: NDArray[Any], joules: NDArray[Any]) -> Statement:
        block_ids = np.arange(ids.start, ids.stop)
        columns: Columns = {"block_id": block_ids, "cycles": cycles, "joules": joules}
        return append_columns("block_prices", columns, self._prefix)

    def _keep_from(self, table: str, key: str, first: int) -> Statement:
        if self._prefix != "_raw.":
            return clear(table, self._prefix)
        return Statement(
            f"CREATE OR REPLACE TABLE _raw.{table} AS FROM _raw.{table} WHERE {key} >= {first}"
        )


def _executions(counts: Columns) -> Executions:
    window, tid, block, times = summed(counts, ["window_id", "tid", "block_id"]).values()
    starts = lane_starts(window, tid)
    lane = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(block)))
    return Executions(lane, block.astype(np.int64), times, window[starts], tid[starts])


def _extras(prices: RowPrices, rows: Executions) -> Columns:
    cycles, joules = np.zeros((2, len(rows.block)))
    cycles[prices.own_rows], joules[prices.own_rows] = prices.extra
    figures = dict(zip(MISS_COLUMNS, prices.misses, strict=True), cycles=cycles, joules=joules)
    some = np.flatnonzero(np.any([column != 0 for column in figures.values()], axis=0))
    return {
        "window_id": rows.lane_window[rows.lane[some]],
        "tid": rows.lane_tid[rows.lane[some]],
        "block_id": rows.block[some],
        **{name: column[some] for name, column in figures.items()},
    }
