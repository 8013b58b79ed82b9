"""Turns prices into rows. `engine/pricing` works them out."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from blockwatt.base.arrays import Array
from blockwatt.base.isas import Isa
from blockwatt.engine.store.database import Statement, append_columns, append_rows, clear
from blockwatt.engine.store.types import Columns, Pricing, Readable

#: A table's rows: by column if there may be many, or else one by one.
Table: TypeAlias = "Columns | list[dict[str, Any]]"

#: The writer adds to these as code comes, by ids that count up from 0.
_GROWING = {"block_prices": "block_id", "form_categories": "form_id"}


class Priced(NamedTuple):
    #: The row of `pricing`, which says what the tables rest on, and so is stored after them.
    header: dict[str, Any]
    #: Those of `schema.PRICES`.
    tables: Mapping[str, Table]


class PriceMaker(Protocol):
    """Prices a run for one device and model."""

    pricing: Pricing
    isa: Isa

    def header(self) -> dict[str, Any]:
        """The row of `pricing` while the tables are not made for it."""

    def form_categories(self, forms: Sequence[str], first: int) -> Table: ...

    def block_prices(
        self, forms: Sequence[str], ids: range, block_ids: Array, form_ids: Array
    ) -> Table:
        """For the blocks `ids`, given the block and form of each of their instructions."""

    def first_times(self, run: Readable) -> Mapping[str, Table]:
        """The time axis alone, by the prices of blocks that `run` holds."""

    def everything(self, run: Readable) -> Priced: ...


def append(table: str, rows: Table, prefix: str = "_raw.") -> Statement:
    if isinstance(rows, list):
        return append_rows(table, rows, prefix)
    return append_columns(table, rows, prefix)


def replace(tables: Mapping[str, Table], prefix: str = "_raw.") -> list[Statement]:
    """In the file, forms and blocks that came since the pricing keep their rows."""
    changes = []
    for table, rows in tables.items():
        if prefix == "_raw." and (key := _GROWING.get(table)):
            priced = len(rows if isinstance(rows, list) else rows[key])
            later = f"FROM _raw.{table} WHERE {key} >= {priced}"
            changes.append(Statement(f"CREATE OR REPLACE TABLE _raw.{table} AS {later}"))
        else:
            changes.append(clear(table, prefix))
        changes.append(append(table, rows, prefix))
    return changes
