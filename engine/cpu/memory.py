"""Guest memory: the page table of each process, and windows onto the host's files.

Physical memory is one arena of frames, each a page long, which all processes share.
"""

from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu._probe import (
    PageTable,
    forget_window_code,
    frames_in_use,
    free_window,
    map_window,
)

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

PAGE_SIZE = _probe.PAGE_BYTES
#: The flags of a page.
READ, WRITE, EXECUTE, SHARED = 1, 2, 4, 8
WINDOW_SIZE = _probe.WINDOW_FRAMES * PAGE_SIZE
