"""The database that a recorder writes, and the bounds on what it may use."""

import contextlib
import ctypes
import os
import threading
from pathlib import Path

import duckdb

from blockwatt.engine.store import database
from blockwatt.engine.store.schema import STORAGE_VERSION, TABLES, column_types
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


_UMASK_LOCK = threading.Lock()


def create(path: Path, spill_folder: str = "") -> database.Connection:
    """The file must not exist. Its tables are left uncommitted, for their first rows to join.

    Most of this is done without Python's lock, so it pays to call it on a thread.
    """
    settings = {**_SETTINGS, "temp_directory": spill_folder}
    with database.writing(path):
        # DuckDB takes no mode, and whoever opens the file before a chmod can go on reading it.
        with _UMASK_LOCK:
            umask = os.umask(0o077)
            try:
                options = f"STORAGE_VERSION '{STORAGE_VERSION}'"
                connection = database.connect(path, options, settings)
            finally:
                os.umask(umask)
        try:
            # A folder's default ACL outranks the umask. Some file systems have no modes.
            with contextlib.suppress(OSError):
                path.chmod(0o600)
            begin_log(path)
            connection.execute(f"USE {database.CATALOG}; BEGIN; {TABLES} {create_views()}")
        except (duckdb.Error, OSError):
            connection.close()
            raise
    return connection


def commit_first(connection: database.Connection) -> None:
    """Commit a new run's first rows.

    DuckDB 1.0 cannot read a column of lists that a later one wrote, if no row has an element. So
    each gets one for a moment: an update of a list leaves the old row in the file, unseen.
    """
    lists = [name for name, kind in column_types("run").items() if kind.endswith("[]")]

    def update(value: str) -> None:
        changes = ", ".join(f"{name} = {value.format(name)}" for name in lists)
        connection.execute(f"UPDATE _raw.run SET {changes}")

    update("list_append({}, NULL)")
    connection.commit()
    update("array_pop_back({})")


def begin_log(path: Path) -> None:
    """Left to itself, DuckDB makes a log that all can read, and a new one at each checkpoint."""
    Path(f"{path}.wal").touch(0o600)


def drop_empty_log(path: Path) -> None:
    log = Path(f"{path}.wal")
    with contextlib.suppress(OSError):
        if not log.stat().st_size:
            log.unlink()


def release_memory(connection: database.Connection) -> None:
    """DuckDB would keep all that it has read or written, up to its limit. No query may run."""
    # It evicts what it can even when that is not enough.
    with contextlib.suppress(duckdb.OutOfMemoryException):
        connection.execute("SET memory_limit = '24MB'")
    connection.execute(f"SET memory_limit = '{_SETTINGS['memory_limit']}'")
    # Only glibc has it.
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
