"""Costs as whole numbers, which is all that most formats can hold."""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.run.profile import Costs
from blockwatt.base.arrays import Array, Ints
from blockwatt.base.errors import BlockwattError


class Measure(NamedTuple):
    name: str
    unit: str
    #: Units in one cycle, second or joule.
    scale: float


#: By metric.
MEASURES = {
    "instructions": Measure("instructions", "instructions", 1),
    "cycles": Measure("cycles", "cycles", 1),
    "seconds": Measure("time", "nanoseconds", 1e9),
    "joules": Measure("energy", "picojoules", 1e12),
}
#: The metric of what was live at the heap's peak. Its tree has bytes for instructions.
PEAK = "peak_bytes"


def measures_with(metric: str) -> dict[str, Measure]:
    """Those of the same tree."""
    return {PEAK: Measure("peak", "bytes", 1)} if metric == PEAK else MEASURES


def scaled(costs: Costs, metric: str) -> Array:
    measure = measures_with(metric)[metric]
    values: Array = getattr(costs, "instructions" if metric == PEAK else metric) * measure.scale
    if not values.sum(dtype=np.float64) < 2**63:
        raise BlockwattError(f"the run has too many {measure.unit} for 64 bits")
    return values


def whole(values: Array) -> Ints:
    """Rounded so that the whole, and every stretch of it, is within 1 of its true sum."""
    units = np.floor(values)
    carried = np.rint(np.cumsum(values - units)).astype(np.int64)
    rounded: Ints = units.astype(np.int64) + np.diff(carried, prepend=0)
    return rounded


def whole_by(groups: Array, values: Array) -> Ints:
    """As `whole`, with each group's sum within 1 wherever its values stand."""
    order = np.argsort(groups, kind="stable")
    rounded = np.empty(len(values), np.int64)
    rounded[order] = whole(values[order])
    return rounded
