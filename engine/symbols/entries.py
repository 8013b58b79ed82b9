"""Where an ELF file's functions and stubs begin, for the call stack.

This runs in the emulator before the guest's code does, so it uses neither NumPy nor pyelftools.
"""

import mmap
import re
import struct
from collections.abc import Collection, Iterator
from enum import IntEnum
from typing import NamedTuple


class Role(IntEnum):
    """As the probes take it: probe/counter.h."""

    NONE = 0
    FUNCTION = 1
    #: Known only from the tables for unwinding, which list cold parts too.
    UNNAMED_FUNCTION = 2
    STUB = 3
    #: Leads to the dynamic linker's resolver.
    LAZY_STUB = 4


class _Section(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


_SYMTAB, _DYNSYM, _ARM_EXIDX = 2, 11, 0x70000001
_EXECUTABLE = 4
_FUNC, _IFUNC = 2, 10
_EM_MIPS, _EM_ARM = 8, 40
_STUB_SECTIONS = (b".plt", b".plt.sec", b".plt.got", b".iplt", b".MIPS.stubs")
#: Version 1, with a table of 4-byte offsets from the section's start.
_EH_FRAME_HEADER = bytes([1, 0x1B, 0x03, 0x3B])
_COLD = (b".cold\0", b".cold.")
#: In the names of the jumps that linkers put between a call and its target.
_VENEER = (b"_from_arm\0", b"_from_thumb\0", b"_veneer\0", b".pic.")


class Entries:
    """By offset in the file. A file that is no ELF file, or is damaged, has none."""

    def __init__(self, fd: int, wanted: Collection[str] = ()) -> None:
        self.roles: dict[int, int] = {}
        #: Which of the `wanted` functions begin at an offset.
        self.names: dict[int, set[str]] = {}
        try:
            with mmap.mmap(fd, 0, prot=mmap.PROT_READ) as data:
                if data[:4] == b"\x7fELF":
                    self._read(_Elf(data), wanted)
        except (OSError, ValueError, IndexError, OverflowError, struct.error):
            pass

    def _read(self, elf: "_Elf", wanted: Collection[str]) -> None:
        roles = self.roles = dict.fromkeys(elf.unwind_entries(), Role.UNNAMED_FUNCTION)
        for strings, functions in elf.symbol_tables():
            special = dict.fromkeys(_names_with(strings, _COLD), Role.NONE)
            special |= dict.fromkeys(_names_with(strings, _VENEER), Role.STUB)
            roles |= {at: special.get(name, Role.FUNCTION) for name, at in functions}
            for at in (at for name, at in functions if special.get(name) is Role.STUB):
                # A veneer that leaves Thumb state is two blocks.
                roles.setdefault(at + 4, Role.STUB)
            for text in wanted:
                starts = {hit.start() for hit in _spellings(text).finditer(strings)}
                for offset in (at for name, at in functions if name in starts):
                    self.names.setdefault(offset, set()).add(text)
        for name, section in elf.stub_sections():
            places = range(section.offset, section.offset + section.size, elf.alignment)
            lazy = name == b".MIPS.stubs"
            roles |= dict.fromkeys(places, Role.LAZY_STUB if lazy else Role.STUB)
            # Only a file with a resolver has the common first stub that calls it.
            if name == b".plt" and elf.is_dynamic:
                roles[section.offset] = Role.LAZY_STUB


def _names_with(strings: bytes, parts: tuple[bytes, ...]) -> Iterator[int]:
    for part in parts:
        for hit in re.finditer(re.escape(part), strings):
            start = strings.rfind(b"\0", 0, hit.start()) + 1
            # A programmer may end a name like a veneer's, but should not begin it like one.
            if part.startswith(b".") or strings.startswith(b"__", start):
                yield start


def _spellings(name: str) -> re.Pattern[bytes]:
    """As a C name, with GCC's suffixes and versions, or as any overload of a C++ or Rust one."""
    parts = name.partition("(")[0].encode().split(b"::")
    mangled = re.escape(b"".join(b"%d%s" % (len(part), part) for part in parts))
    nested = rb"_ZN[KRO]*%s(?:[EIB]|17h)" % mangled
    plain = re.escape(name.encode()) + rb"(?:\0|@|\.(?:constprop|isra|lto_priv|llvm)\.)"
    top_level = rb"|_ZL?%s" % mangled if len(parts) == 1 else b""
    return re.compile(rb"(?:%s%s)(?![^\0]*\.(?:cold|part)\b)|%s" % (nested, top_level, plain))


class _Elf:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self._wide = data[4] == 2
        machine, start, count, names = struct.unpack_from(
            "<18xH20xQ12xHH" if self._wide else "<18xH12xI12xHH", data
        )
        layout = struct.Struct("<IIQQQQI20x" if self._wide else "<7I12x")
        table = data[start : start + count * layout.size]
        self._sections = list(map(_Section._make, layout.iter_unpack(table)))
        self._names = self._bytes(self._sections[names]) if count else b""
        self._code = [s for s in self._sections if s.flags & _EXECUTABLE]
        self._mask = -2 if machine in (_EM_ARM, _EM_MIPS) else -1
        self.alignment = -self._mask
        self.is_dynamic = any(self._name(section) == b".dynsym" for section in self._sections)

    def _bytes(self, section: _Section) -> bytes:
        return self._data[section.offset : section.offset + section.size]

    def _name(self, section: _Section) -> bytes:
        return self._names[section.name : self._names.find(b"\0", section.name)]

    def stub_sections(self) -> Iterator[tuple[bytes, _Section]]:
        for section in self._code:
            if self._name(section) in _STUB_SECTIONS and section.size <= len(self._data):
                yield self._name(section), section

    def symbol_tables(self) -> Iterator[tuple[bytes, list[tuple[int, int]]]]:
        """Each one's strings, and the name and file offset of its functions."""
        shifts = {
            index: section.offset - section.address
            for index, section in enumerate(self._sections)
            if section.flags & _EXECUTABLE
        }
        for section in self._sections:
            if section.kind not in (_SYMTAB, _DYNSYM):
                continue
            rows = struct.iter_unpack(
                "<IBxHQ8x" if self._wide else "<II4xBxH", self._bytes(section)
            )
            if not self._wide:
                rows = ((name, info, home, value) for name, value, info, home in rows)
            functions = [
                (name, (value & self._mask) + shifts[home])
                for name, info, home, value in rows
                if info & 15 in (_FUNC, _IFUNC) and home in shifts
            ]
            yield self._bytes(self._sections[section.link]), functions

    def unwind_entries(self) -> Iterator[int]:
        addresses: list[int] = []
        for section in self._sections:
            if section.kind == _ARM_EXIDX and self._mask == -2:
                # Offsets of 31 bits, each from its own place.
                words = enumerate(memoryview(self._bytes(section)).cast("I")[::2])
                first = section.address - 2**30
                addresses += [(word ^ 2**30) + first + 8 * index & -2 for index, word in words]
            elif self._name(section) == b".eh_frame_hdr":
                table = self._bytes(section)
                if table[:4] == _EH_FRAME_HEADER:
                    addresses += [section.address + at for at in memoryview(table).cast("i")[3::2]]
        for code in self._code:
            start, end, shift = code.address, code.address + code.size, code.offset - code.address
            yield from (address + shift for address in addresses if start <= address < end)
