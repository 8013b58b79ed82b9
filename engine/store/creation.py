"""The database that a recorder writes, and the bounds on what it may use."""

import contextlib
import ctypes
from pathlib import Path

import duckdb

from blockwatt.engine.store import database
from blockwatt.engine.store.schema import STORAGE_VERSION, TABLES
from blockwatt.engine.store.views import create_views

_SETTINGS = {
    # One thread means none of DuckDB's own: each query runs on the thread that asked it.
    "threads": "1",
    "memory_limit": "192MB",
    # Or a user's query could fill the disk that the run is on.
    "max_temp_directory_size": "4GB",
    # Never unasked. A checkpoint that a viewer's query starves of memory ruins the database.
    "checkpoint_threshold": "1TB",
}


def create(path: Path) -> database.Connection:
    """The file must not exist. Its tables are left uncommitted, for their first rows to join.

    Most of this is done without Python's lock, so it pays to call it on a thread.
    """
    settings = {**_SETTINGS, "temp_directory": f"{path}.tmp"}
    with database.writing(path):
        connection = database.connect(path, f"STORAGE_VERSION '{STORAGE_VERSION}'", settings)
        try:
            connection.execute(f"USE {database.CATALOG}; BEGIN; {TABLES} {create_views()}")
        except duckdb.Error:
            connection.close()
            raise
    return connection


def release_memory(connection: database.Connection) -> None:
    """DuckDB would keep all that it has read or written, up to its limit. No query may run."""
    # It evicts what it can even when that is not enough.
    with contextlib.suppress(duckdb.OutOfMemoryException):
        connection.execute("SET memory_limit = '24MB'")
    connection.execute(f"SET memory_limit = '{_SETTINGS['memory_limit']}'")
    # Only glibc has it.
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
