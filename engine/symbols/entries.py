"""Where an ELF file's functions and stubs begin, for the call stack.

This runs in the emulator before the guest's code does, so it does not load NumPy.
"""

import re
import struct
from collections.abc import Collection, Iterator
from contextlib import suppress

from blockwatt.engine.cpu.stops import Role
from blockwatt.engine.symbols.elf import DAMAGE, SHT_DYNSYM, SHT_SYMTAB, ElfFile, Section, open_elf
from blockwatt.engine.symbols.isas import STUB_SECTIONS, conventions_of

_FUNC, _IFUNC = 2, 10
#: Far more than any program has, but few enough to list.
_MOST_STUB_BYTES = 1 << 20
#: Version 1, with a table of 4-byte offsets from the section's start.
_EH_FRAME_HEADER = bytes([1, 0x1B, 0x03, 0x3B])
_COLD = (b".cold\0", b".cold.")
#: In the names of the jumps that linkers put between a call and its target.
_VENEER = (b"_from_arm\0", b"_from_thumb\0", b"_veneer\0", b".pic.")


class Entries:
    """By offset in the file. A file that is no ELF file, or is damaged, has none."""

    def __init__(self, path: str, wanted: Collection[str] = ()) -> None:
        self.roles: dict[int, int] = {}
        #: Which of the `wanted` functions begin at an offset.
        self.names: dict[int, set[str]] = {}
        with suppress(OSError, *DAMAGE), open_elf(path) as elf:
            self._read(elf, wanted)

    def _read(self, elf: ElfFile, wanted: Collection[str]) -> None:
        self.roles = dict.fromkeys(_unwind_entries(elf), Role.UNNAMED_FUNCTION)
        for table in elf.sections:
            if table.kind in (SHT_SYMTAB, SHT_DYNSYM):
                self._add_symbols(
                    elf.data(elf.sections[table.link]), _functions(elf, table), wanted
                )
        for stubs in filter(None, map(elf.section, STUB_SECTIONS)):
            places = range(stubs.offset, stubs.offset + min(stubs.size, _MOST_STUB_BYTES))
            role = Role.LAZY_STUB if stubs.name == ".MIPS.stubs" else Role.STUB
            self.roles |= dict.fromkeys(places, role)
            # Only a file with a resolver has the common first stub that calls it.
            if stubs.name == ".plt" and elf.section(".dynsym"):
                self.roles[stubs.offset] = Role.LAZY_STUB

    def _add_symbols(
        self, strings: bytes, functions: list[tuple[int, int]], wanted: Collection[str]
    ) -> None:
        special = dict.fromkeys(_names_with(strings, _COLD), Role.NONE)
        special |= dict.fromkeys(_names_with(strings, _VENEER), Role.STUB)
        function = Role.FUNCTION
        self.roles |= {at: special.get(name, function) for name, at in functions}
        if Role.STUB in special.values():
            for at in (at for name, at in functions if special.get(name) is Role.STUB):
                # A veneer that leaves Thumb state is two blocks.
                self.roles.setdefault(at + 4, Role.STUB)
        for text in wanted:
            if starts := set(_names_spelling(strings, text)):
                for offset in (at for name, at in functions if name in starts):
                    self.names.setdefault(offset, set()).add(text)


def _names_with(strings: bytes, parts: tuple[bytes, ...]) -> Iterator[int]:
    for part in parts:
        for hit in re.finditer(re.escape(part), strings):
            start = strings.rfind(b"\0", 0, hit.start()) + 1
            # A programmer may end a name like a veneer's, but should not begin it like one.
            if part.startswith(b".") or strings.startswith(b"__", start):
                yield start


def _names_spelling(strings: bytes, name: str) -> Iterator[int]:
    """As a C name, with GCC's suffixes and versions, or as any overload of a C++ or Rust one."""
    parts = name.partition("(")[0].encode(errors="surrogateescape").split(b"::")
    mangled = re.escape(b"".join(b"%d%s" % (len(part), part) for part in parts))
    whole = rb"(?![^\0]*\.(?:cold|part)\b)"
    patterns = [
        re.escape(name.encode(errors="surrogateescape"))
        + rb"(?:\0|@|\.(?:constprop|isra|lto_priv|llvm)\.)",
        rb"_ZN[KRO]*%s(?:[EIB]|17h)%s" % (mangled, whole),
        *([rb"_ZL?%s%s" % (mangled, whole)] if len(parts) == 1 else []),
    ]
    if all(part in strings for part in parts):
        yield from (hit.start() for one in patterns for hit in re.finditer(one, strings))


def _functions(elf: ElfFile, table: Section) -> list[tuple[int, int]]:
    """The place of each one's name, and its offset in the file."""
    shifts = {at: s.offset - s.address for at, s in enumerate(elf.sections) if s.is_code}
    mask = conventions_of(elf).address_mask
    rows = struct.iter_unpack("<IBxHQ8x" if elf.bits == 64 else "<II4xBxH", elf.data(table))
    if elf.bits == 32:
        rows = ((name, info, home, value) for name, value, info, home in rows)
    return [
        (name, (value & mask) + shifts[home])
        for name, info, home, value in rows
        if info & 15 in (_FUNC, _IFUNC) and home in shifts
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
