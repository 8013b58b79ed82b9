"""A table as Parquet. A column's type is its field's, so the files of two runs can be joined."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from blockwatt.analysis.table.model import Table
from blockwatt.base.arrays import Array
from blockwatt.base.errors import BlockwattError

#: Each type in NumPy, and what stands in for NULL there.
_ARRAYS = {
    "VARCHAR": (object, ""),
    "BOOLEAN": (np.bool_, False),
    "BIGINT": (np.int64, 0),
    "UBIGINT": (np.uint64, 0),
    "DOUBLE": (np.float64, 0),
}


def render(table: Table, **about: object) -> Iterator[bytes]:
    """`about` goes into the file's metadata, before the totals and the notes."""
    batch: dict[str, Array] = {}
    rows, selected = list(table.rows), []
    for field in table.fields:
        name, values = field.name, list(map(field.value, rows))
        dtype, blank = _ARRAYS[field.unit.type]
        batch[name] = np.array([blank if value is None else value for value in values], dtype)
        batch[f"{name} known"] = np.array([value is not None for value in values], np.bool_)
        selected.append(f'CASE WHEN "{name} known" THEN "{name}"::{field.unit.type} END "{name}"')
    about |= {"totals": table.totals, "notes": table.notes}
    config: dict[str, Any] = {"threads": 1, "autoinstall_known_extensions": False}
    with tempfile.TemporaryDirectory(prefix="blockwatt-") as folder:
        path = Path(folder, "rows.parquet")
        try:
            with duckdb.connect(config=config | {"temp_directory": folder}) as connection:
                connection.register("batch", batch)
                connection.execute(
                    f"COPY (SELECT {', '.join(selected)} FROM batch) TO $path "
                    "(FORMAT parquet, COMPRESSION zstd, KV_METADATA {blockwatt: $about})",
                    {"path": str(path), "about": json.dumps(about)},
                )
        except duckdb.IOException:
            raise BlockwattError(f"cannot write in {path.parent.parent}; set TMPDIR") from None
        yield path.read_bytes()
