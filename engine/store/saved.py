"""A saved run, opened read-only so that many can read it at once."""

import dataclasses
import os
import shutil
import tempfile
import weakref
from pathlib import Path

import duckdb

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.store import database, vetting
from blockwatt.engine.store.database import IN_MEMORY, Statement
from blockwatt.engine.store.migrations import migrate
from blockwatt.engine.store.queries import Reader, explained
from blockwatt.engine.store.types import Columns, Pricing, Rows, RunStatus
from blockwatt.engine.store.version import model_checksum
from blockwatt.engine.store.views import create_views, names_a_view

_MOST_THREADS = 4
_MEMORY_LIMIT = "1GB"
_RAW = f"{database.CATALOG}._raw."


class SavedRun:
    def __init__(self, path: Path, shown_as: str) -> None:
        vetting.check_header(path, shown_as)
        # DuckDB would let all read what a query spills. The run's folder may be someone else's.
        spill = tempfile.mkdtemp(prefix="blockwatt-sql-")
        self._remove_spill = weakref.finalize(self, shutil.rmtree, spill, ignore_errors=True)
        self._connection = _attach(path, shown_as, spill)
        try:
            version = vetting.check_contents(self._connection, shown_as)
            with explained():
                overlay = migrate(self._connection, version)
        except BlockwattError:
            self._connection.close()
            raise
        self._reader = Reader(self._connection, overlay)
        self._own_pricing: Pricing | None = None
        self._pricing_changes = 0
        self._names: tuple[Columns, Columns] | None = None
        self._views_are_stale = True
        #: Whether a query has named the one view that the stored prices cannot give.
        self._needs_model = False

    def status(self) -> RunStatus:
        return self.snapshot([])[0]

    def snapshot(self, queries: list[str]) -> tuple[RunStatus, list[Columns]]:
        if self._views_are_stale and any(map(names_a_view, queries)):
            self._define_views()
        status, results = self._reader.snapshot(queries)
        revision = status.pricing_revision + self._pricing_changes
        # A recorder that was killed could not say so.
        state = "cut_short" if status.live else status.state
        return dataclasses.replace(status, state=state, pricing_revision=revision), results

    def rows(self, query: str, limit: int | None) -> Rows:
        if "categories" in query.lower() and not self._needs_model:
            self._needs_model = self._views_are_stale = True
        if self._views_are_stale:
            self._define_views()
        if query.lower().replace(";", " ").split() == ["show", "tables"]:
            # It would list the file's views as well as ours.
            query = "SELECT DISTINCT name FROM (SHOW TABLES) ORDER BY name"
        return self._reader.rows(query, limit)

    def pricing(self) -> Pricing:
        if self._own_pricing:
            return self._own_pricing
        stored = self._reader.rows("SELECT device_toml, model FROM _raw.pricing", None)
        return Pricing(*next(stored.rows))

    def set_pricing(self, pricing: Pricing) -> None:
        self._own_pricing = pricing
        self._pricing_changes += 1
        self._views_are_stale = True

    def set_names(self, symbols: Columns, blocks: Columns) -> None:
        self._names = symbols, blocks
        self._views_are_stale = True

    def interrupt(self) -> None:
        self._reader.interrupt()

    def close(self) -> None:
        self._reader.close()
        self._connection.close()
        self._remove_spill()

    def _define_views(self) -> None:
        """Hide the file's views behind our own, over prices and names that may be in memory."""
        from blockwatt.engine.store.prices import Pricer

        run = self.snapshot(["SELECT isa, final_by FROM _raw.run, _raw.pricing"])[1][0]
        changes, prices, names = [], _RAW, _RAW
        if self._own_pricing or self._needs_model or run["final_by"].tolist() != [model_checksum()]:
            prices = IN_MEMORY
            priced = Pricer(self.pricing(), run["isa"][0], prices).everything(self.snapshot)
            changes += [*priced.tables, *priced.header]
        if self._names:
            names = IN_MEMORY
            changes += _naming(*self._names)
        changes.append(Statement(create_views("CREATE OR REPLACE TEMP", _RAW, prices, names)))
        with explained():
            self._reader.end_transaction()
            database.execute(self._reader.cursor, changes)
        self._views_are_stale = False


def _naming(symbols: Columns, blocks: Columns) -> list[Statement]:
    create = f"CREATE OR REPLACE TABLE {IN_MEMORY}"
    return [
        Statement(f"{create}block_symbols AS FROM batch", batch=blocks),
        database.clear("symbols", IN_MEMORY),
        database.append_columns("symbols", symbols, IN_MEMORY),
        Statement(
            f"CREATE OR REPLACE VIEW {IN_MEMORY}blocks AS SELECT b.* EXCLUDE (symbol_id), "
            f"n.symbol_id FROM {_RAW}blocks b "
            f"LEFT JOIN {IN_MEMORY}block_symbols n USING (block_id)"
        ),
    ]


def _attach(path: Path, name: str, spill: str) -> database.Connection:
    settings = {
        "threads": str(min(_MOST_THREADS, len(os.sched_getaffinity(0)))),
        "memory_limit": _MEMORY_LIMIT,
        "temp_directory": spill,
    }
    try:
        return database.connect(path, "READ_ONLY", settings)
    except duckdb.Error as error:
        if "lock" in str(error).replace(str(path), "").lower().split():
            raise BlockwattError(
                f"another program has {name} open for writing; close it there, "
                f"or open it read-only there (duckdb -readonly)"
            ) from None
        raise BlockwattError(
            f"{name} is damaged, incomplete or from a newer DuckDB: {database.one_line(error)}"
        ) from None
