"""Frames on the private pipes between a recorder and the emulator that it started."""

import os
import pickle
import struct

HEADER = struct.Struct("<Q")


def write_frame(descriptor: int, value: object) -> None:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    rest = memoryview(HEADER.pack(len(data)) + data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def read_frame(descriptor: int) -> bytes | None:
    """The next frame's pickle, or None if the other side has gone."""
    header = _read(descriptor, HEADER.size)
    return header and _read(descriptor, HEADER.unpack(header)[0])


def _read(descriptor: int, size: int) -> bytes | None:
    parts = []
    while size:
        part = os.read(descriptor, size)
        if not part:
            return None
        parts.append(part)
        size -= len(part)
    return b"".join(parts)
