"""What a last cache that evicts at random keeps of data that is walked over and over.

A run simulates LRU, under which a buffer that is a little too large misses on every line.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Floats, ratios
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.geometry import CURVES, on_curve
from blockwatt.costs.models.facts import Blend, Counters, Integers, RunFacts
from blockwatt.costs.models.matching import curve_of
from blockwatt.costs.models.pipeline.memory.hierarchy import caches_of
from blockwatt.costs.models.rates import unit_rates

#: As multiples of the cache's size, the part of LRU's curve that is read.
_SMALLEST, _LARGEST = 0.5, 4
#: Where misses fall off by more than this before the cache is full, the policy hardly matters.
_FLAT = 0.7
#: So many misses are not worth reading a curve for.
_FEW = 1_000
_ROUNDS = 60
#: The name of a counter.
FAR = "far_misses"


class Evicting(NamedTuple):
    """For each of some blocks, shares of its misses of the last cache."""

    remaining: Floats
    #: Those that no policy would spare, such as a first use. They are among the remaining.
    far: Floats
    #: What counts those, as `FAR`.
    blend: Blend


def evicting(device: Device, facts: RunFacts, rates: Counters, blocks: Integers) -> Evicting | None:
    """None if all their misses remain."""
    shares, event = np.ones(len(blocks)), caches_of(device)[-1]
    if device.values["penalties.eviction"] == "counted" or event not in CURVES:
        return None
    shape, counted = on_curve(device.geometry, event), rates[event][blocks]
    curve = {
        size / int(shape["size"]): unit_id
        for size, unit_id in sorted(curve_of(device, event, facts.units).items())
        if _SMALLEST <= size / int(shape["size"]) <= _LARGEST
    }
    scans = counted * facts.counts[blocks] > _FEW
    if not curve or shape["replacement"] != "lru" or not scans.any():
        return None

    def lru(size: float) -> Floats:
        return np.asarray(unit_rates(facts, curve[size])[CURVES[event]][blocks], np.float64)

    scans &= counted >= _FLAT * lru(min(curve))
    if scans.any():
        scans &= lru(max(curve)) < _FLAT * counted
    if not scans.any():
        return None
    sizes = [min(curve), *(size for size in curve if size >= 1)]
    # Sampled counts need not fall as the size grows.
    falling = np.minimum.accumulate([lru(size)[scans] for size in sizes])
    misses = random_misses([0, *sizes], [falling[0], *falling])
    shares[scans] = np.minimum(misses / counted[scans], 1)
    far = ratios(lru(max(curve)), counted) * scans
    return Evicting(shares, far, Blend(FAR, ((curve[max(curve)], 1),), 0))


def random_misses(sizes: list[float], lru: list[Floats]) -> Floats:
    """Of a cache of size 1, from the misses of LRU at sizes from 0 up (Berg and Hagersten's
    StatCache). Each miss evicts a given line with the same chance, so a line outlives n of them
    with a chance of e^-n, in units of the cache. How many it meets depends on the answer."""
    reuses, executions = [], np.zeros(len(lru[0]))
    for (small, large), (more, fewer) in zip(pairwise(sizes), pairwise(lru), strict=True):
        # Lines are new to a cache of some size at the rate at which it misses.
        halfway = executions + (large - small) / 2 / more.clip(1e-12)
        reuses.append((more - fewer, halfway))
        executions = executions + (large - small) / ((more + fewer) / 2).clip(1e-12)
    counts, waits = np.array(reuses).transpose(1, 0, 2)
    misses = lru[0]
    for _ in range(_ROUNDS):
        misses = lru[-1] - (counts * np.expm1(-misses * waits)).sum(axis=0)
    return misses
