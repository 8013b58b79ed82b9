"""An image's source lines and inlined functions. Only the units that are asked about are read."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Ints
from blockwatt.engine.symbols.dwarf.forms import MALFORMED, Cursor, Sections
from blockwatt.engine.symbols.dwarf.line_program import LineProgram
from blockwatt.engine.symbols.dwarf.sites import UnitSites
from blockwatt.engine.symbols.dwarf.units import Unit, unit_offsets
from blockwatt.engine.symbols.elf import ElfFile
from blockwatt.engine.symbols.inlines import NO_SITE, Site

UNKNOWN = -1

_SECTIONS = "info abbrev aranges line str line_str str_offsets addr ranges rnglists"
_LARGEST = 2**63 - 1


class _Rows(NamedTuple):
    """A unit's lines, in order of address. Each holds until the next."""

    address: Ints
    file: Ints
    line: Ints


class _Units:
    def __init__(self, sections: Sections) -> None:
        self._sections = sections
        self._units: dict[int, Unit] = {}
        self._programs: dict[int, LineProgram] = {}

    def at(self, offset: int) -> Unit:
        if offset not in self._units:
            self._units[offset] = Unit(self._sections, offset)
        return self._units[offset]

    def holding(self, offset: int) -> Unit:
        return self.at(self._offsets[bisect_right(self._offsets, offset) - 1])

    def program(self, unit: Unit) -> LineProgram:
        if unit.offset not in self._programs:
            self._programs[unit.offset] = LineProgram(unit)
        return self._programs[unit.offset]

    def path(self, unit: Unit, number: int) -> str | None:
        return self.program(unit).paths[number]

    @cached_property
    def _offsets(self) -> list[int]:
        return [*unit_offsets(self._sections["info"])]


class LineTable:
    def __init__(self, elf: ElfFile) -> None:
        """Reads all that it needs of the file."""
        #: Both grow as units are decoded. Paths are as the compiler saw them.
        self.files: list[str] = []
        self.sites: list[Site] = []
        #: Whether some of the tables could not be read.
        self.damaged = False
        self._file_ids: dict[str, int] = {}
        self._code = [range(s.address, s.address + s.size) for s in elf.sections if s.is_code]
        self._sections = _sections(elf)
        self._units = _Units(self._sections)
        self._rows: dict[int, _Rows] = {}
        self._unit_sites: dict[int, UnitSites] = {}

    def find(self, addresses: Ints) -> tuple[Ints, Ints]:
        """The index in `files` and the line of each; UNKNOWN and 0 where there is none."""
        file, line = np.full(len(addresses), UNKNOWN), np.zeros(len(addresses), np.int64)
        for offset, which in self._by_unit(addresses):
            with self._noting_damage():
                if offset not in self._rows:
                    self._rows[offset] = self._decode(self._units.at(offset))
                rows = self._rows[offset]
                row = np.searchsorted(rows.address, addresses[which], "right") - 1
                file[which], line[which] = rows.file[row], rows.line[row]
        return file, line

    def find_sites(self, addresses: Ints) -> Ints:
        """The index in `sites` of the innermost that holds each, or NO_SITE."""
        found = np.full(len(addresses), NO_SITE)
        for offset, which in self._by_unit(addresses):
            with self._noting_damage():
                if offset not in self._unit_sites:
                    unit = self._units.at(offset)
                    sites = UnitSites(unit, self._units, self.sites, self._is_linked)
                    self._unit_sites[offset] = sites
                found[which] = self._unit_sites[offset].find(addresses[which])
        return found

    def _by_unit(self, addresses: Ints) -> Iterator[tuple[int, Ints]]:
        """Each unit's offset, with the places of its addresses, in their order."""
        unit = _covering(self._listed, addresses)
        if (lost := unit == UNKNOWN).any():
            unit[lost] = _covering(self._unlisted, addresses[lost])
        order = np.lexsort((addresses, unit))
        offsets, starts = np.unique(unit[order], return_index=True)
        groups = zip(offsets.tolist(), np.split(order, starts[1:]), strict=False)
        return (group for group in groups if group[0] != UNKNOWN)

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except MALFORMED:
            self.damaged = True

    @cached_property
    def _listed(self) -> Ints:
        """Start, end and unit of the ranges in .debug_aranges, which Clang does not write."""
        found = []
        with suppress(*MALFORMED):
            found = [*_aranges(self._sections["aranges"])]
        return self._ranges(found)

    @cached_property
    def _unlisted(self) -> Ints:
        listed, found = set(self._listed[:, 2].tolist()), []
        with self._noting_damage():
            for offset in unit_offsets(self._sections["info"]):
                if offset not in listed:
                    unit = Unit(self._sections, offset)
                    found += [(*span, offset) for span in unit.spans(unit.top)]
        return self._ranges(found)

    def _ranges(self, rows: list[tuple[int, int, int]]) -> Ints:
        kept = [row for row in rows if self._is_linked(row[0]) and row[0] < row[1]]
        return np.array(sorted(row for row in kept if max(row) < _LARGEST), np.int64).reshape(-1, 3)

    def _is_linked(self, address: int) -> bool:
        """Code that the linker dropped keeps its tables, at an address such as 0."""
        return any(address in section for section in self._code)

    def _decode(self, unit: Unit) -> _Rows:
        program = self._units.program(unit)
        linked = [rows for rows in program.sequences() if self._is_linked(rows[0][0])]
        rows = [(0, 0, 0), *(row for rows in sorted(linked, key=_extent) for row in rows)]
        table = np.array(rows, np.int64)
        address, number, line = table[np.argsort(table[:, 0], kind="stable")].T
        ids = np.array([*map(self._file_id, program.paths), UNKNOWN])
        file = np.where(line > 0, ids.take(number, mode="clip"), UNKNOWN)
        return _Rows(address, file, np.where(file == UNKNOWN, 0, line))

    def _file_id(self, path: str | None) -> int:
        if path is None:
            return UNKNOWN
        if path not in self._file_ids:
            self._file_ids[path] = len(self.files)
            self.files.append(path)
        return self._file_ids[path]


def _extent(rows: list[tuple[int, int, int]]) -> tuple[int, int]:
    return rows[0][0], rows[-1][0]


def _covering(ranges: Ints, addresses: Ints) -> Ints:
    start, end, unit = np.vstack([[UNKNOWN] * 3, ranges]).T
    row = np.maximum(np.searchsorted(start, addresses, "right") - 1, 0)
    return np.where(addresses < end[row], unit[row], UNKNOWN)


def _sections(elf: ElfFile) -> Sections:
    found = {
        n: elf.section(f".debug_{n}") or elf.section(f".zdebug_{n}") for n in _SECTIONS.split()
    }
    return {name: elf.data(section) for name, section in found.items() if section}


def _aranges(data: bytes) -> Iterator[tuple[int, int, int]]:
    cursor = Cursor(data)
    while (start := cursor.at) < len(data):
        header = cursor.header()
        unit, size = cursor.fixed(header.offset_size), cursor.fixed(1)
        cursor.at += 1
        cursor.at += (start - cursor.at) % (2 * size)
        while cursor.at < header.end:
            yield (address := cursor.fixed(size)), address + cursor.fixed(size), unit
        cursor.at = header.end
