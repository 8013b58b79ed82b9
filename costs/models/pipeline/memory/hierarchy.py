"""What lies behind a device's first cache, and what a block's counters ask of it."""

from typing import Literal, NamedTuple

import numpy as np

from blockwatt.base.arrays import Floats
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.facts import Counters

#: The caches that data passes through, each with the figures of a hit in it.
_CACHES = {
    "l1d_misses": ("", ""),
    "l2_misses": ("penalties.l2_cycles", "bandwidth.l2_bytes"),
    "l3_misses": ("penalties.l3_cycles", "bandwidth.l3_bytes"),
}
TRANSLATIONS = {"dtlb_misses": "penalties.tlb_cycles", "tlb_walks": "penalties.walk_cycles"}


class Demand(NamedTuple):
    """Something that the misses of one cache or TLB ask of what lies behind it."""

    event: str
    #: Reads that a load waits for; stores that wait for their line; and lines, whoever waits.
    kind: Literal["reads", "stores", "fetched", "written"]


class Wait(NamedTuple):
    event: str
    #: Beyond those of the waits before it.
    cycles: float


class Level(NamedTuple):
    """What serves the misses of the cache that `event` names: the next cache, or main memory."""

    event: str
    cycles: float
    line_bytes: int
    #: Cycles for which each holds the buffer of stores, and the way to this level.
    store_costs: dict[Demand, float]
    transfer_costs: dict[Demand, float]


def caches_of(device: Device) -> list[str]:
    return [event for event in _CACHES if event in device.geometry]


def translations_of(device: Device) -> tuple[Wait, ...]:
    return tuple(Wait(event, device.value(key)) for event, key in TRANSLATIONS.items())


def levels_of(device: Device) -> tuple[Level, ...]:
    caches, levels, frequency_hz = caches_of(device), [], device.frequency_hz
    for event, behind in zip(caches, [*caches[1:], None], strict=True):
        if behind:
            cycles, width = map(device.value, _CACHES[behind])
            widths = [width, width]
        else:
            cycles = device.value("penalties.memory_ns") * 1e-9 * frequency_hz
            widths = [_own_bandwidth(device, way) / frequency_hz for way in ("read", "write")]
        line = int(device.geometry[event]["line"])
        stores = {Demand(event, "stores"): cycles * device.value("penalties.write_share")}
        fetched, written = (line / width if width else 0.0 for width in widths)
        transfers = {Demand(event, "fetched"): fetched, Demand(event, "written"): written}
        levels.append(Level(event, cycles, line, stores, transfers))
    return tuple(levels)


def _own_bandwidth(device: Device, way: str) -> float:
    limits = device.value(f"bandwidth.{way}"), device.value("bandwidth.shared")
    return min(filter(None, limits), default=0.0)


def demands(device: Device, met: Counters, bypassing: Floats | float) -> dict[Demand, Floats]:
    """`bypassing` is 1 for blocks whose instructions write whole lines without reading them."""
    streams = device.value("penalties.prefetched_share")
    strides = device.value("penalties.strided_share")
    found: dict[Demand, Floats] = {}
    unread = 1.0 if device.values["l1d.write"] == "streaming" else bypassing
    for event in caches_of(device):
        misses, writes, whole = met[event], met[f"{event}.writes"], met[f"{event}.whole_lines"]
        foreseen = met[f"{event}.streamed"] * streams + met[f"{event}.strided"] * strides
        skipped = whole * unread
        # Rounding must not leave less than nothing where the prefetcher foresees every read.
        found[Demand(event, "reads")] = np.maximum(misses - writes - foreseen, 0.0)
        found[Demand(event, "stores")] = np.maximum(
            writes - skipped - (whole - skipped) * streams, 0.0
        )
        found[Demand(event, "fetched")] = np.maximum(misses - skipped, 0.0)
        found[Demand(event, "written")] = np.asarray(met[f"{event}.write_backs"], np.float64)
    for event in TRANSLATIONS:
        foreseen = met[f"{event}.streamed"] * streams
        found[Demand(event, "reads")] = np.maximum(met[event] - foreseen, 0.0)
    return found
