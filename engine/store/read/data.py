"""Reads what the addresses that a run missed belong to."""

from blockwatt.engine.protocol import Datum
from blockwatt.engine.store.read.shapes import by_row
from blockwatt.engine.store.types import Query


def data() -> Query[list[Datum]]:
    return by_row(Datum, f"SELECT {', '.join(Datum._fields)} FROM _raw.data ORDER BY data_id")
