"""A saved run, opened read-only so that many can read it at once."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path

import duckdb

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.store import database, vetting
from blockwatt.engine.store.header import check_header
from blockwatt.engine.store.migrations import migrate
from blockwatt.engine.store.queries import Reader, explained
from blockwatt.engine.store.types import Columns, Readable, RunStatus

_MOST_THREADS = 4
_MEMORY_LIMIT = "1GB"


class SavedRun(Readable):
    def __init__(self, path: Path, shown_as: str) -> None:
        check_header(path, shown_as)
        # DuckDB would let all read what a query spills. The run's folder may be someone else's.
        spill = tempfile.mkdtemp(prefix="blockwatt-sql-")
        self._remove_spill = weakref.finalize(self, shutil.rmtree, spill, ignore_errors=True)
        self._connection = _attach(path, shown_as, spill)
        try:
            version = vetting.check_contents(self._connection, shown_as)
            with explained():
                self._overlay = migrate(self._connection, version)
        except BlockwattError:
            self._connection.close()
            raise
        self._readers: list[Reader] = []
        self._own = self.reader()

    def reader(self) -> Reader:
        """One more, whose stand-ins no other sees."""
        self._readers.append(Reader(self._connection, self._overlay, saved=True))
        return self._readers[-1]

    def snapshot(self, queries: list[str]) -> tuple[RunStatus, list[Columns]]:
        return self._own.snapshot(queries)

    def interrupt(self) -> None:
        for reader in self._readers:
            reader.interrupt()

    def close(self) -> None:
        for reader in self._readers:
            reader.close()
        self._connection.close()
        self._remove_spill()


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
