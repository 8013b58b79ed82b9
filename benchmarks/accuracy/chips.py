"""Real chips as devices: a bundled core with the chip's clock, caches, pages and memory.

A chip's latencies and bandwidths are worked out from a few of its own rows in measured/memory.csv.
Those rows are sources, and its other rows are predicted.
"""

from functools import cache
from math import log2
from typing import NamedTuple

from common import read

from blockwatt.base.quantities import SIZE
from blockwatt.costs.devices import edits
from blockwatt.costs.devices.catalog import load_device

#: A core reads no faster than this many times the rate at which it copies.
_FASTEST_READ = 2.5
#: On these a prefetcher follows ramlat's chase through L3, so the chase does not time a hit there.
_FOLLOW_THE_CHASE = ("cortex-a78", "cortex-x1")


class Test(NamedTuple):
    name: str
    kib: int
    chains: int = 0


COPY, FILL = Test("copy", 32768), Test("fill", 32768)


class Chip(NamedTuple):
    core: str
    name: str
    isa: str
    #: As `--set` takes them.
    settings: tuple[str, ...]
    #: Nanoseconds a step, or MB/s.
    measured: dict[Test, float]
    sources: frozenset[Test]

    def device(self):
        return edits.apply_settings(load_device(self.core), self.settings)


@cache
def chips():
    """By core and name."""
    measured = {}
    for row in read("memory.csv"):
        test = Test(row["test"], int(row["kib"]), int(row["chains"] or 0))
        measured.setdefault((row["core"], row["chip"]), {})[test] = float(row["value"])
    keyed = {(row["core"], row["chip"]): row for row in read("chips.csv")}
    return {key: _chip(row, measured[key]) for key, row in keyed.items()}


def _chip(row, measured):
    core = load_device(row["core"])
    figures = {"frequency": int(row["mhz"]) * 1e6} | _geometry(row, core)
    described = edits.apply_settings(core, _settings(figures))
    latencies, chases = _latencies(described, measured)
    bandwidths, streams = _bandwidths(described, measured)
    settings = _settings(figures | latencies | bandwidths)
    sources = frozenset(chases + streams)
    return Chip(row["core"], row["chip"], row["isa"], settings, measured, sources)


def _settings(figures):
    return tuple(f"{key}={value}" for key, value in figures.items())


def _geometry(row, core):
    figures = {f"{level}.size": SIZE.read_int(row[level]) for level in ("l1d", "l2", "l3")}
    if third := figures["l3.size"]:
        # The most ways that leave a power of two of sets.
        figures["l3.ways"] = max(n for n in range(1, 17) if log2(third / n).is_integer())
    if row["page"] == "2M":
        # The TLBs then reach across every buffer here.
        return figures | {"tlb.data_entries": 0, "tlb.second_entries": 0}
    return figures | {"tlb.page": row["page"]}


def _latencies(device, measured):
    """Each level's, from a buffer that it holds, less the levels before it and the TLBs' misses."""
    ghz = device.frequency_hz / 1e9
    sources = [Test("chase", 4, 1)]

    def cycles(kib):
        sources.append(Test("chase", kib, 1))
        pages = kib * 1024 / device.value("tlb.page")
        translation = sum(
            device.value(f"penalties.{penalty}_cycles")
            for level, penalty in (("data", "tlb"), ("second", "walk"))
            if 0 < device.value(f"tlb.{level}_entries") < pages
        )
        return (measured[sources[-1]] - measured[sources[0]]) * ghz - translation

    def first_of(*sizes):
        return next(kib for kib in sizes if Test("chase", kib, 1) in measured)

    second, third = cycles(128), 0
    if device.value("l3.size"):
        follows = device.given_name in _FOLLOW_THE_CHASE
        own = device.value("penalties.l3_cycles")
        third = own if follows else cycles(first_of(2048, 1024)) - second
    memory_ns = (cycles(first_of(65536, 16384)) - second - third) / ghz
    figures = {"l2_cycles": second, "l3_cycles": third, "memory_ns": memory_ns}
    # The time of an L1 hit is the core's own: no figure of the chip makes the model match it.
    return {f"penalties.{key}": round(value, 1) for key, value in figures.items()}, sources[1:]


def _bandwidths(device, measured):
    """A copy reads and writes each byte. So does a fill, unless the core streams its writes."""
    if FILL not in measured:
        return {}, []
    copy, fill, sources = measured[COPY], measured[FILL], [FILL]
    reads = writes = 2 * fill
    if device.values["l1d.write"] == "streaming":
        reads, writes = 1 / max(1 / copy - 1 / fill, 1 / (_FASTEST_READ * copy)), fill
        sources.append(COPY)
    figures = {"read": reads, "write": writes, "shared": 0}
    return {f"bandwidth.{key}": f"{rate:.0f} MB/s" for key, rate in figures.items()}, sources
