"""An ELF file's headers and sections.

Not by pyelftools: importing it and building its structures take a tenth of a short recording.
"""

import hashlib
import io
import os
import stat
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import BinaryIO, NamedTuple

EM_386, EM_MIPS, EM_ARM, EM_X86_64, EM_AARCH64 = 3, 8, 40, 62, 183
SHT_SYMTAB, SHT_RELA, SHT_NOTE, SHT_NOBITS, SHT_REL, SHT_DYNSYM = 2, 4, 7, 8, 9, 11
_SHF_EXECINSTR, _SHF_COMPRESSED = 4, 0x800
_PT_LOAD, _PT_NOTE, _PF_X = 1, 4, 1
_NT_GNU_BUILD_ID = 3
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


@contextmanager
def open_regular(path: str) -> Iterator[BinaryIO]:
    """Never a device or a pipe, whose mere opening may act or wait."""
    if "\0" in path or not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(0, "not a regular file")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise OSError(0, "not a regular file")
        yield file


def is_elf(file: BinaryIO) -> bool:
    # Files under /proc claim to be empty, and reading some of them has effects.
    return os.fstat(file.fileno()).st_size > 0 and os.pread(file.fileno(), 4, 0) == b"\x7fELF"


def text_at(strings: bytes, start: int) -> str:
    raw = strings[start : start + _LONGEST_NAME_BYTES].partition(b"\0")[0]
    return raw.decode(errors="backslashreplace")


def digest(file: BinaryIO) -> str:
    file.seek(0)
    sha256 = hashlib.sha256()
    while chunk := file.read(1 << 18):
        sha256.update(chunk)
    return sha256.hexdigest()


def file_sha256(path: str) -> str | None:
    try:
        with open_regular(path) as file:
            return digest(file)
    except OSError:
        return None


class ElfFile:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self._size = file.seek(0, os.SEEK_END)
        head = self.read(0, 64)
        self.bits = {1: 32, 2: 64}[head[4]]
        self.order = {1: "<", 2: ">"}[head[5]]
        self.machine, *tables = self._layout("18xH4x4xII8xH2xHH", "18xH4x8xQQ8xH2xHH").unpack_from(
            head
        )
        self._phoff, self._shoff, self._phnum, self._shnum, self._shstrndx = tables

    def read(self, offset: int, size: int) -> bytes:
        self.file.seek(min(offset, self._size))
        return self.file.read(min(size, self._size))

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

    def at_address(self, address: int, size: int) -> bytes:
        for kind, _, offset, start, length in self._program_headers:
            if kind == _PT_LOAD and start <= address < start + length:
                return self.read(offset + address - start, size)
        return b""

    @cached_property
    def code_segments(self) -> tuple[Segment, ...]:
        return tuple(
            Segment(*place)
            for kind, flags, *place in self._program_headers
            if kind == _PT_LOAD and flags & _PF_X
        )

    @cached_property
    def build_id(self) -> str | None:
        places = [(s.offset, s.size) for s in self.sections if s.kind == SHT_NOTE] or [
            (offset, size) for kind, _, offset, _, size in self._program_headers if kind == _PT_NOTE
        ]
        header = struct.Struct(f"{self.order}III")
        for offset, length in places:
            notes = self.read(offset, min(length, _LONGEST_NOTES))
            while len(notes) >= header.size:
                name_size, size, kind = header.unpack_from(notes)
                start = header.size + (name_size + 3 & ~3)
                if kind == _NT_GNU_BUILD_ID and notes[header.size : start] == b"GNU\0":
                    return notes[start : start + size].hex() or None
                notes = notes[start + (size + 3 & ~3) :]
        return None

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

    @cached_property
    def _program_headers(self) -> list[tuple[int, ...]]:
        """Type, flags, offset, address and size in the file."""
        rows = self._table(self._layout("3I4xI4xI4x", "IIQQ8xQ16x"), self._phoff, self._phnum)
        return rows if self.bits == 64 else [(kind, flags, *rest) for kind, *rest, flags in rows]

    def _layout(self, narrow: str, wide: str) -> struct.Struct:
        return struct.Struct(self.order + (wide if self.bits == 64 else narrow))

    def _table(self, layout: struct.Struct, offset: int, count: int) -> list[tuple[int, ...]]:
        data = self.read(offset, count * layout.size)
        if len(data) != count * layout.size:
            raise ValueError("a table reaches past the end of the file")
        return list(layout.iter_unpack(data))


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
