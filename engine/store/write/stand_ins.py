"""Shows one reader other prices or names than the run holds, by tables that never reach it."""

from collections.abc import Mapping

import numpy as np

from blockwatt.engine.store.database import TEMPORARY, Statement, overlaid
from blockwatt.engine.store.queries import Reader
from blockwatt.engine.store.read.code import BlockSymbols, Symbols
from blockwatt.engine.store.views import create_views
from blockwatt.engine.store.write.prices import Priced, Table, replace


def show_tables(reader: Reader, tables: Mapping[str, Table]) -> None:
    reader.change(replace(tables, TEMPORARY))
    reader.overlay |= {table: TEMPORARY + table for table in tables}


def show_prices(reader: Reader, priced: Priced) -> None:
    show_tables(reader, {**priced.tables, "pricing": [priced.header]})


def show_names(reader: Reader, symbols: Symbols, named: BlockSymbols) -> None:
    """`named` has every block that has a symbol."""
    rows = {"symbol_id": np.arange(len(symbols.name)), **symbols._asdict()}
    rows["file_offset"] = rows.pop("start")
    show_tables(reader, {"symbols": rows})
    create = f"CREATE OR REPLACE TEMP TABLE {TEMPORARY}block_symbols AS FROM batch"
    blocks = overlaid(
        f"CREATE TEMP VIEW IF NOT EXISTS {TEMPORARY}blocks AS "
        "SELECT b.* EXCLUDE (symbol_id), n.symbol_id "
        f"FROM _raw.blocks b LEFT JOIN {TEMPORARY}block_symbols n USING (block_id)",
        reader.overlay,
    )
    reader.change([Statement(create, batch=named._asdict()), Statement(blocks)])
    reader.overlay["blocks"] = f"{TEMPORARY}blocks"


def show_views(reader: Reader) -> None:
    """Hide the file's views behind our own, over the tables that the reader is shown."""
    reader.change([Statement(overlaid(create_views("CREATE OR REPLACE TEMP"), reader.overlay))])
