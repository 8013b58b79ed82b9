"""The rows of a report, as CSV or Parquet."""

import io
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from blockwatt.analysis.exports.subject import Subject
from blockwatt.analysis.reports.report import Report
from blockwatt.base.arrays import Array
from blockwatt.base.csv_text import write_csv as write_rows
from blockwatt.base.errors import BlockwattError

#: A column has one type whatever its values, or the files of two runs could not be joined.
_TEXT = re.compile(
    "name|command|state|signal|(caller_)?image|caller|mode|mnemonic|category|file|function"
    "|site|site_image|shape|allocator|stack|policy|syscall|target"
)
_FRACTION = re.compile(".*(cycles|seconds|joules|share|_per_call|_hz|_each|_w)")


def write_csv(subject: Subject) -> Iterator[str]:
    report = _report(subject)
    text = io.StringIO(newline="")
    write_rows(text, report.columns, (list(row.values()) for row in report.rows))
    yield text.getvalue()


def write_parquet(subject: Subject) -> Iterator[bytes]:
    import duckdb

    report = _report(subject)
    batch: dict[str, Array] = {}
    selected = []
    for name in report.columns:
        values = [row[name] for row in report.rows]
        sql_type, dtype, blank = _type(name, values)
        batch[name] = np.array([blank if value is None else value for value in values], dtype)
        batch[f"{name} known"] = np.array([value is not None for value in values], np.bool_)
        selected.append(f'CASE WHEN "{name} known" THEN "{name}"::{sql_type} END AS "{name}"')
    about = {"command": subject.argv, "totals": report.totals, "notes": report.notes}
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


def _report(subject: Subject) -> Report:
    report = subject.report(subject.options.by, top=subject.options.top or 0)
    subject.notes[:] = report.notes
    return report


def _type(name: str, values: list[Any]) -> tuple[str, type, object]:
    """In SQL and in NumPy, and what stands in for NULL."""
    kinds = set(map(type, values))
    if _TEXT.fullmatch(name) or str in kinds:
        return "VARCHAR", object, ""
    if _FRACTION.fullmatch(name) or float in kinds:
        return "DOUBLE", np.float64, 0
    if name in ("recursive", "open") or name.endswith("_typed") or bool in kinds:
        return "BOOLEAN", np.bool_, False
    return ("UBIGINT", np.uint64, 0) if name == "pc" else ("BIGINT", np.int64, 0)
