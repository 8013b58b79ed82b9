"""Reads which caches and predictors a run simulated."""

import contextlib
import json
from typing import Any, NamedTuple

from blockwatt.base.errors import BlockwattError
from blockwatt.base.events import EVENTS_BY_NAME
from blockwatt.costs.devices.geometry import Shape
from blockwatt.engine.store.read.shapes import by_row
from blockwatt.engine.store.types import Query

_LARGEST = 2**63


class StoredUnit(NamedTuple):
    event: str
    shape: Shape
    fed_by: tuple[int, ...]
    standard_error: float


def stored_units() -> Query[list[StoredUnit]]:
    """By id. A later version may have other events, and more figures in a shape."""

    def build(row: int, unit_id: int, event: str, text: Any, fed_by: Any, error: Any) -> StoredUnit:
        with contextlib.suppress(AttributeError, KeyError, RecursionError, TypeError, ValueError):
            shape = json.loads(text)
            if unit_id == row and _is_sound(event, shape) and 0 <= error < _LARGEST:
                return StoredUnit(event, shape, tuple(map(int, fed_by.tolist())), error)
        raise BlockwattError(f"the run is damaged: row {row} of _raw.units is no simulated unit")

    return by_row(
        build,
        "SELECT row_number() OVER (ORDER BY unit_id) - 1, unit_id, event, shape, fed_by, "
        "standard_error FROM _raw.units ORDER BY 1",
    )


def _is_sound(event: str, shape: Shape) -> bool:
    if event in EVENTS_BY_NAME and EVENTS_BY_NAME[event].is_cache:
        sizes = [shape[figure] for figure in ("size", "ways", "line")]
        if not all(isinstance(n, int) and n > 0 for n in sizes) or "replacement" not in shape:
            return False
    if "stack" in shape and not int(shape.get("size") or shape["entries"]) > 0:
        return False
    return all(isinstance(value, str) or 0 <= value < _LARGEST for value in shape.values())
