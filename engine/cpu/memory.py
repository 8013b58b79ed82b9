"""Guest memory: the page table of each process, and windows onto the host's files.

Physical memory is one arena of frames, each a page long, which all processes share.
"""

from collections.abc import Callable

from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu._probe import forget_window_code, frames_in_use, free_window, map_window

__all__ = [
    "EXECUTE",
    "PAGE_SIZE",
    "READ",
    "SHARED",
    "WINDOW_SIZE",
    "WRITE",
    "PageTable",
    "forget_window_code",
    "frames_in_use",
    "free_window",
    "map_window",
]

PAGE_SIZE = 4096
READ, WRITE, EXECUTE, SHARED = 1, 2, 4, 8
WINDOW_SIZE = _probe.WINDOW_FRAMES * PAGE_SIZE
_NOTHING = _probe.new_space(lambda address: None)


class PageTable:
    """A cache of a process's mappings. `describe` is given an address whose page is unknown, and
    may `populate` it."""

    def __init__(self, describe: Callable[[int], None], /) -> None:
        self._space = _probe.new_space(describe)

    def activate(self) -> None:
        _probe.switch_space(self._space)

    def close(self) -> None:
        _probe.free_space(self._space)
        self._space = _NOTHING

    def copy_to(self, child: "PageTable", /) -> None:
        _probe.copy_space(self._space, child._space)

    def populate(self, start: int, end: int, flags: int, frame: int, /) -> None:
        _probe.populate(self._space, start, end, flags, frame)

    def protect(self, start: int, end: int, protection: int, /) -> None:
        _probe.protect(self._space, start, end, protection)

    def unmap(self, start: int, end: int, /) -> None:
        _probe.unmap(self._space, start, end)

    def move(self, start: int, end: int, destination: int, /) -> None:
        _probe.move(self._space, start, end, destination)

    def resident_pages(self, start: int, end: int, /) -> int:
        return _probe.resident_pages(self._space, start, end)

    def accessible_length(self, address: int, size: int, needed: int, /) -> int:
        return _probe.accessible_length(self._space, address, size, needed)

    def read(self, address: int, size: int, needed: int, /) -> bytes:
        return _probe.read(self._space, address, size, needed)

    def write(self, address: int, data: bytes | bytearray | memoryview, needed: int, /) -> None:
        _probe.write(self._space, address, data, needed)
