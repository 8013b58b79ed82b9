"""What an emulator's units counted, and plain models of them to compare with."""

from collections import Counter, defaultdict, namedtuple
from types import SimpleNamespace

import numpy as np

from blockwatt.base.events import CACHE_DETAILS
from blockwatt.costs.models.facts import UnitFacts
from blockwatt.costs.models.matching import match
from blockwatt.engine import layouts, protocol
from support.call_tree import rows

L1I, L1D, L2, L3 = "l1i_misses", "l1d_misses", "l2_misses", "l3_misses"
Cache = namedtuple(
    "Cache", "size ways line replacement write scope", defaults=[64, "lru", "back", "shared"]
)
Predictor = namedtuple(
    "Predictor",
    "entries history_bits target_entries target_history return_entries kind",
    defaults=["gshare"],
)
Tlb = namedtuple("Tlb", "entries page", defaults=[4096])


def geometry(**shapes):
    """A third level has no say in how it is written, and only a second has a scope."""
    kept = {L1I: 5, L1D: 5, L3: 4}
    return {
        event: dict(list(shape._asdict().items())[: kept.get(event)])
        for event, shape in shapes.items()
        if shape
    }


def by_block(run):
    """Rows of a thread, a block, a unit, its count and the details."""
    sums = defaultdict(int)
    for row in rows(run, protocol.Simulated, "events", layouts.EVENT_ROW):
        sums[row[:3]] += np.array(row[5:])
    return [(*key, *counts.tolist()) for key, counts in sums.items()]


def counted(run, wanted, where=lambda tid, block: True):
    """By event of the geometry `wanted`: its `count`, details and standard `error`."""
    units, errors = run.of(protocol.Units)[0].units, run.of(protocol.Simulated)[-1].errors
    stored = defaultdict(Counter)
    for tid, block, unit, *counts in by_block(run):
        if where(tid, block):
            stored[unit].update(dict(zip(("count", *CACHE_DETAILS), counts, strict=True)))
    facts = [UnitFacts(*unit, error, dict) for unit, error in zip(units, errors, strict=True)]
    found = match(SimpleNamespace(name="it", geometry=wanted), facts)
    assert not found.notes
    totals = {}
    for event, blend in found.units.items():
        totals[event] = Counter(error=blend.standard_error)
        for first, weight in blend.parts:
            stack = units[first].shape.get("stack", "none")
            larger = (n for n, unit in enumerate(units) if unit.shape.get("stack") == stack)
            for unit_id in {first, *(n for n in larger if n > first)}:
                totals[event].update({k: n * weight for k, n in stored[unit_id].items()})
    return totals


class PlainCache:
    def __init__(self, shape):
        self.shape = shape = Cache(**shape)
        self.write_back = shape.write != "through"
        self.sets = [[] for _ in range(shape.size // shape.ways // shape.line)]
        self.chance = 1
        self.counts = Counter()

    def find(self, space, address):
        """Its set, and the line if that holds it."""
        number = address // self.shape.line
        lines = self.sets[number % len(self.sets)]
        return lines, next((line for line in lines if line["is"] == (space, number)), None)

    def access(self, space, address, writes):
        """Whether it missed, and what leaves: a victim or a write, with whether it is dirty."""
        lines, line = self.find(space, address)
        missed, leaves = line is None, None
        if writes and not self.write_back:
            leaves = {"at": (space, address), "dirty": True, "owed": False}
        elif missed:
            if len(lines) == self.shape.ways:
                leaves = lines.pop(self.victim())
            number = address // self.shape.line
            at = space, number * self.shape.line
            line = {"is": (space, number), "at": at, "dirty": False, "owed": False}
            lines.insert(0, line)
        if line:
            line["dirty"] |= writes and self.write_back
            if self.shape.replacement == "lru":
                lines.remove(line)
                lines.insert(0, line)
        self.counts["write_backs"] += bool(leaves and leaves["dirty"])
        return missed, leaves

    def victim(self):
        if self.shape.replacement != "random":
            return -1
        for shift in (13, -17, 5):
            self.chance ^= self.chance << shift if shift > 0 else self.chance >> -shift
            self.chance &= 0xFFFFFFFF
        return self.chance % self.shape.ways


def plain_counts(hierarchy, trace):
    """The trace has the space ("code" or "data") and address of each access, and if it writes."""
    caches = {level: PlainCache(shape) for level, shape in hierarchy.items()}
    second, third = caches.get(L2), caches.get(L3)

    def outer(at, writes, waits, counts):
        missed, leaves = second.access(*at, writes)
        second.counts.update(counts * (missed and waits))
        if third and missed:
            lines, line = third.find(*at)
            third.counts.update(counts * (waits and not line))
            if line and (second.write_back or not writes):
                lines.remove(line)
                second.find(*at)[1]["owed"] = line["dirty"]
        if third and leaves:
            third.access(*leaves["at"], leaves["dirty"] or leaves["owed"])

    for space, address, writes in trace:
        first = caches[L1I if space == "code" else L1D]
        counts = ["count", "writes"] if writes else ["count"]
        missed, leaves = first.access(space, address, writes)
        first.counts.update(counts * missed)
        if second and missed and (first.write_back or not writes):
            outer((space, address), False, True, counts)
        if second and leaves and leaves["dirty"]:
            outer(leaves["at"], True, not first.write_back, counts)
    return {level: +cache.counts for level, cache in caches.items()}
