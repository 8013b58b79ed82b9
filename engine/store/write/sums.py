"""Tables whose rows add up. They take rows as they come, and are summed when they have doubled."""

import numpy as np

from blockwatt.engine.protocol import NO_ID
from blockwatt.engine.store.database import Connection, Statement
from blockwatt.engine.store.schema import COLUMNS, column_types
from blockwatt.engine.store.types import Columns

#: A table with fewer rows is never summed.
LOOSE_ROWS = 300_000
_LEAST_GAIN = 1.7
_SAMPLED_ROWS = 20_000
_KEYS_IN_A_SLICE, _MOST_SLICES = 100_000, 16

Layout = list[tuple[str, str]]


class SummedTable:
    """Its BIGINT columns add up, and the others are its key."""

    def __init__(self, name: str, nullable: str = "") -> None:
        self._name = name
        self._nullable = nullable
        self._parts: list[Columns] = []
        self._rows = self._keys = 0
        self._needs_recount = False

    def add(self, rows: Columns) -> None:
        if len(next(iter(rows.values()))):
            self._parts.append(rows)

    def take_changes(self) -> list[Statement]:
        if not self._parts:
            return []
        parts, self._parts = self._parts, []
        batch = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        self._rows += len(next(iter(batch.values())))
        return [insert(self._name, batch, self._nullable)]

    def take_compaction(self, connection: Connection) -> list[Statement]:
        """Call `recount` once it is committed."""
        if self._rows <= max(LOOSE_ROWS, 2 * self._keys):
            return []
        # While a program starts, most rows are new keys, and there is little to gain.
        self._keys = estimate_keys(connection, self._name, self._rows)
        if self._rows < _LEAST_GAIN * self._keys:
            return []
        self._needs_recount = True
        return summing(self._name, self._keys)

    def recount(self, connection: Connection) -> None:
        if self._needs_recount:
            self._rows = self._keys = row_count(connection, self._name)
            self._needs_recount = False


def unpacked(data: bytes, layout: Layout, **constants: int) -> Columns:
    """An event's rows by column, with further columns that are the same in each."""
    rows = np.frombuffer(data, layout)
    columns: Columns = {name: rows[name] for name, _ in layout}
    return columns | {name: np.full(len(rows), n, np.int32) for name, n in constants.items()}


def summed(rows: Columns, keys: list[str]) -> Columns:
    """The keys in order, each once, and the sum of the column `count`."""
    if not len(rows["count"]):
        return {name: rows[name] for name in (*keys, "count")}
    order = np.lexsort([rows[key] for key in reversed(keys)])
    ordered = {key: rows[key][order] for key in keys}
    differs = np.any([column[1:] != column[:-1] for column in ordered.values()], axis=0)
    starts = np.append(0, np.flatnonzero(differs) + 1)
    sums = np.add.reduceat(rows["count"][order], starts)
    return {**{key: column[starts] for key, column in ordered.items()}, "count": sums}


def insert(table: str, batch: Columns, nullable: str = "") -> Statement:
    """In the column `nullable`, NO_ID becomes NULL."""
    nulls = f" REPLACE (nullif({nullable}, {NO_ID}) AS {nullable})" if nullable else ""
    return Statement(f"INSERT INTO _raw.{table} BY NAME SELECT *{nulls} FROM batch", batch=batch)


def summing(
    table: str, keys: int, source: str | None = None, batch: "Columns | None" = None
) -> list[Statement]:
    """Replace the table with one row for each key, from itself or from the subquery `source`.

    About `keys` rows will be left. They are summed a slice at a time, to spare memory.
    """
    columns = ", ".join(
        f"sum({name})" if kind == "BIGINT" else name for name, kind in column_types(table).items()
    )
    slices = min(_MOST_SLICES, 1 + keys // _KEYS_IN_A_SLICE)
    spread = f"hash({', '.join(_key(table))})"
    rows = f"SELECT {columns} FROM {source or f'_raw.{table}'} WHERE {spread} % {slices}"
    return [
        Statement(f"CREATE TABLE _raw.summed ({COLUMNS[table]})"),
        *(
            Statement(
                f"INSERT INTO _raw.summed {rows} = {n} GROUP BY ALL ORDER BY ALL", batch=batch
            )
            for n in range(slices)
        ),
        Statement(f"DROP TABLE _raw.{table}; ALTER TABLE _raw.summed RENAME TO {table}"),
    ]


def _key(table: str) -> list[str]:
    return [name for name, kind in column_types(table).items() if kind != "BIGINT"]


def estimate_keys(connection: Connection, table: str, rows: int) -> int:
    step = 1 + rows // _SAMPLED_ROWS
    hashes = f"SELECT hash({', '.join(_key(table))}) AS h FROM _raw.{table}"
    query = f"SELECT count(DISTINCT h) FROM ({hashes}) WHERE (h >> 20) % {step} = 0"
    return step * int(connection.execute(query).fetchall()[0][0])


def row_count(connection: Connection, table: str) -> int:
    return int(connection.execute(f"SELECT count(*) FROM _raw.{table}").fetchall()[0][0])
