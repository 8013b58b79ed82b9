"""Whether a file is a run that is safe to read. It may have come from anyone.

A DuckDB file can hold SQL: views, macros and computed columns. Blockwatt reads plain tables only,
through views of its own, so none of that runs unless a user's query names it.
"""

import duckdb

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.store.database import CATALOG, Connection, one_line
from blockwatt.engine.store.header import HOW_TO_MAKE
from blockwatt.engine.store.migrations import tables_of
from blockwatt.engine.store.schema import COLUMNS, FORMAT_VERSION, column_types

_TABLES = (
    f"SELECT schema_name, table_name, sql FROM duckdb_tables() WHERE database_name = '{CATALOG}'"
)
_USURPERS = f"""
    SELECT lower(function_name) FROM duckdb_functions() GROUP BY ALL
    HAVING bool_or(database_name = '{CATALOG}') AND bool_or(database_name = 'system')
    ORDER BY ALL"""


def check_contents(connection: Connection, name: str) -> int:
    """Gives its format. The run must not be in use yet, or its macros would answer."""
    try:
        every = connection.execute(_TABLES).fetchall()
        tables = {table: _columns(sql) for schema, table, sql in every if schema == "_raw"}
        if not every:
            raise BlockwattError(
                f"{name} is an empty database, not a Blockwatt run: if it was being recorded, "
                f"that was cut short before its first commit, or {name}.wal is missing"
            )
        if not _is_sound(tables, "format", COLUMNS):
            raise BlockwattError(
                f"{name} is a DuckDB database but not a Blockwatt run; {HOW_TO_MAKE}"
            )
        version = _version(connection, name)
        expected = tables_of(version)
        if unsound := [table for table in expected if not _is_sound(tables, table, expected)]:
            raise BlockwattError(f"{name} is damaged: its table _raw.{unsound[0]} is not a run's")
        if usurpers := connection.execute(_USURPERS).fetchall():
            raise BlockwattError(
                f"{name} is not opened: it has a macro in place of SQL's {usurpers[0][0]}(); "
                f"if the macro is yours, drop or rename it in a DuckDB client"
            )
        for table in filter(expected.__contains__, ("run", "recording", "progress", "pricing")):
            counting = f"SELECT count(*) FROM {CATALOG}._raw.{table}"
            if connection.execute(counting).fetchall() != [(1,)]:
                raise BlockwattError(f"{name} is damaged: _raw.{table} should have one row")
    except duckdb.Error as error:
        raise BlockwattError(f"{name} is damaged: {one_line(error)}") from None
    return version


def _version(connection: Connection, name: str) -> int:
    query = f"SELECT version, blockwatt_version FROM {CATALOG}._raw.format LIMIT 2"
    rows = connection.execute(query).fetchall()
    if len(rows) != 1 or rows[0][0] is None or rows[0][0] < 1:
        raise BlockwattError(f"{name} is damaged: it does not say its format")
    version, writer = rows[0]
    if version > FORMAT_VERSION:
        raise BlockwattError(
            f"{name} has format {version}, from Blockwatt {writer}; this Blockwatt reads formats "
            f"up to {FORMAT_VERSION}, so upgrade it"
        )
    return int(version)


def _columns(create: str) -> str:
    """Of a table's definition, with a comma at each end."""
    return f", {create.partition('(')[2].rpartition(')')[0]},".replace('"', "")


def _is_sound(tables: dict[str, str], table: str, expected: dict[str, str]) -> bool:
    """Whether it begins with our columns and computes none. A later version may add some."""
    ours = "".join(f", {column} {kind}" for column, kind in column_types(table, expected).items())
    found = tables.get(table, "")
    return found.startswith(f"{ours},") and " AS" not in found
