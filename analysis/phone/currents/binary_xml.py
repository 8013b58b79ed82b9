"""Android's compiled XML, as ResourceTypes.h lays it out: a tree of chunks over a string pool."""

import struct
from collections.abc import Callable
from functools import cache
from xml.etree.ElementTree import Element, SubElement

from blockwatt.base.errors import BlockwattError

MAGIC = b"\x03\x00\x08\x00"

_STRING_POOL, _START, _END, _TEXT = 0x0001, 0x0102, 0x0103, 0x0104
_UTF8_FLAG = 0x100
_NO_STRING = 0xFFFFFFFF
#: Many entries of a pool may share one string, so its size does not bound theirs.
_LONGEST_STRING = 256


def parse(data: bytes) -> Element:
    try:
        return _tree(data)
    except (struct.error, IndexError):
        raise BlockwattError("it is cut short or damaged") from None


def _tree(data: bytes) -> Element:
    (end,) = struct.unpack_from("<I", data, 4)
    string: Callable[[int], str] = list[str]().__getitem__
    open_elements = [Element("document")]
    at = 8
    while at < end:
        kind, header_size, size = struct.unpack_from("<HHI", data, at)
        if not 8 <= header_size <= size <= len(data) - at:
            raise IndexError
        body = data[at + header_size : at + size]
        if kind == _STRING_POOL:
            string = _pool(data[at : at + size], header_size)
        elif kind == _START:
            name, first, stride, count = struct.unpack_from("<4xIHHH", body)
            element = SubElement(open_elements[-1], string(name))
            for index in range(count):
                key, raw = struct.unpack_from("<4xII", body, first + index * max(stride, 20))
                if raw != _NO_STRING:
                    element.set(string(key), string(raw))
            open_elements.append(element)
        elif kind == _END:
            open_elements.pop()
        elif kind == _TEXT:
            text = (open_elements[-1].text or "") + string(struct.unpack_from("<I", body)[0])
            open_elements[-1].text = text[:_LONGEST_STRING]
        at += size
    if len(open_elements) != 1:
        raise IndexError
    return open_elements[0][0]


def _pool(chunk: bytes, header_size: int) -> Callable[[int], str]:
    count, flags, start = struct.unpack_from("<I4xII", chunk, 8)
    offsets = struct.unpack_from(f"<{count}I", chunk, header_size)

    def length(at: int, unit: int) -> tuple[int, int]:
        """A length takes two units where its first has the top bit set."""
        bits, first = 8 * unit, int.from_bytes(chunk[at : at + unit], "little")
        if not first >> (bits - 1):
            return first, at + unit
        second = int.from_bytes(chunk[at + unit : at + 2 * unit], "little")
        return (first ^ 1 << (bits - 1)) << bits | second, at + 2 * unit

    @cache
    def string(index: int) -> str:
        at = start + offsets[index]
        if flags & _UTF8_FLAG:
            size, at = length(length(at, 1)[1], 1)
            return chunk[at : at + min(size, _LONGEST_STRING)].decode(errors="replace")
        size, at = length(at, 2)
        return chunk[at : at + 2 * min(size, _LONGEST_STRING)].decode("utf-16-le", "replace")

    return string
