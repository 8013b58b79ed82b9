"""What the events that a block meets cost it."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Floats
from blockwatt.base.events import EVENTS, EVENTS_BY_NAME, PENALTY_PARTS, Event
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.timings import timing_of
from blockwatt.costs.models.facts import Counters
from blockwatt.costs.models.prices import sum_of

_L1I, _L1D, _L2 = (EVENTS_BY_NAME[name] for name in ("l1i_misses", "l1d_misses", "l2_misses"))


class Penalties(NamedTuple):
    #: By part.
    cycles: dict[str, Floats]
    #: The part of those that is spent waiting for main memory, which takes as long at any clock.
    memory_seconds: Floats
    l2_accesses: Floats
    dram_accesses: Floats


def penalties(device: Device, met: Counters) -> Penalties:
    """Linear in the counters, so that each process pays for its own."""
    overlap = device.value("penalties.overlap")
    # Nothing overlaps a missed fetch: the core has no instructions to go on with.
    waits = _waits(device, met, _L1D) / overlap + _waits(device, met, _L1I)
    traffic = _traffic(met, _L1D) + _traffic(met, _L1I)
    if _L2.name in device.geometry:
        dram_waits, dram_traffic = _waits(device, met, _L2) / overlap, _traffic(met, _L2)
    else:
        dram_waits, dram_traffic = waits, traffic
        waits = traffic = np.zeros(len(waits))
    seconds = dram_waits * (device.value("penalties.memory_ns") * 1e-9)
    parts: dict[str, list[Floats]] = {part: [] for part in PENALTY_PARTS}
    parts[_L2.part] += [waits * device.value("penalties.l2_cycles"), seconds * device.frequency_hz]
    for event in EVENTS:
        if event.penalty:
            cycles = device.value(event.penalty)
            if event.flushes and cycles and device.value("pipeline.window"):
                # With the window empty, nothing hides the first load and its use.
                cycles += timing_of(device.timings, "load").latency + 1
            parts[event.part].append(met[event.name] * cycles)
    return Penalties({k: sum_of(v) for k, v in parts.items()}, seconds, traffic, dram_traffic)


def _waits(device: Device, met: Counters, cache: Event) -> Floats:
    """Misses, each counted by how much of its latency the core waits out."""
    misses, writes, streamed, *_ = (met[name] for name in cache.counters)
    hidden = streamed * device.value("penalties.prefetched_share")
    stores = writes * device.value("penalties.write_share")
    # Rounding must not leave less than nothing where the prefetcher hides every read.
    waits: Floats = np.maximum(misses - writes - hidden + stores, 0.0)
    return waits


def _traffic(met: Counters, cache: Event) -> Floats:
    misses, _, _, write_backs, *_ = (met[name] for name in cache.counters)
    return np.asarray(misses + write_backs, np.float64)
