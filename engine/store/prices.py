"""The prices behind the SQL views."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockwatt.costs.device_file import from_toml
from blockwatt.costs.pricing import Mix, price_blocks, price_forms
from blockwatt.engine.events import Isa
from blockwatt.engine.store.database import (
    Connection,
    Statement,
    append_columns,
    append_rows,
    clear,
)
from blockwatt.engine.store.types import Pricing

PRICE_TABLES = ("pricing", "block_prices", "form_categories")


class Pricer:
    """Makes the rows of the price tables, whose names begin with `prefix`."""

    def __init__(self, pricing: Pricing, isa: Isa, prefix: str = "_raw.") -> None:
        self.pricing = pricing
        self.isa: Isa = isa
        self._device = from_toml(pricing.device_toml, "the run's device")
        self._device.require_isa(isa)
        price_forms(self._device, pricing.model, [])  # Refuses an unknown model.
        self._prefix = prefix

    def everything(self, connection: Connection) -> list[Statement]:
        """Replace the price tables with prices for all that the run holds."""
        names = connection.execute("SELECT name FROM _raw.forms ORDER BY form_id").fetchall()
        forms = [name for (name,) in names]
        ((block_count,),) = connection.execute("SELECT count(*) FROM _raw.blocks").fetchall()
        mix: Any = connection.execute("SELECT block_id, form_id FROM _raw.instructions")
        mix = mix.fetchnumpy()
        return [
            *(clear(table, self._prefix) for table in PRICE_TABLES),
            self.header(),
            self.forms(forms, 0),
            self.blocks(forms, range(block_count), mix["block_id"], mix["form_id"]),
        ]

    def header(self) -> Statement:
        row = {
            "device": self._device.name,
            "model": self.pricing.model,
            "frequency_hz": self._device.frequency_hz,
            "device_toml": self.pricing.device_toml,
            "default_cycles": self._device.cpi,
        }
        return append_rows("pricing", [row], self._prefix)

    def forms(self, forms: Sequence[str], first: int) -> Statement:
        rows = (
            {"form_id": form_id, "category": self._device.category_of(forms[form_id])}
            for form_id in range(first, len(forms))
        )
        return append_rows("form_categories", rows, self._prefix)

    def blocks(
        self, forms: Sequence[str], ids: range, block_ids: NDArray[Any], form_ids: NDArray[Any]
    ) -> Statement:
        """Price the blocks `ids`, given the block and form of each of their instructions."""
        mix = Mix(forms, len(ids), block_ids - ids.start, form_ids, np.ones(len(form_ids), np.int8))
        prices = price_blocks(self._device, self.pricing.model, mix)
        columns: dict[str, NDArray[Any]] = {
            "block_id": np.arange(ids.start, ids.stop),
            "cycles": prices.cycles,
            "joules": prices.joules,
        }
        return append_columns("block_prices", columns, self._prefix)
