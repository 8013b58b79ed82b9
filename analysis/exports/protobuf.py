"""The two wire types of Protocol Buffers that a pprof profile is made of."""

from collections.abc import Iterable

_VARINT, _LENGTH_PREFIXED = 0, 2


def varint(value: int) -> bytes:
    """Of a number that is not negative."""
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def packed(values: Iterable[int]) -> bytes:
    return b"".join(map(varint, values))


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3 | _VARINT) + varint(value)
    return varint(number << 3 | _LENGTH_PREFIXED) + varint(len(value)) + value


def message(*values: int | bytes) -> bytes:
    """With its fields numbered from 1. Zero is each number's default, and is left out."""
    return b"".join(field(number, value) for number, value in enumerate(values, 1) if value != 0)
