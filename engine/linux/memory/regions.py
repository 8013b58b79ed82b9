"""The sorted list of what an address space has mapped."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from blockwatt.engine.linux.memory.physical import MappedFile

_START, _END = itemgetter(0), itemgetter(1)
#: A region's marks.
DONT_FORK, WIPE_ON_FORK, LOCKED, LOCKED_ON_FAULT, GROWS_DOWN = (1 << n for n in range(5))
LOCKS = LOCKED | LOCKED_ON_FAULT
#: Is kept free below a region that grows down.
GUARD_GAP = 1 << 20


class Region(NamedTuple):
    start: int
    end: int
    protection: int
    shared: bool = False
    file: MappedFile | None = None
    offset: int = 0
    #: Such as "[stack]", for memory that is no file.
    name: str = ""
    #: False where the file was opened read-only and the mapping is shared.
    may_write: bool = True
    marks: int = 0

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def is_private_anonymous(self) -> bool:
        return self.file is None and not self.shared

    def part(self, start: int, end: int) -> "Region":
        offset = self.offset + start - self.start if self.file else 0
        return Region(start, end, *self[2:5], offset, *self[6:])

    def continues(self, before: "Region") -> bool:
        return before.end == self.start and before.part(self.start, self.end) == self


class Regions(list[Region]):
    def find(self, address: int) -> Region | None:
        index = bisect_right(self, address, key=_END)
        return self[index] if index < len(self) and self[index].start <= address else None

    def span(self, start: int, end: int) -> slice:
        """The regions that overlap a range."""
        return slice(bisect_right(self, start, key=_END), bisect_left(self, end, key=_START))

    def within(self, start: int, end: int) -> Iterator[Region]:
        for region in self[self.span(start, end)] if start < end else ():
            yield region.part(max(start, region.start), min(end, region.end))

    def covers(self, start: int, end: int) -> bool:
        return self.unbroken_end(start, end) == end

    def unbroken_end(self, start: int, end: int) -> int:
        """Where the first hole in a range begins, or its end."""
        for part in self.within(start, end):
            if part.start != start:
                break
            start = part.end
        return start

    def is_free(self, start: int, end: int) -> bool:
        return not self[self.span(start, end)]

    def highest_gap(self, size: int, low: int, high: int) -> int | None:
        for region in reversed(self[self.span(low, high)]):
            if high - region.end >= size:
                break
            high = region.start - (GUARD_GAP if region.marks & GROWS_DOWN else 0)
        return high - size if high - size >= low else None

    def replace(self, start: int, end: int, new: list[Region]) -> tuple[list[Region], list[Region]]:
        """Put `new` in place of a range. Gives the regions that went, and those that came."""
        span = self.span(start - 1, end + 1)
        old = self[span]
        before = [r.part(r.start, min(r.end, start)) for r in old[:1] if r.start < start]
        after = [r.part(max(r.start, end), r.end) for r in old[-1:] if r.end > end]
        merged: list[Region] = []
        for region in before + new + after:
            if merged and region.continues(merged[-1]):
                merged[-1] = merged[-1]._replace(end=region.end)
            else:
                merged.append(region)
        self[span] = merged
        return old, merged
