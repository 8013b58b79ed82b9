"""Where an ELF file's functions and stubs begin, for the call stack, and which of them are wanted.

This runs in the emulator before the guest's code does, so it does not load NumPy.
"""

import re
import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from blockwatt.engine.cpu.stops import Role
from blockwatt.engine.symbols.elf import DAMAGE, SHT_DYNSYM, SHT_SYMTAB, ElfFile, Section
from blockwatt.engine.symbols.go.table import go_table
from blockwatt.engine.symbols.isas import STUB_SECTIONS, conventions_of
from blockwatt.engine.symbols.wanted.lookup import lookup

_NOTYPE, _FUNC, _IFUNC = 0, 2, 10
#: Far more than any program has, but few enough to list.
_MOST_STUB_BYTES = 1 << 20
#: Version 1, with a table of 4-byte offsets from the section's start.
_EH_FRAME_HEADER = bytes([1, 0x1B, 0x03, 0x3B])
_COLD = (b".cold\0", b".cold.")
#: In the names of the jumps that linkers put between a call and its target.
_VENEER = (b"_from_arm\0", b"_from_thumb\0", b"_veneer\0", b".pic.")


class _Table(NamedTuple):
    strings: bytes
    #: The place of each one's name, its offset in the image's file, its type and its size.
    symbols: list[tuple[int, int, int, int]]
    has_only_exports: bool = False


class Match(NamedTuple):
    """A function that goes by a wanted name."""

    name: str
    #: Where it is entered: at its start, but a cold part anywhere.
    offsets: range
    #: If so, it only chooses the function that calls of this name then go to.
    is_resolver: bool = False
    is_full: bool = True


class Entries:
    """By offset in the file. A file that is damaged has none."""

    def __init__(self, elf: ElfFile) -> None:
        self.roles: dict[int, int] = {}
        self._elf = elf
        self._tables: list[_Table] = []
        with suppress(OSError, *DAMAGE):
            self._read(elf)

    def _read(self, elf: ElfFile) -> None:
        self.roles = dict.fromkeys(_unwind_entries(elf), Role.UNNAMED_FUNCTION)
        self._tables = _tables(elf, elf)
        for table in self._tables:
            self._add_roles(table)
        if go := go_table(elf):
            symbols = [
                (name, start - address + offset, _FUNC, end - start)
                for offset, address, size in elf.code_segments
                for name, start, end, _ in go.functions
                if 0 <= start - address < size
            ]
            self._tables.append(_Table(go.names, symbols))
            self.roles |= {at: Role.FUNCTION for _, at, _, _ in symbols}
        for stubs in filter(None, map(elf.section, STUB_SECTIONS)):
            places = range(stubs.offset, stubs.offset + min(stubs.size, _MOST_STUB_BYTES))
            role = Role.LAZY_STUB if stubs.name == ".MIPS.stubs" else Role.STUB
            self.roles |= dict.fromkeys(places, role)
            # Only a file with a resolver has the common first stub that calls it.
            if stubs.name == ".plt" and elf.section(".dynsym"):
                self.roles[stubs.offset] = Role.LAZY_STUB

    def _add_roles(self, table: _Table) -> None:
        special = dict.fromkeys(_names_with(table.strings, _COLD), Role.NONE)
        special |= dict.fromkeys(_names_with(table.strings, _VENEER), Role.STUB)
        function, symbols = Role.FUNCTION, table.symbols
        self.roles |= {at: special.get(name, function) for name, at, kind, _ in symbols if kind}
        if Role.STUB in special.values():
            for name, at, kind, _ in symbols:
                if kind and special.get(name) is Role.STUB:
                    # A veneer that leaves Thumb state is two blocks.
                    self.roles.setdefault(at + 4, Role.STUB)

    def add_names(self, debug: ElfFile) -> None:
        """For `find` alone: which calls are seen must not depend on what files a host has."""
        self._tables += _tables(debug, self._elf)

    def find(self, wanted: Collection[str]) -> list[Match]:
        """What fits a name only loosely counts where the image has or imports nothing better."""
        found = [match for table in self._tables for match in self._matches(table, wanted)]
        settled = {match.name for match in found if match.is_full}
        settled |= {match.name for match in found if not match.is_full and self._has(match.name)}
        return [match for match in found if match.is_full or match.name not in settled]

    def beginning_with(self, beginnings: Collection[bytes]) -> Iterator[tuple[bytes, int, int]]:
        """The functions whose symbols have such first three bytes: strings, place and offset."""
        for table in self._tables:
            strings = table.strings
            for place, at, kind, _ in table.symbols:
                if kind == _FUNC and strings[place : place + 3] in beginnings:
                    yield strings, place, at

    def resolvers(self) -> set[int]:
        return {at for table in self._tables for _, at, kind, _ in table.symbols if kind == _IFUNC}

    def unnamed(self) -> set[int]:
        """The functions that no symbol names."""
        listed = {at for at, role in self.roles.items() if role == Role.UNNAMED_FUNCTION}
        return listed - {at for table in self._tables for _, at, _, _ in table.symbols}

    def _has(self, name: str) -> bool:
        spelt = b"\0%s\0" % name.encode(errors="surrogateescape")
        return any(spelt in table.strings for table in self._tables if table.has_only_exports)

    def _matches(self, table: _Table, wanted: Collection[str]) -> Iterator[Match]:
        fits = lookup(table.strings, (symbol[0] for symbol in table.symbols), wanted)
        for place, at, kind, size in table.symbols if fits else ():
            for name, shown, is_full in fits.get(place, ()):
                is_cold = ".cold" in shown and self.roles.get(at) != Role.FUNCTION
                length = max(min(size, _MOST_STUB_BYTES), 2) if is_cold else 1
                # One word would fit the methods of any system library.
                if is_full or not (table.has_only_exports and name.isidentifier()):
                    yield Match(name, range(at, at + length), kind == _IFUNC, is_full)


