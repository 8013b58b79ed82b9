"""The shapes of caches, TLBs and predictors: all that a recording needs to simulate them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from blockwatt.base.events import EVENTS

#: A shape's choices. The probes know each by its place here.
REPLACEMENTS = ("lru", "fifo", "random")
WRITES = ("back", "through", "streaming")
SCOPES = ("shared", "private")
PREDICTORS = ("gshare", "tage")
#: HOT_PAGES in the probes.
FEWEST_TLB_ENTRIES = 8

#: The figures of one section of a device file, in order: whole numbers and choices.
Shape = dict[str, int | str]
#: By event, the shape of the unit that counts it on one device.
Geometry = dict[str, Shape]

#: The events that can be read at any size from a curve, and the event that the curve is kept as.
CURVES = {
    "l2_misses": "l2_misses",
    "l3_misses": "l2_misses",
    "itlb_misses": "itlb_misses",
    "dtlb_misses": "dtlb_misses",
    "tlb_walks": "dtlb_misses",
}

CacheKind = Literal["Data", "Instruction", "Unified"]
_CACHES: dict[str, tuple[int, CacheKind]] = {
    "l1d_misses": (1, "Data"),
    "l1i_misses": (1, "Instruction"),
    "l2_misses": (2, "Unified"),
    "l3_misses": (3, "Unified"),
}
_CHOICES = {
    word: number
    for words in (REPLACEMENTS, WRITES, SCOPES, PREDICTORS)
    for number, word in enumerate(words)
}


class Unit(NamedTuple):
    """A cache, predictor or the like, which counts one event. Its id is its place in a run's."""

    event: str
    shape: Shape
    #: The ids of the units whose events reach it.
    fed_by: tuple[int, ...] = ()

    @property
    def numbers(self) -> tuple[int, ...]:
        """Its shape, as the probes take it."""
        return tuple(_CHOICES[v] if isinstance(v, str) else v for v in self.shape.values())


class Cache(NamedTuple):
    """What a program can learn of one of its core's caches."""

    level: int
    kind: CacheKind
    size_bytes: int
    ways: int
    line_bytes: int
    writes_back: bool

    @property
    def sets(self) -> int:
        return self.size_bytes // (self.ways * self.line_bytes)


def caches_of(geometry: Geometry) -> tuple[Cache, ...]:
    """In the order in which Linux lists them."""
    return tuple(
        Cache(
            level,
            kind,
            size_bytes=int(shape["size"]),
            ways=int(shape["ways"]),
            line_bytes=int(shape["line"]),
            writes_back=level == 3 or shape.get("write", "through") != "through",
        )
        for event, (level, kind) in _CACHES.items()
        if (shape := geometry.get(event))
    )


def size_key(shape: Shape) -> str:
    return "size" if "size" in shape else "entries"


def on_curve(geometry: Geometry, event: str) -> Shape:
    """The one cache or TLB that would miss as often."""
    if event != "l3_misses":
        return geometry[event]
    # It holds what the second level does not.
    second, third = geometry["l2_misses"], geometry[event]
    size = int(second["size"]) + int(third["size"])
    return third | {"size": size, "write": second["write"], "scope": "shared"}


def distinct_units(geometries: Iterable[Geometry]) -> list[Unit]:
    """Devices share a unit where it has the same shape and the same units feed it."""
    units: list[Unit] = []
    for geometry in geometries:
        ids: dict[str, int] = {}
        for event in EVENTS:
            if event.name in geometry:
                unit = Unit(event.name, geometry[event.name], tuple(ids[n] for n in event.fed_by))
                if unit not in units:
                    units.append(unit)
                ids[event.name] = units.index(unit)
    return units
