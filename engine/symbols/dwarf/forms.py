"""The ways in which DWARF writes a value."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

#: By name, without `.debug_`.
Sections = Mapping[str, bytes]
Value = int | bytes

#: What tables that are damaged or cut short make their readers raise.
MALFORMED = (ValueError, LookupError, TypeError, ArithmeticError)


class Form(IntEnum):
    """Those that mean more than their size says."""

    ADDRESS = 0x01
    STRING = 0x08
    SIGNED = 0x0D
    STRP = 0x0E
    REF_ADDR = 0x10
    INDIRECT = 0x16
    LINE_STRP = 0x1F
    IMPLICIT_CONST = 0x21
    RNGLISTX = 0x23


#: Forms by their numbers in DWARF 5, section 7.5.6. Those from 0x1F01 are GNU's.
REFERENCES = frozenset((0x11, 0x12, 0x13, 0x14, 0x15))
STRING_INDEXES = frozenset((0x1A, 0x25, 0x26, 0x27, 0x28))
ADDRESS_INDEXES = frozenset((0x1B, 0x29, 0x2A, 0x2B, 0x2C))
_NUMBERS = frozenset((0x0F, 0x15, 0x1A, 0x1B, 0x22, 0x23, 0x1F01, 0x1F02))
_OFFSETS = (0x0E, 0x10, 0x17, 0x1D, 0x1F, 0x1F20, 0x1F21)
_BY_SIZE = {
    0: (0x19, 0x21),
    1: (0x0B, 0x0C, 0x11, 0x25, 0x29),
    2: (0x05, 0x12, 0x26, 0x2A),
    3: (0x27, 0x2B),
    4: (0x06, 0x13, 0x1C, 0x28, 0x2C),
    8: (0x07, 0x14, 0x20, 0x24),
    16: (0x1E,),
}
_SIZES = {form: size for size, forms in _BY_SIZE.items() for form in forms}
#: The size of the length that a block begins with; 0 where that is a number of any size.
_BLOCKS = {0x0A: 1, 0x03: 2, 0x04: 4, 0x09: 0, 0x18: 0}
_LONG_LENGTH = 0xFFFFFFFF


class Header(NamedTuple):
    """What every table of a section begins with."""

    end: int
    offset_size: int
    version: int


def fixed_sizes(header: Header, address_size: int) -> dict[int, int]:
    """Of the forms that have one."""
    sizes = _SIZES | dict.fromkeys(_OFFSETS, header.offset_size) | {Form.ADDRESS: address_size}
    return sizes | {Form.REF_ADDR: address_size} if header.version == 2 else sizes


class Cursor:
    __slots__ = ("at", "data")

    def __init__(self, data: bytes, at: int = 0) -> None:
        self.data, self.at = data, at

    def header(self) -> Header:
        length, offset_size = self.fixed(4), 4
        if length == _LONG_LENGTH:
            length, offset_size = self.fixed(8), 8
        return Header(self.at + length, offset_size, self.fixed(2))

    def fixed(self, size: int) -> int:
        self.at += size
        if self.at > len(self.data):
            raise ValueError("a table is cut short")
        return int.from_bytes(self.data[self.at - size : self.at], "little")

    def number(self, *, signed: bool = False) -> int:
        """LEB128."""
        value = shift = 0
        while shift < 128:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return value - (1 << shift) if signed and byte & 64 else value
        raise ValueError("a number does not end")

    def string(self) -> bytes:
        start, self.at = self.at, self.data.index(0, self.at) + 1
        return self.data[start : self.at - 1]

    def value(self, form: int, sizes: Mapping[int, int]) -> Value:
        """A block is passed over."""
        if form in sizes:
            return self.fixed(sizes[form])
        if form in _NUMBERS or form == Form.SIGNED:
            return self.number(signed=form == Form.SIGNED)
        if form == Form.STRING:
            return self.string()
        if form == Form.INDIRECT and (real := self.number()) != form:
            return self.value(real, sizes)
        length = self.fixed(_BLOCKS[form]) if _BLOCKS[form] else self.number()
        self.at += length
        return length


def text(sections: Sections, form: int, value: Value) -> str:
    """Empty for a string that dwz moved to a shared file."""
    if form in (Form.STRP, Form.LINE_STRP):
        value = Cursor(sections["str" if form == Form.STRP else "line_str"], int(value)).string()
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else ""
