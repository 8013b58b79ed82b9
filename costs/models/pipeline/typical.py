"""How much each block misses on a usual core. It chooses the code that is worth a closer look."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Floats
from blockwatt.costs.devices.geometry import size_key
from blockwatt.costs.models.facts import RunFacts, UnitFacts

#: A usual size of each unit, and the instructions that could have run during one of its misses.
_USUAL = {"l1d_misses": (32 << 10, 8), "l2_misses": (512 << 10, 64), "dtlb_misses": (32, 2)}
_REGULAR = ("writes", "streamed", "strided")


class Misses(NamedTuple):
    """By block, for one execution, as so many instructions."""

    every: Floats
    #: The reads that follow no pattern.
    scattered: Floats


def misses(facts: RunFacts) -> Misses:
    return facts.keep("typical misses", lambda: _weighed(facts))


def _weighed(facts: RunFacts) -> Misses:
    every, scattered = np.zeros((2, facts.mix.block_count))
    for event, (size, weight) in _USUAL.items():
        if unit := _nearest(facts, event, size):
            counted = unit.counters()
            regular = sum(counted.get(f"{event}.{detail}", 0) for detail in _REGULAR)
            every += weight * counted[event]
            scattered += weight * np.maximum(counted[event] - regular, 0)
    executions = np.maximum(facts.counts, 1)
    return Misses(every / executions, scattered / executions)


def _nearest(facts: RunFacts, event: str, size: int) -> UnitFacts | None:
    units = (unit for unit in facts.units if unit.event == event)
    return min(units, key=lambda u: abs(int(u.shape[size_key(u.shape)]) - size), default=None)
