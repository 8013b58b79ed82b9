"""A unit's line program: its files, and the line of each address."""

import posixpath
from collections.abc import Iterator

from blockwatt.engine.symbols.dwarf.forms import Cursor, fixed_sizes, text
from blockwatt.engine.symbols.dwarf.units import Attribute, Unit

#: Address, file number and line of each row. The last row is the end, and holds no code.
Sequence = list[tuple[int, int, int]]

_EXTENDED, _COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE = range(5)
_CONST_ADD_PC, _FIXED_ADVANCE_PC = 8, 9
_END_SEQUENCE, _SET_ADDRESS = 1, 2
_PATH, _FOLDER = 1, 2


class LineProgram:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        cursor = Cursor(unit.sections["line"], int(unit.top[Attribute.STMT_LIST][1]))
        # Not the unit's: the assembler writes 32-bit programs for 64-bit units too.
        self._header = header = cursor.header()
        cursor.at += 2 * (header.version >= 5)
        self._start = cursor.fixed(header.offset_size) + cursor.at
        self._step = cursor.fixed(1)
        cursor.at += 1 + (header.version >= 4)
        self._line_base = (cursor.fixed(1) ^ 128) - 128
        self._line_range, self._first_special = cursor.fixed(1), cursor.fixed(1)
        self._operands = [cursor.fixed(1) for _ in range(self._first_special - 1)]
        #: By file number. Before version 5, files and folders count from 1.
        self.paths: list[str | None] = [None] * (header.version < 5)
        if header.version >= 5:
            folders, files = [name for name, _ in self._names(cursor)], self._names(cursor)
        else:
            folders, files = self._old_folders(cursor), _old_files(cursor)
        for name, folder in files:
            path = posixpath.join(folders[0], folders[folder] if folder else "", name)
            self.paths.append(posixpath.normpath(path))

    def sequences(self) -> Iterator[Sequence]:
        first_special, step = self._first_special, self._step
        specials = [divmod(opcode - first_special, self._line_range) for opcode in range(256)]
        specials = [(pc * step, self._line_base + lines) for pc, lines in specials]
        rows: Sequence = []
        address, file, line = 0, 1, 1
        cursor, end = Cursor(self._unit.sections["line"], self._start), self._header.end
        while cursor.at < end:
            opcode = cursor.data[cursor.at]
            cursor.at += 1
            if opcode >= first_special:
                advance, lines = specials[opcode]
                address += advance
                line += lines
                rows.append((address, file, line))
            elif opcode == _COPY:
                rows.append((address, file, line))
            elif opcode == _ADVANCE_PC:
                address += cursor.number() * step
            elif opcode == _ADVANCE_LINE:
                line += cursor.number(signed=True)
            elif opcode == _SET_FILE:
                file = cursor.number()
            elif opcode == _CONST_ADD_PC:
                address += specials[255][0]
            elif opcode == _FIXED_ADVANCE_PC:
                address += cursor.fixed(2)
            elif opcode == _EXTENDED:
                operand, extended = divmod(cursor.fixed(cursor.number()), 256)
                if extended == _SET_ADDRESS:
                    address = operand
                elif extended == _END_SEQUENCE:
                    yield [*rows, (address, file, 0)]
                    rows, address, file, line = [], 0, 1, 1
            else:
                for _ in range(self._operands[opcode - 1]):
                    cursor.number()

    def _names(self, cursor: Cursor) -> Iterator[tuple[str, int]]:
        """Each folder or file, with the folder that it is in."""
        sizes = fixed_sizes(self._header, self._unit.address_size)
        forms = {cursor.number(): cursor.number() for _ in range(cursor.fixed(1))}
        count = cursor.number()
        if count > self._start - cursor.at:
            raise ValueError("a line program has more files than room")
        for _ in range(count):
            values = {what: cursor.value(form, sizes) for what, form in forms.items()}
            name = text(self._unit.sections, forms[_PATH], values[_PATH])
            yield name, int(values.get(_FOLDER, 0))

    def _old_folders(self, cursor: Cursor) -> list[str]:
        own = self._unit.text(self._unit.top, Attribute.COMP_DIR)
        return [own, *(name.decode(errors="backslashreplace") for name in iter(cursor.string, b""))]


def _old_files(cursor: Cursor) -> Iterator[tuple[str, int]]:
    for name in iter(cursor.string, b""):
        folder, _modified, _size = cursor.number(), cursor.number(), cursor.number()
        yield name.decode(errors="backslashreplace"), folder
