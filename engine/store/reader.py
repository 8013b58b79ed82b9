"""A saved run, opened read-only so that many can read it at once."""

import dataclasses
import os
import stat
import tempfile
from pathlib import Path

import duckdb

from blockwatt.engine.store import database
from blockwatt.engine.store.queries import Reader, explained
from blockwatt.engine.store.schema import FORMAT_VERSION
from blockwatt.engine.store.types import Columns, Pricing, Rows, RunStatus
from blockwatt.engine.store.views import create_views
from blockwatt.errors import BlockwattError

_MOST_THREADS = 4
_MEMORY_LIMIT = "1GB"
_HOW_TO_MAKE = "`blockwatt record` makes one"
_OTHER_FILES = {
    b"SQLite format 3": "an SQLite database",
    b"\x7fELF": "a program",
    b"\x1f\x8b": "a gzip archive",
}


class SavedRun:
    def __init__(self, path: Path, shown_as: str) -> None:
        _check_header(path, shown_as)
        self._connection = _attach(path, shown_as)
        try:
            _check_format(self._connection, shown_as)
        except BlockwattError:
            self._connection.close()
            raise
        self._reader = Reader(self._connection)
        self._own_pricing: Pricing | None = None
        self._pricing_changes = 0
        self._views_are_stale = self._shadowed = False

    def status(self) -> RunStatus:
        return self.snapshot([])[0]

    def snapshot(self, queries: list[str]) -> tuple[RunStatus, list[Columns]]:
        status, results = self._reader.snapshot(queries)
        revision = status.pricing_revision + self._pricing_changes
        # A recorder that was killed could not say so.
        state = "cut_short" if status.live else status.state
        return dataclasses.replace(status, state=state, pricing_revision=revision), results

    def rows(self, query: str, limit: int | None) -> Rows:
        if self._views_are_stale or not (self._shadowed or self._prices_are_final()):
            self._shadow_views()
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

    def interrupt(self) -> None:
        self._reader.interrupt()

    def close(self) -> None:
        self._reader.close()
        self._connection.close()

    def _prices_are_final(self) -> bool:
        return all(next(self._reader.rows("SELECT final FROM _raw.pricing", None).rows))

    def _shadow_views(self) -> None:
        """Hide the file's views behind temporary ones, over prices that are kept in memory."""
        from blockwatt.engine.store.prices import Pricer

        (isa,) = next(self._reader.rows("SELECT isa FROM _raw.run", None).rows)
        prices = "memory.main."
        pricer = Pricer(self.pricing(), isa, prices)
        cursor = self._reader.cursor
        tables = pricer.everything(self.snapshot)
        with explained():
            self._reader.end_transaction()
            database.execute(cursor, tables)
            raw = f"{database.CATALOG}._raw."
            cursor.execute(create_views("CREATE OR REPLACE TEMP", raw, prices))
        self._views_are_stale, self._shadowed = False, True


def _check_header(path: Path, name: str) -> None:
    """DuckDB would take many other files for something, and fetch an extension to read them."""
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            what = "a folder" if stat.S_ISDIR(mode) else "a pipe or device"
            raise BlockwattError(f"{name} is {what}, not a run; name a run's .duckdb file")
        with path.open("rb") as file:
            header = file.read(16)
    except OSError as error:
        raise BlockwattError(f"cannot read {name}: {error.strerror}") from None
    if header[8:12] == b"DUCK":
        return
    kinds = [f"{kind}, " for magic, kind in _OTHER_FILES.items() if header.startswith(magic)]
    what = "".join(kinds) if header else "empty, "
    raise BlockwattError(f"{name} is {what}not a Blockwatt run; {_HOW_TO_MAKE}")


def _attach(path: Path, name: str) -> database.Connection:
    settings = {
        "threads": str(min(_MOST_THREADS, len(os.sched_getaffinity(0)))),
        "memory_limit": _MEMORY_LIMIT,
        # Made only if a query needs it. The run's folder may be someone else's.
        "temp_directory": os.path.join(tempfile.gettempdir(), f"blockwatt-{os.urandom(8).hex()}"),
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


def _check_format(connection: database.Connection, name: str) -> None:
    try:
        rows = connection.execute("SELECT version, blockwatt_version FROM _raw.format").fetchall()
    except (duckdb.CatalogException, duckdb.BinderException):
        rows = []
    except duckdb.Error as error:
        raise BlockwattError(f"{name} is damaged: {database.one_line(error)}") from None
    if len(rows) != 1 or not isinstance(rows[0][0], int):
        raise BlockwattError(f"{name} is a DuckDB database but not a Blockwatt run; {_HOW_TO_MAKE}")
    version, writer = rows[0]
    if version > FORMAT_VERSION:
        raise BlockwattError(
            f"{name} has format {version}, from Blockwatt {writer}; this Blockwatt reads formats "
            f"up to {FORMAT_VERSION}, so upgrade it"
        )
