"""The table that Go's runtime keeps of its functions, which no stripping removes.

Layouts are those of `moduledata`, `pcHeader` and `_func` in the runtime of Go 1.16 to 1.26.
"""

import re
import struct
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from blockwatt.engine.symbols.elf import PF_W, PT_LOAD, SHT_NOTE, ElfFile

#: The first release with a layout, by the first byte of its table.
_RELEASES = {0xFA: 16, 0xF0: 18, 0xF1: 20}
_HEADER = rb"[\xfa\xf0\xf1]\xff\xff\xff\0\0[\1\2\4]%c"
_SECTIONS = (".gopclntab", ".data.rel.ro.gopclntab")
_MARKS = (*_SECTIONS, ".go.buildinfo")
#: Places in `moduledata`, in words. All but the last are slices: an address and a length.
_NAMES, UNITS, FILES, PC_VALUES, _RECORDS, _INDEX, _TEXT = 1, 4, 7, 10, 13, 16, 22
#: What follows has moved between releases, and lies within this many words.
_MODULE_WORDS = 56
_PT_DYNAMIC, _DT_RELA, _DT_RELASZ = 2, 7, 8


class Function(NamedTuple):
    #: A place in the table of names.
    name: int
    start: int
    end: int
    #: The place of its record, after the address that begins it.
    record: int


class Words:
    """An image's data as a loader leaves it, at the addresses that it was linked for."""

    def __init__(self, elf: ElfFile, addends: Mapping[int, int]) -> None:
        self.elf, self.addends = elf, addends
        self.size = elf.bits // 8
        self._code = "Q" if elf.bits == 64 else "I"

    def read(self, address: int, count: int) -> list[int]:
        data = self.elf.at_address(address, count * self.size)
        words = struct.unpack_from(f"<{len(data) // self.size}{self._code}", data)
        return [self.addends.get(address + n * self.size, word) for n, word in enumerate(words)]

    def places_of(self, word: int) -> Iterator[int]:
        if self.addends:
            yield from (place for place, addend in self.addends.items() if addend == word)
            return
        pattern = re.escape(word.to_bytes(self.size, "little"))
        for header in reversed(self.elf.program_headers):
            if header.kind == PT_LOAD and header.flags & PF_W:
                data = self.elf.read(header.offset, header.file_size)
                yield from (header.address + hit.start() for hit in re.finditer(pattern, data))

    def relocated(self) -> "Words":
        """Some linkers leave a pointer's value only in its relocation."""
        tables = (h for h in self.elf.program_headers if h.kind == _PT_DYNAMIC)
        words = [word for h in tables for word in self.read(h.address, h.file_size // self.size)]
        tags = dict(zip(words[::2], words[1::2], strict=False))
        data = self.elf.at_address(tags.get(_DT_RELA, 0), tags.get(_DT_RELASZ, 0))
        rows = struct.iter_unpack(f"<3{self._code}", data)
        return Words(self.elf, {place: addend for place, _, addend in rows})


class GoTable:
    def __init__(self, words: Words, module: list[int]) -> None:
        self.words, self.module = words, module
        header = words.elf.at_address(module[0], 8)
        self.release = _RELEASES[header[0]]
        #: The unit of the distances between instructions.
        self.step = header[6]
        self.records_address = module[_RECORDS]

    def part(self, which: int, item_bytes: int = 1) -> bytes:
        return self.words.elf.at_address(self.module[which], self.module[which + 1] * item_bytes)

    @cached_property
    def names(self) -> bytes:
        return self.part(_NAMES)

    @cached_property
    def records(self) -> bytes:
        return self.part(_RECORDS)

    @cached_property
    def functions(self) -> list[Function]:
        """In order of address."""
        if self.release < 18:
            words = self.words.read(self.module[_INDEX], 2 * self.module[_INDEX + 1])
            index, skipped = list(zip(words[::2], words[1::2], strict=False)), self.words.size
        else:
            rows = struct.iter_unpack("<II", self.part(_INDEX, 8))
            index, skipped = [(self._address(start), record) for start, record in rows], 4
        name_at, records = struct.Struct("<I").unpack_from, self.records
        return [
            Function(name_at(records, record + skipped)[0], start, end, record + skipped)
            for (start, record), (end, _) in pairwise(index)
        ]

    def _address(self, offset: int) -> int:
        for first, address in self._text_sections:
            if offset >= first:
                return address + offset - first
        return self.module[_TEXT] + offset

    @cached_property
    def _text_sections(self) -> list[tuple[int, int]]:
        """Last first. Where branches are short, a C linker gets several and may move them apart."""
        text, rest = self.module[_TEXT], self.module[_TEXT + 1 :]
        for address, length, capacity in zip(rest, rest[1:], rest[2:], strict=False):
            if 1 < length == capacity < address and self.words.read(address, 3)[::2] == [0, text]:
                words = self.words.read(address, 3 * length)
                return list(zip(words[::3], words[2::3], strict=True))[::-1]
        return []


def go_table(elf: ElfFile) -> GoTable | None:
    if elf.order != "<" or not _may_be_go(elf):
        return None
    words = Words(elf, {})
    for address, release in _headers(elf):
        # Two counts, from 1.18 on a word for the code's address, and where the names begin.
        offsets = words.read(address + 8, 4)
        beginning = [address, address + offsets[2 + (release >= 18)]]
        if module := _module(words, beginning):
            return GoTable(words, module)
        if module := _module(relocated := words.relocated(), beginning):
            return GoTable(relocated, module)
    return None


def _may_be_go(elf: ElfFile) -> bool:
    # llvm-strip garbles the names of the sections that Go's linker wrote.
    notes = (s for s in elf.sections if s.kind == SHT_NOTE)
    is_noted = any(elf.read(note.offset + 12, 4) == b"Go\0\0" for note in notes)
    return is_noted or not elf.sections or any(map(elf.section, _MARKS))


def _headers(elf: ElfFile) -> Iterator[tuple[int, int]]:
    """The address and release of whatever looks like the table's start."""
    places = [(s.offset, s.address, 8) for s in map(elf.section, _SECTIONS) if s]
    # A C linker merges the section of a position-independent program into another.
    places = places or [(s.offset, s.address, s.size) for s in [elf.section(".data.rel.ro")] if s]
    loads = [(h.offset, h.address, h.file_size) for h in elf.program_headers if h.kind == PT_LOAD]
    for offset, address, size in places or loads:
        data = elf.read(offset, size)
        for hit in re.finditer(_HEADER % (elf.bits // 8), data):
            yield address + hit.start(), _RELEASES[hit[0][0]]


def _module(words: Words, beginning: list[int]) -> list[int]:
    modules = (words.read(place, _MODULE_WORDS) for place in words.places_of(beginning[0]))
    return next((module for module in modules if module[:2] == beginning), [])
