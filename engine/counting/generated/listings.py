"""Reads the files in which a runtime lists the code that it generates: perf maps and jitdumps."""

import os
import re
import stat
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from blockwatt.engine.counting.journal import readable
from blockwatt.engine.protocol import SourceLine
from blockwatt.engine.symbols.table import Symbol

_FILE_NAME = r"perf-(\d{1,9})\.map|jit-(\d{1,9})\.dump"
_LINE = rb"(?mi)^(?:0x)?([0-9a-f]{1,16}) +(?:0x)?0*([0-9a-f]{1,8}) +(.+?)\r?$"
_MAX_BYTES_AT_ONCE = 64 << 20
_MAX_NAME_BYTES = 4096
_MAGIC = b"DTiJ"
#: V8 fills the header's padding so. Its lines' addresses count the header of perf's ELF files.
_V8_PADDING, _V8_SHIFT = (0xDEADBEEF).to_bytes(4, "little"), 0x40
_V8_SCRIPT = rb"(?s)\S* (.+):\d+:\d+"
_LOAD, _MOVE, _DEBUG_INFO = range(3)


def listed_pid(path: str) -> int | None:
    """The process whose code a file of this name lists."""
    if not path.endswith((".map", ".dump")):
        return None
    found = re.fullmatch(_FILE_NAME, os.path.basename(path))
    return int(found[1] or found[2]) if found else None


class Listed(NamedTuple):
    symbol: Symbol
    #: Empty where the file does not have them.
    code: bytes = b""
    lines: Sequence[SourceLine] = ()


class Listing(ABC):
    """A file that grows while it is read."""

    def __init__(self, host_path: str, read_bytes: int = 0) -> None:
        self._path = host_path
        self._read_bytes = read_bytes

    def read_more(self) -> list[Listed]:
        """The whole entries that were added since the last call."""
        try:
            status = os.stat(self._path)
            if not stat.S_ISREG(status.st_mode) or status.st_size == self._read_bytes:
                return []
            if status.st_size < self._read_bytes:
                self._read_bytes = 0
            with open(self._path, "rb") as file:
                file.seek(self._read_bytes)
                data = file.read(min(status.st_size - self._read_bytes, _MAX_BYTES_AT_ONCE))
        except OSError:
            return []
        found, used = self._parse(data)
        self._read_bytes += used
        return [one for one in found if 0 < one.symbol.size < 2**63 - one.symbol.offset]

    @abstractmethod
    def _parse(self, data: bytes) -> tuple[list[Listed], int]:
        """Also gives how many of the bytes it is done with."""


class PerfMap(Listing):
    def _parse(self, data: bytes) -> tuple[list[Listed], int]:
        used = data.rfind(b"\n") + 1
        lines = re.findall(_LINE, data[:used])
        return [Listed(Symbol(_text(name), int(a, 16), int(n, 16))) for a, n, name in lines], used


class JitDump(Listing):
    """As Linux's tools/perf/Documentation/jitdump-specification.txt lays it out."""

    def __init__(self, host_path: str, read_bytes: int = 0) -> None:
        super().__init__(host_path, read_bytes)
        self._is_of_v8 = False
        #: By address, for a load that is yet to come.
        self._debug_info: dict[int, bytes] = {}
        #: By the index of their load, for a move.
        self._loaded: dict[int, Listed] = {}

    def _parse(self, data: bytes) -> tuple[list[Listed], int]:
        found, at = [], 0
        while at + 16 <= len(data):
            kind, size, header_size = struct.unpack_from("<3I", data, at)
            if data.startswith(_MAGIC, at):
                size, self._is_of_v8 = header_size, data.startswith(_V8_PADDING, at + 16)
            # A writer that maps the file has made it longer than what it has written.
            if size < 16 or at + size > len(data):
                break
            with suppress(struct.error, KeyError, ValueError):
                found += self._record(kind, data[at + 16 : at + size])
            at += size
        return found, at

    def _record(self, kind: int, body: bytes) -> list[Listed]:
        if kind == _DEBUG_INFO:
            self._debug_info[struct.unpack_from("<Q", body)[0]] = body[8:]
        elif kind == _LOAD:
            address, size, index = struct.unpack_from("<16x3Q", body)
            name, _, code = body[40:].partition(b"\0")
            symbol = Symbol(_text(name), address, size)
            self._loaded[index] = listed = Listed(symbol, b"", self._lines(symbol, name))
            return [listed._replace(code=code[:size])] if name else []
        elif kind == _MOVE:
            address, size, index = struct.unpack_from("<24x3Q", body)
            former = self._loaded[index]
            return [former._replace(symbol=Symbol(former.symbol.name, address, size))]
        return []

    def _lines(self, symbol: Symbol, name: bytes) -> list[SourceLine]:
        data = self._debug_info.pop(symbol.offset, b"")
        start = symbol.offset + _V8_SHIFT * self._is_of_v8
        script = self._is_of_v8 and re.fullmatch(_V8_SCRIPT, name)
        try:
            rows = list(_source_lines(data, script[1] if script else b""))
        except (struct.error, ValueError):
            return []
        inside = range(start, start + min(symbol.size, 2**31))
        return [SourceLine(at - start, file, line) for at, file, line in rows if at in inside]


def _source_lines(data: bytes, script: bytes) -> Iterator[tuple[int, str, int]]:
    """Addresses, files and lines. `script` is the file that the function's name has, if any."""
    (count,), at, file = struct.unpack_from("<Q", data), 8, _text(script)
    # In the place of each file's name, Node 20 writes as many bytes of memory that it has freed.
    fits = 0 <= len(data) - at - count * (17 + len(script)) < 8
    is_garbled = script and fits and script not in data
    for _ in range(count):
        address, line = struct.unpack_from("<Qi", data, at)
        end = at + 16 + len(script) if is_garbled else data.index(0, at + 16)
        # This one byte stands for the file before.
        if not is_garbled and data[at + 16 : end] != b"\xff":
            file = _text(data[at + 16 : end])
        yield address, file, max(line, 0)
        at = end + 1


def _text(name: bytes) -> str:
    return readable(name[:_MAX_NAME_BYTES])
