"""The shapes of caches and branch predictors: all that a recording needs to simulate them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Replacement = Literal["lru", "fifo", "random"]
#: The figures of one section of a device file: whole numbers and choices.
Shape = dict[str, int | str]


class Unit(NamedTuple):
    """A cache, predictor or the like, which counts one event. Its id is its place in a run's."""

    event: str
    shape: Shape
    #: The ids of the units whose events reach it.
    fed_by: tuple[int, ...] = ()


@dataclass(frozen=True)
class Cache:
    """Lines are 16 to 256 bytes and ways at most 32. Lines and sets number a power of two."""

    size_bytes: int
    ways: int
    line_bytes: int
    replacement: Replacement = "lru"
    #: Otherwise every store goes on to the next level, and a store that misses brings no line in.
    write_back: bool = True

    @property
    def sets(self) -> int:
        return self.size_bytes // (self.ways * self.line_bytes)


@dataclass(frozen=True)
class Hierarchy:
    l1i: Cache
    l1d: Cache
    #: Shared by code and data. None where the first level is the last.
    l2: Cache | None


@dataclass(frozen=True)
class Predictor:
    """gshare for conditions, a table of targets for indirect branches, and a return stack."""

    #: Two-bit counters; a power of two.
    entries: int
    #: Outcomes of earlier branches that help to choose the counter, at most 32.
    history_bits: int
    #: A power of two, or 0 where every indirect branch is mispredicted.
    target_entries: int
    #: How many earlier indirect targets help to choose the entry, at most 4.
    target_history: int
    #: At most 64.
    return_entries: int
