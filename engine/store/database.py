"""How Blockwatt opens DuckDB, and how it puts rows in."""

import contextlib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.store.schema import COLUMNS, column_types
from blockwatt.engine.store.types import LOG_SUFFIXES, Columns

Connection = duckdb.DuckDBPyConnection
#: By the name of one of the file's tables, what stands in for it in SQL of Blockwatt's own.
Overlay = dict[str, str]

#: What the run is called in SQL, whatever its file's name.
CATALOG = "blockwatt"
#: The prefix of tables that never reach the file.
IN_MEMORY = "memory.main."
#: And of those that only one cursor sees.
TEMPORARY = "temp.main._raw_"
_TABLE = re.compile(r"(?<![\w.])_raw\.(\w+)")


class Statement(NamedTuple):
    """A change, kept as a value so that a transaction can be tried again."""

    sql: str
    parameters: Sequence[object] = ()
    #: Visible to the SQL as the table `batch`.
    batch: "Columns | None" = None


def overlaid(sql: str, overlay: Overlay) -> str:
    return _TABLE.sub(lambda found: overlay.get(found[1], f"{CATALOG}.{found[0]}"), sql)


def connect(path: Path, attach_options: str, settings: Mapping[str, str]) -> Connection:
    """Attach the run as CATALOG, and no other file, extension or Python variable.

    Attached, not opened directly: DuckDB would otherwise share one instance, and its settings,
    with the caller's own connections to that file.
    """
    config: dict[str, Any] = {
        "autoinstall_known_extensions": "false",
        "autoload_known_extensions": "false",
        "python_enable_replacements": "false",
        **settings,
    }
    connection = duckdb.connect(":memory:", config=config)
    own = ", ".join(_literal(f"{path}{suffix}") for suffix in ("", *LOG_SUFFIXES))
    try:
        connection.execute(
            f"SET allowed_paths = [{own}]; SET enable_external_access = false;"
            f"SET enable_progress_bar = false;"
            f"ATTACH {_literal(str(path))} AS {CATALOG} (TYPE duckdb, {attach_options})"
        )
    except BaseException:
        connection.close()
        raise
    return connection


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise BlockwattError(f"cannot write {path}: {one_line(error)}") from None


def execute(connection: Connection, statements: Iterable[Statement]) -> None:
    for sql, parameters, batch in statements:
        if batch is not None:
            connection.register("batch", batch)
        connection.execute(sql, parameters)
    connection.unregister("batch")


def append_columns(table: str, columns: Columns, prefix: str = "_raw.", **none: int) -> Statement:
    """For bulk. The arrays must hold no None: by column, `none` has what stands for it."""
    nulls = ", ".join(f"nullif({name}, {value}) AS {name}" for name, value in none.items())
    selected = f"* REPLACE ({nulls})" if none else "*"
    sql = f"INSERT INTO {prefix}{table} BY NAME SELECT {selected} FROM batch"
    return Statement(sql, batch=columns)


def append_rows(table: str, rows: Iterable[Mapping[str, Any]], prefix: str = "_raw.") -> Statement:
    """For a few rows of mixed types. As one JSON text, since each parameter is slow to bind.

    A column that a row lacks is NULL.
    """
    nulls = dict.fromkeys(column_types(table))
    text = json.dumps([{**nulls, **row} for row in rows], ensure_ascii=False)
    # Bytes that a command line or path held, but that are not UTF-8.
    text = re.sub("[\ud800-\udfff]", lambda match: f"\\\\x{ord(match[0]) & 255:02x}", text)
    return Statement(
        f"INSERT INTO {prefix}{table} SELECT r.* "
        f"FROM (SELECT unnest(?::JSON::STRUCT({COLUMNS[table]})[]) AS r)",
        [text],
    )


def replace_rows(
    table: str, keys: list[str], rows: Collection[Mapping[str, Any]]
) -> list[Statement]:
    """Append the rows, in place of any with the same keys."""
    if not rows:
        return []
    same = " AND ".join(f"{table}.{key} = batch.{key}" for key in keys)
    batch = {key: objects(row[key] for row in rows) for key in keys}
    return [
        Statement(f"DELETE FROM _raw.{table} USING batch WHERE {same}", batch=batch),
        append_rows(table, rows),
    ]


def clear(table: str, prefix: str = "_raw.") -> Statement:
    """Not DELETE, whose rows would stay in the file and in every later scan."""
    temporary = "TEMP " * (prefix == TEMPORARY)
    return Statement(f"CREATE OR REPLACE {temporary}TABLE {prefix}{table} ({COLUMNS[table]})")


def objects(values: Iterable[object]) -> NDArray[Any]:
    """A column of text or bytes."""
    return np.fromiter(values, object)


def one_line(error: duckdb.Error) -> str:
    """DuckDB's message without its quotation of the query."""
    return " ".join(str(error).partition("\n\nLINE ")[0].split())


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
