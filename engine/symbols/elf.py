"""An ELF file's headers, sections and notes, for the loader and for symbols.

Not by pyelftools: importing it and building its structures take a tenth of a short recording.
"""

import io
import os
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import BinaryIO, NamedTuple

from blockwatt.base.isas import ISAS, Isa
from blockwatt.engine.symbols.archives import open_file

HEADER_BYTES = 64
SHT_SYMTAB, SHT_RELA, SHT_NOTE, SHT_NOBITS, SHT_REL, SHT_DYNSYM = 2, 4, 7, 8, 9, 11
_SHF_EXECINSTR, _SHF_COMPRESSED = 4, 0x800
PT_LOAD, PT_INTERP, _PT_NOTE, PT_GNU_STACK = 1, 3, 4, 0x6474E551
PF_X, PF_W, PF_R = 1, 2, 4
_NT_GNU_ABI_TAG, _NT_GNU_BUILD_ID = 1, 3
_ZLIB, _ZSTD = 1, 2
_LONGEST_NOTES = 65536
_LONGEST_NAME_BYTES = 4096
_LARGEST_UNPACKED_BYTES = 2**31

#: What reading a damaged file raises.
DAMAGE = (ArithmeticError, LookupError, ValueError, struct.error, zlib.error)


class Segment(NamedTuple):
    """Executable bytes of an image, and the address that they were linked for."""

    offset: int
    address: int
    size: int


