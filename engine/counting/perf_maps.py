"""Reads a perf map, where a runtime names the code that it generates."""

import os
import re
import stat

from blockwatt.engine.counting.journal import readable

_LINE = re.compile(rb"^(?:0x)?([0-9a-f]{1,16}) +(?:0x)?0*([0-9a-f]{1,8}) +(.+?)\r?$", re.M | re.I)
_MAX_BYTES_AT_ONCE = 64 << 20


class PerfMap:
    def __init__(self, path: str) -> None:
        self._path = path
        self._read_bytes = 0

    def read_more(self) -> list[tuple[int, int, str]]:
        """Address, size and name, from the lines added since the last call."""
        try:
            status = os.stat(self._path)
            if not stat.S_ISREG(status.st_mode) or status.st_size == self._read_bytes:
                return []
            if status.st_size < self._read_bytes:
                self._read_bytes = 0
            with open(self._path, "rb") as file:
                file.seek(self._read_bytes)
                data = file.read(_MAX_BYTES_AT_ONCE)
        except OSError:
            return []
        data = data[: data.rfind(b"\n") + 1]
        self._read_bytes += len(data)
        return [(int(a, 16), int(n, 16), readable(name)) for a, n, name in _LINE.findall(data)]
