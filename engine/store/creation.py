"""Makes an empty run file. DuckDB does that without Python's lock, so a thread can do it early."""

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
    """The file must not exist. Its tables are left uncommitted, for their first rows to join."""
    settings = {**_SETTINGS, "temp_directory": f"{path}.tmp"}
    with database.writing(path):
        connection = database.connect(path, f"STORAGE_VERSION '{STORAGE_VERSION}'", settings)
        try:
            connection.execute(f"USE {database.CATALOG}; BEGIN; {TABLES} {create_views()}")
        except duckdb.Error:
            connection.close()
            raise
    return connection
