"""Reads /tmp/perf-PID.map, where a runtime names the code that it generates."""

import os
import re
import stat

from blockwatt.engine import events
from blockwatt.engine.linux.images import ANONYMOUS
from blockwatt.engine.linux.journal import readable
from blockwatt.engine.linux.tasks import Process

_LINE = re.compile(rb"^(?:0x)?([0-9a-f]{1,16}) +(?:0x)?0*([0-9a-f]{1,8}) +(.+?)\r?$", re.M | re.I)
_MAX_BYTES_AT_ONCE = 64 << 20


def read_perf_map(process: Process) -> None:
    """Announce the lines added since the last call."""
    image = process.memory.images.get(ANONYMOUS)
    if image is None:
        return
    path = process.kernel.filesystem.perf_map_path(process.pid)
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size == process.perf_map_read:
            return
        if status.st_size < process.perf_map_read:
            process.perf_map_read = 0
        with open(path, "rb") as file:
            file.seek(process.perf_map_read)
            data = file.read(_MAX_BYTES_AT_ONCE)
    except OSError:
        return
    data = data[: data.rfind(b"\n") + 1]
    process.perf_map_read += len(data)
    symbols = [(int(a, 16), int(size, 16), readable(name)) for a, size, name in _LINE.findall(data)]
    if symbols:
        process.kernel.journal.emit(events.JitSymbols(image, symbols))
