"""Lines and inlined functions from Go's own table. Only the functions asked about are decoded."""

import io
import struct
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Ints
from blockwatt.engine.symbols.elf import DAMAGE, ElfFile, text_at
from blockwatt.engine.symbols.go.table import FILES, PC_VALUES, UNITS, Function, GoTable, go_table
from blockwatt.engine.symbols.inlines import NO_SITE, Site

UNKNOWN = -1

#: Of a function's record: its files, its lines, how many further tables it has, and its unit.
_RECORD = struct.Struct("<16x4I")
#: Among those further tables, the one that says which inlined call an instruction is of; and
#: among the function's data, the list of those calls.
_CALL_NUMBERS, _CALLS = 2, 3
_NONE = 2**32 - 1


class _Layout(NamedTuple):
    record_bytes: int
    #: An inlined call: its name, and the distance from the function's start to its caller's code.
    call: struct.Struct
    #: The word of `moduledata` that a function's data is counted from; None if it has addresses.
    data_base: int | None


_LAYOUTS = {
    16: _Layout(36, struct.Struct("<12xII"), None),
    18: _Layout(36, struct.Struct("<12xII"), 38),
    20: _Layout(40, struct.Struct("<4xII4x"), 40),
}


class _Steps(NamedTuple):
    """Each value holds up to its end. The last is -1, for what lies beyond."""

    ends: list[int]
    values: list[int]

    def at(self, address: int) -> int:
        return self.values[bisect_right(self.ends, address)]


class GoLines:
    """Answers as `LineTable` does."""

    def __init__(self, table: GoTable) -> None:
        self.files: list[str] = []
        self.sites: list[Site] = []
        self.damaged = False
        self._table, self._layout = table, _LAYOUTS[table.release]
        self._starts = [function.start for function in table.functions]
        self._units, self._paths = table.part(UNITS, 4), table.part(FILES)
        self._values = memoryview(table.part(PC_VALUES))
        self._file_ids: dict[int, int] = {_NONE: UNKNOWN}
        self._decoded: dict[tuple[Function, int], _Steps] = {}
        self._site_ids: dict[tuple[Function, int], int] = {}

    def find(self, addresses: Ints) -> tuple[Ints, Ints]:
        file, line = np.full(len(addresses), UNKNOWN), np.zeros(len(addresses), np.int64)
        for row, function, address in self._in_functions(addresses):
            try:
                file[row], line[row] = self._place(function, address)
            except DAMAGE:
                self.damaged = True
        return file, line

    def find_sites(self, addresses: Ints) -> Ints:
        found = np.full(len(addresses), NO_SITE)
        for row, function, address in self._in_functions(addresses):
            try:
                found[row] = self._site(function, self._call_number(function, address))
            except (*DAMAGE, RecursionError):
                self.damaged = True
        return found

    def _in_functions(self, addresses: Ints) -> Iterator[tuple[int, Function, int]]:
        functions = self._table.functions
        for row, address in enumerate(addresses.tolist()):
            index = bisect_right(self._starts, address) - 1
            if index >= 0 and address < functions[index].end:
                yield row, functions[index], address

    def _place(self, function: Function, address: int) -> tuple[int, int]:
        files, lines, _, unit = _RECORD.unpack_from(self._table.records, function.record)
        number, line = (self._steps(function, start).at(address) for start in (files, lines))
        file = UNKNOWN if number < 0 or line <= 0 else self._file_id(unit + number)
        return file, 0 if file == UNKNOWN else line

    def _file_id(self, number: int) -> int:
        start = _word(self._units, 4 * number)
        if start not in self._file_ids:
            self._file_ids[start] = len(self.files)
            self.files.append(text_at(self._paths, start))
        return self._file_ids[start]

    def _call_number(self, function: Function, address: int) -> int:
        """-1 in the function's own code."""
        records = self._table.records
        if _RECORD.unpack_from(records, function.record)[2] <= _CALL_NUMBERS:
            return -1
        start = _word(records, function.record + self._layout.record_bytes + 4 * _CALL_NUMBERS)
        return self._steps(function, start).at(address)

    def _site(self, function: Function, number: int) -> int:
        if (function, number) not in self._site_ids:
            if number < 0:
                site = Site(text_at(self._table.names, function.name), None, 0)
            else:
                name, distance = self._call(function, number)
                caller = function.start + distance
                parent = self._site(function, self._call_number(function, caller))
                file, line = self._place(function, caller)
                path = None if file == UNKNOWN else self.files[file]
                site = Site(text_at(self._table.names, name), None, 0, parent, path, line)
            self._site_ids[function, number] = len(self.sites)
            self.sites.append(site)
        return self._site_ids[function, number]

    def _call(self, function: Function, number: int) -> tuple[int, ...]:
        table, (record_bytes, call, data_base) = self._table, self._layout
        tables = _RECORD.unpack_from(table.records, function.record)[2]
        data = function.record + record_bytes + 4 * tables
        if data_base is None:
            data += -data % table.words.size
            calls = table.words.read(table.records_address + data, _CALLS + 1)[_CALLS]
        else:
            calls = table.module[data_base] + _word(table.records, data + 4 * _CALLS)
        return call.unpack(table.words.elf.at_address(calls + number * call.size, call.size))

    def _steps(self, function: Function, start: int) -> _Steps:
        """Pairs of numbers: a change of value with its sign in the lowest bit, and a length."""
        if (function, start) not in self._decoded:
            steps, value, address = _Steps([], []), -1, function.start
            numbers = _numbers(self._values[start:] if start else b"")
            for change in numbers:
                if (steps.ends and not change) or address >= function.end:
                    break
                value += (change >> 1) ^ -(change & 1)
                address += next(numbers, 0) * self._table.step
                steps.ends.append(address)
                steps.values.append(value)
            steps.values.append(-1)
            self._decoded[function, start] = steps
        return self._decoded[function, start]


def go_lines(elf: ElfFile) -> GoLines | None:
    """Reads all that it needs of the file."""
    table = go_table(elf) and go_table(ElfFile(io.BytesIO(elf.read(0, elf.size))))
    return GoLines(table) if table else None


def _word(data: bytes, offset: int) -> int:
    return int(struct.unpack_from("<I", data, offset)[0])


def _numbers(data: bytes | memoryview) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0
        elif shift > 28:
            raise ValueError("a number does not end")
