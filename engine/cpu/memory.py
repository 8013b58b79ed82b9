"""Guest memory: the page table of each process, and windows onto the host's files.

Physical memory is one arena of frames, each a page long, which all processes share.
"""

from blockwatt.engine.cpu import _probe

PageTable = _probe.PageTable
frames_in_use = _probe.frames_in_use
map_window = _probe.map_window
free_window = _probe.free_window
forget_window_code = _probe.forget_window_code

PAGE_SIZE = _probe.PAGE_BYTES
#: The flags of a page.
READ, WRITE, EXECUTE, SHARED, NAMELESS = 1, 2, 4, 8, 16
WINDOW_SIZE = _probe.WINDOW_FRAMES * PAGE_SIZE