class ProgramHeader(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    alignment: int


class Section(NamedTuple):
    name: str
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int

    @property
    def is_code(self) -> bool:
        return bool(self.flags & _SHF_EXECINSTR)


class DebugLink(NamedTuple):
    name: str
    crc: int


def is_elf(file: BinaryIO) -> bool:
    # Files under /proc claim to be empty, and reading some of them has effects.
    if isinstance(file, io.BufferedReader) and not os.fstat(file.fileno()).st_size:
        return False
    file.seek(0)
    return file.read(4) == b"\x7fELF"


def text_at(strings: bytes, start: int) -> str:
    raw = strings[start : start + _LONGEST_NAME_BYTES].partition(b"\0")[0]
    return raw.decode(errors="backslashreplace")


def name_at(strings: bytes, start: int) -> str:
    name = text_at(strings, start)
    # A version, as in memcpy@@GLIBC_2.14. Go puts module versions inside names.
    base, at, version = name.partition("@")
    return base if base and at and version.lstrip("@")[:1].isupper() else name


class ElfFile:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.size = file.seek(0, os.SEEK_END)
        head = self.read(0, HEADER_BYTES)
        if head[4] not in (1, 2):
            raise ValueError(f"its class is {head[4]}")
        self.bits = 32 * head[4]
        self.order = ">" if head[5] == 2 else "<"
        fields = self._layout("16xHH4x4I2xHH2xHH", "16xHH4x3QI2xHH2xHH").unpack_from(head)
        self.kind, self.machine, self.entry, phoff, self._shoff, self.flags = fields[:6]
        #: Offset, entry size and number of the program headers.
        self.program_table: tuple[int, int, int] = phoff, fields[6], fields[7]
        self._shnum, self._shstrndx = fields[8:]

    @cached_property
    def isa(self) -> Isa | None:
        """None if it is none that Blockwatt runs."""
        own = self.machine, self.bits // 8
        found = (isa for isa, facts in ISAS.items() if (facts.elf_machine, facts.word_size) == own)
        return next(found, None) if self.order == "<" else None

    def read(self, offset: int, size: int) -> bytes:
        self.file.seek(min(offset, self.size))
        return self.file.read(min(size, self.size))

    @cached_property
    def sections(self) -> list[Section]:
        if not self._shoff:
            return []
        layout = self._layout("7I12x", "II4QI20x")
        # The first entry holds what is too large for the file's header.
        *_, count, names_at = layout.unpack(self.read(self._shoff, layout.size))
        rows = self._table(layout, self._shoff, self._shnum or count)
        names_at = names_at if self._shstrndx == 0xFFFF else self._shstrndx
        names = self.read(*rows[names_at][4:6])
        return [Section(text_at(names, name), *rest) for name, *rest in rows]

    def section(self, name: str) -> Section | None:
        found = (s for s in self.sections if s.name == name and s.kind != SHT_NOBITS)
        return next(found, None)

    def data(self, section: Section) -> bytes:
        """Decompressed, if it is compressed."""
        data = b"" if section.kind == SHT_NOBITS else self.read(section.offset, section.size)
        if section.flags & _SHF_COMPRESSED:
            header = self._layout("II4x", "I4xQ8x")
            return _unpacked(data[header.size :], *header.unpack_from(data))
        if section.name.startswith(".zdebug") and data.startswith(b"ZLIB"):
            return _unpacked(data[12:], _ZLIB, int.from_bytes(data[4:12]))
        return data

    @cached_property
    def program_headers(self) -> list[ProgramHeader]:
        offset, entry_size, count = self.program_table
        layout = self._layout("3I4x4I", "IIQQ8x3Q")
        if count and entry_size != layout.size:
            raise ValueError("it has no usable program headers")
        rows = self._table(layout, offset, count)
        if self.bits == 32:
            rows = [(kind, flags, *rest, alignment) for kind, *rest, flags, alignment in rows]
        return list(map(ProgramHeader._make, rows))

    def at_address(self, address: int, size: int) -> bytes:
        for header in self.program_headers:
            if header.kind == PT_LOAD and 0 <= address - header.address < header.file_size:
                return self.read(header.offset + address - header.address, size)
        return b""

    @cached_property
    def code_segments(self) -> tuple[Segment, ...]:
        code = (h for h in self.program_headers if h.kind == PT_LOAD and h.flags & PF_X)
        return tuple(Segment(header.offset, header.address, header.file_size) for header in code)

    @cached_property
    def build_id(self) -> str | None:
        places = [(s.offset, s.size) for s in self.sections if s.kind == SHT_NOTE]
        return self._gnu_note(_NT_GNU_BUILD_ID, places or self._note_segments()).hex() or None

    @property
    def uses_glibc(self) -> bool:
        """It links this note into every program."""
        return bool(self.gnu_note(_NT_GNU_ABI_TAG))

    def gnu_note(self, kind: int) -> bytes:
        return self._gnu_note(kind, self._note_segments())

    def _note_segments(self) -> list[tuple[int, int]]:
        return [(h.offset, h.file_size) for h in self.program_headers if h.kind == _PT_NOTE]

    def _gnu_note(self, wanted: int, places: list[tuple[int, int]]) -> bytes:
        header = struct.Struct(f"{self.order}III")
        for offset, length in places:
            notes = self.read(offset, min(length, _LONGEST_NOTES))
            while len(notes) >= header.size:
                name_size, size, kind = header.unpack_from(notes)
                start = header.size + (name_size + 3 & ~3)
                if kind == wanted and notes[header.size : start] == b"GNU\0":
                    return notes[start : start + size]
                notes = notes[start + (size + 3 & ~3) :]
        return b""

    @cached_property
    def debug_link(self) -> DebugLink | None:
        if (section := self.section(".gnu_debuglink")) is None:
            return None
        data = self.data(section)
        name = os.path.basename(os.fsdecode(data.partition(b"\0")[0]))
        return DebugLink(name, *struct.unpack(f"{self.order}I", data[-4:]))

    @property
    def has_symbols(self) -> bool:
        """More than its exports."""
        return any(section.kind == SHT_SYMTAB for section in self.sections)

    @property
    def has_lines(self) -> bool:
        return bool(self.section(".debug_line") or self.section(".zdebug_line"))

    def _layout(self, narrow: str, wide: str) -> struct.Struct:
        return struct.Struct(self.order + (wide if self.bits == 64 else narrow))

    def _table(self, layout: struct.Struct, offset: int, count: int) -> list[tuple[int, ...]]:
        data = self.read(offset, count * layout.size)
        if len(data) != count * layout.size:
            raise ValueError("a table reaches past the end of the file")
        return list(layout.iter_unpack(data))


@contextmanager
def open_elf(path: str) -> Iterator[ElfFile]:
    with open_file(path) as file:
        if not is_elf(file):
            raise OSError(0, "not an ELF file")
        yield ElfFile(file)


def _unpacked(data: bytes, method: int, size: int) -> bytes:
    if method not in (_ZLIB, _ZSTD) or not 0 < size <= _LARGEST_UNPACKED_BYTES:
        raise ValueError("a section is compressed in an unknown way, or is too large")
    if method == _ZLIB:
        return zlib.decompressobj().decompress(data, size)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    try:
        # As a file, since linkers write several frames.
        return zstd.ZstdFile(io.BytesIO(data)).read(size)
    except (zstd.ZstdError, EOFError) as error:
        raise ValueError(error) from None
