"""Tables whose rows add up. They take rows as they come, and are summed when they have doubled."""

import numpy as np

from blockwatt.engine.store.database import Connection, Statement, append_columns
from blockwatt.engine.store.schema import COLUMNS, column_types
from blockwatt.engine.store.types import Columns

#: A table with fewer rows is never summed.
LOOSE_ROWS = 300_000
_LEAST_GAIN = 1.7
_SAMPLED_ROWS = 20_000
_KEYS_IN_A_SLICE, _MOST_SLICES = 100_000, 16


class SummedTable:
    """Its BIGINT columns add up, and the others are its key. `none` is as for `append_columns`."""

    def __init__(self, name: str, **none: int) -> None:
        self._name, self._none = name, none
        self._parts: list[Columns] = []
        #: Estimates, once it has been summed.
        self._rows = self._keys = 0

    def add(self, rows: Columns) -> None:
        if count := len(next(iter(rows.values()))):
            self._parts.append(rows)
            self._rows += count

    def take_changes(self) -> list[Statement]:
        if not self._parts:
            return []
        batch, self._parts = joined(self._parts), []
        return [append_columns(self._name, batch, "_raw.", **self._none)]

    def take_compaction(self, connection: Connection) -> list[Statement]:
        """What would shrink it, if that is due. All its rows must be committed."""
        if self._rows <= max(LOOSE_ROWS, 2 * self._keys):
            return []
        # While a program starts, most rows are new keys, and there is little to gain.
        self._keys = estimate_keys(connection, self._name, self._rows)
        if self._rows < _LEAST_GAIN * self._keys:
            return []
        self._rows = self._keys
        return summing(self._name, self._keys)


def unpacked(data: bytes, layout: list[tuple[str, str]], **constants: int) -> Columns:
    """A message's rows by column, with further columns that are the same in each."""
    rows = np.frombuffer(data, layout)
    columns: Columns = {name: rows[name] for name, _ in layout}
    return columns | {name: np.full(len(rows), n, np.int32) for name, n in constants.items()}


def joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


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
