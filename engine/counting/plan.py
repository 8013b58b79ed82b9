"""What to simulate so that one recording prices many devices.

The recording's own device gets a unit for each of its caches. The others' are read from stacks,
each of which is one LRU cache or TLB at many sizes, so that a further device seldom costs anything.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from blockwatt.base.events import EVENTS, EVENTS_BY_NAME
from blockwatt.costs.devices.geometry import (
    CURVES,
    FEWEST_TLB_ENTRIES,
    Geometry,
    Shape,
    Unit,
    distinct_units,
)

_K, _M = 1 << 10, 1 << 20
#: Four sizes to each doubling, in whole ways of the rung that each ends in.
_OUTER_SIZES = (
    *(64 * _K, 96 * _K),
    *(quarters * 32 * _K << doublings for doublings in range(9) for quarters in (4, 5, 6, 7)),
    64 * _M,
)
_LARGEST_PRIVATE = 8 * _M
#: The bytes of a way, and the ways. Together they reach 1M, 8M and 64M.
_OUTER_RUNGS = ((32 * _K, 32), (128 * _K, 56), (_M, 56))
_TLB_SIZES = {
    "itlb_misses": (16, 32, 48, 64),
    "dtlb_misses": (16, 32, 48, 64, 128, 256, 512, 768, 1024, 1536, 2048, 3072, 4096),
}
#: Sets and ways, behind the entries that the probes keep apart. They reach 64 and 4096.
_TLB_RUNGS = ((1, 64 - FEWEST_TLB_ENTRIES), (64, 63))
_FIRST_LEVELS = ("l1i_misses", "l1d_misses")


class Stack(NamedTuple):
    event: str
    #: Of each size, smallest first.
    shapes: list[Shape]
    #: The sets and ways of each.
    rungs: Sequence[tuple[int, int]]
    #: How many of its entries each size holds.
    depths: list[int]


class Plan(NamedTuple):
    singles: list[Unit]
    stacks: list[Stack]

    @property
    def units(self) -> list[Unit]:
        """By id."""
        return self.singles + [
            Unit(stack.event, shape | {"stack": number})
            for number, stack in enumerate(self.stacks)
            for shape in stack.shapes
        ]


def plan(geometries: Sequence[Geometry], cpus: int) -> Plan:
    """The first geometry is the recording's own."""
    singles = distinct_units(
        {
            event.name: one[event.name]
            for event in EVENTS
            if event.name in one
            and (place == 0 or not _stacks(one) if event.is_cache else event.name not in CURVES)
        }
        for place, one in enumerate(geometries)
    )
    stacks = [*_first_levels(geometries, singles), *_outer(geometries, cpus), *_tlbs(geometries)]
    return Plan(singles, stacks)


def _stacks(geometry: Geometry) -> bool:
    """Whether a larger cache of each kind would hold all that it does."""
    return all(
        shape["replacement"] == "lru" and shape.get("write") != "through"
        for event, shape in geometry.items()
        if EVENTS_BY_NAME[event].is_cache
    )


def _first_levels(geometries: Sequence[Geometry], singles: list[Unit]) -> Iterator[Stack]:
    """Caches with the same sets share one, and it gives each of them exactly."""
    groups: dict[tuple[str, int, int, object], dict[int, Shape]] = defaultdict(dict)
    for geometry in geometries:
        for event in _FIRST_LEVELS:
            if (shape := geometry.get(event)) and Unit(event, shape) not in singles:
                size, ways, line = (int(shape[key]) for key in ("size", "ways", "line"))
                groups[event, size // ways // line, line, shape.get("write")][ways] = shape
    for (event, sets, *_), shapes in groups.items():
        each = sorted(shapes)
        yield Stack(event, [shapes[n] for n in each], [(sets, each[-1])], [sets * n for n in each])


def _outer(geometries: Sequence[Geometry], cpus: int) -> Iterator[Stack]:
    """They do not depend on any device's sizes, and serve the third level too."""
    kinds: dict[tuple[int, str, str], None] = {}
    for geometry in geometries:
        if second := geometry.get("l2_misses"):
            line, write = int(second["line"]), str(second["write"]).replace("through", "back")
            kinds[line, write, "shared"] = None
            if cpus > 1 and second.get("scope") == "private":
                kinds[line, write, "private"] = None
    for line, write, scope in kinds:
        sizes = [size for size in _OUTER_SIZES if scope == "shared" or size <= _LARGEST_PRIVATE]
        common: Shape = {"line": line, "replacement": "lru", "write": write}
        if cpus > 1:
            common["scope"] = scope
        shapes = [{"size": size, "ways": size // _OUTER_RUNGS[0][0], **common} for size in sizes]
        rungs = [(way // line, ways) for way, ways in _OUTER_RUNGS]
        yield _cut_to_fit(Stack("l2_misses", shapes, rungs, [size // line for size in sizes]))


def _tlbs(geometries: Sequence[Geometry]) -> Iterator[Stack]:
    groups: dict[tuple[str, int], set[int]] = {}
    for geometry in geometries:
        for name, shape in geometry.items():
            if (event := CURVES.get(name, "")) in _TLB_SIZES:
                sizes = groups.setdefault((event, int(shape["page"])), {*_TLB_SIZES[event]})
                entries = int(shape["entries"])
                # Beyond the first rung, sizes come in whole ways of the second.
                step = _TLB_RUNGS[1][0] if entries > _TLB_RUNGS[1][0] else 1
                sizes |= {entries // step * step, math.ceil(entries / step) * step}
    for (event, page), sizes in groups.items():
        shapes: list[Shape] = [{"entries": size, "page": page} for size in sorted(sizes)]
        depths = [size - FEWEST_TLB_ENTRIES for size in sorted(sizes)]
        yield _cut_to_fit(Stack(event, shapes, _TLB_RUNGS, depths))


def _cut_to_fit(stack: Stack) -> Stack:
    """Without the rungs that lie below its largest size."""
    rungs, depth = [], 0
    for sets, ways in stack.rungs:
        if depth < stack.depths[-1]:
            rungs.append((sets, ways))
        depth += sets * ways
    return stack._replace(rungs=rungs)
