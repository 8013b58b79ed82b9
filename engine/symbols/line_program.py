"""Runs a DWARF line program. pyelftools can too, but takes ten times as long."""

from collections.abc import Iterator
from typing import Any

#: Address, file number and line of each row. The last row is the end, and holds no code.
Sequence = list[tuple[int, int, int]]

_EXTENDED, _COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE = range(5)
_CONST_ADD_PC, _FIXED_ADVANCE_PC = 8, 9
_END_SEQUENCE, _SET_ADDRESS = 1, 2


def sequences(program: bytes, header: Any) -> Iterator[Sequence]:
    """Of a little-endian program, after its header as pyelftools parsed it."""
    first_special, step = header.opcode_base, header.minimum_instruction_length
    specials = [divmod(opcode - first_special, header.line_range) for opcode in range(256)]
    specials = [(pc * step, header.line_base + lines) for pc, lines in specials]
    rows: Sequence = []
    address, file, line = 0, 1, 1
    stream = iter(program)
    for opcode in stream:
        if opcode >= first_special:
            advance, lines = specials[opcode]
            address += advance
            line += lines
            rows.append((address, file, line))
        elif opcode == _COPY:
            rows.append((address, file, line))
        elif opcode == _ADVANCE_PC:
            address += _leb128(stream) * step
        elif opcode == _ADVANCE_LINE:
            line += _leb128(stream, signed=True)
        elif opcode == _SET_FILE:
            file = _leb128(stream)
        elif opcode == _CONST_ADD_PC:
            address += specials[255][0]
        elif opcode == _FIXED_ADVANCE_PC:
            address += int.from_bytes(_take(stream, 2), "little")
        elif opcode == _EXTENDED:
            body = _take(stream, _leb128(stream)) or b"\0"
            if body[0] == _SET_ADDRESS:
                address = int.from_bytes(body[1:], "little")
            elif body[0] == _END_SEQUENCE:
                yield [*rows, (address, file, 0)]
                rows, address, file, line = [], 0, 1, 1
        else:
            for _ in range(header.standard_opcode_lengths[opcode - 1]):
                _leb128(stream)


def _take(stream: Iterator[int], count: int) -> bytes:
    return bytes(byte for _, byte in zip(range(count), stream, strict=False))


def _leb128(stream: Iterator[int], *, signed: bool = False) -> int:
    value = shift = 0
    for byte in stream:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return value - (1 << shift) if signed and byte & 64 else value
        if shift > 128:
            break
    raise ValueError("a number does not end")