def _names_with(strings: bytes, parts: tuple[bytes, ...]) -> Iterator[int]:
    for part in parts:
        for hit in re.finditer(re.escape(part), strings):
            start = strings.rfind(b"\0", 0, hit.start()) + 1
            # A programmer may end a name like a veneer's, but should not begin it like one.
            if part.startswith(b".") or strings.startswith(b"__", start):
                yield start


def _tables(elf: ElfFile, image: ElfFile) -> list[_Table]:
    """Those of `elf`, which is the image or its debug file."""
    shifts = {
        index: offset - address
        for index, section in enumerate(elf.sections)
        if section.is_code
        for offset, address, size in image.code_segments
        if 0 <= section.address - address < size
    }
    return [
        _Table(elf.data(elf.sections[s.link]), _symbols(elf, s, shifts), s.kind == SHT_DYNSYM)
        for s in elf.sections
        if s.kind in (SHT_SYMTAB, SHT_DYNSYM)
    ]


def _symbols(
    elf: ElfFile, table: Section, shifts: dict[int, int]
) -> list[tuple[int, int, int, int]]:
    mask = conventions_of(elf).address_mask
    rows = struct.iter_unpack("<IBxHQQ" if elf.bits == 64 else "<IIIBxH", elf.data(table))
    if elf.bits == 32:
        rows = ((name, info, home, value, size) for name, value, size, info, home in rows)
    return [
        (name, (value & mask) + shifts[home], info & 15, size)
        for name, info, home, value, size in rows
        if home in shifts and info & 15 in (_FUNC, _IFUNC, _NOTYPE)
    ]


def _unwind_entries(elf: ElfFile) -> Iterator[int]:
    addresses: list[int] = []
    for table in elf.sections:
        if table.kind == conventions_of(elf).unwind_index:
            # Signed offsets of 31 bits, each from its own place.
            words = enumerate(struct.iter_unpack("<I4x", elf.data(table)))
            first = table.address - 2**30
            addresses += [(word ^ 2**30) + first + 8 * index & -2 for index, (word,) in words]
        elif table.name == ".eh_frame_hdr" and (data := elf.data(table))[:4] == _EH_FRAME_HEADER:
            addresses += [table.address + at for (at,) in struct.iter_unpack("<i4x", data[12:])]
    for code in (section for section in elf.sections if section.is_code):
        start, end, shift = code.address, code.address + code.size, code.offset - code.address
        yield from (address + shift for address in addresses if start <= address < end)
