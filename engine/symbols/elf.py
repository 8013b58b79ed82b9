"""The identity and the code symbols of an ELF file."""

import hashlib
import os
import stat
import struct
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from numpy.typing import NDArray

from blockwatt.engine.symbols.table import Symbol

# pyelftools takes about 40 microseconds a symbol, so the tables are read as arrays.
_ENTRY = {
    32: [("name", "u4"), ("value", "u4"), ("size", "u4"), ("info", "u1"), ("", "u1"), ("in", "u2")],
    64: [("name", "u4"), ("info", "u1"), ("", "u1"), ("in", "u2"), ("value", "u8"), ("size", "u8")],
}
_NOTYPE, _FUNC, _IFUNC = 0, 2, 10
#: By binding: global, then weak, then the rest.
_BINDING_RANK = {1: 0, 2: 1}
#: Where bit 0 of a function's address selects the instruction set.
_MODE_BIT_MACHINES = ("EM_ARM", "EM_MIPS")
_NT_GNU_BUILD_ID = 3
_LONGEST_NAME_BYTES = 4096

_ROW = np.dtype([("start", "i8"), ("end", "i8"), ("name", "i8"), ("info", "u1")])


class ElfTable:
    """Finds the symbol that covers a file offset."""

    def __init__(self, rows: NDArray[Any], strings: bytes) -> None:
        self._rows = rows[np.argsort(rows["start"], kind="stable")]
        self._strings = strings
        self._starts: list[int] = self._rows["start"].tolist()
        ends = self._rows["end"]
        # For each row, the one up to it that reaches furthest: a function around another.
        furthest = np.where(ends == np.maximum.accumulate(ends), np.arange(len(ends)), 0)
        self._outer = np.maximum.accumulate(furthest)
        self._chosen: dict[int, Symbol] = {}

    def find(self, offset: int) -> Symbol | None:
        index = bisect_right(self._starts, offset) - 1
        if index < 0:
            return None
        symbol = self._symbol_at(self._starts[index])
        if offset >= symbol.offset + symbol.size:
            symbol = self._symbol_at(self._starts[self._outer[index]])
        return symbol if offset < symbol.offset + symbol.size else None

    def _symbol_at(self, start: int) -> Symbol:
        if start not in self._chosen:
            rows = self._rows[bisect_left(self._starts, start) : bisect_right(self._starts, start)]
            aliases = [(self._name(name), info) for _, _, name, info in rows.tolist()]
            name, _ = min(aliases, key=_alias_rank)
            self._chosen[start] = Symbol(name, start, int(rows["end"].max()) - start)
        return self._chosen[start]

    def _name(self, start: int) -> str:
        raw = self._strings[start : start + _LONGEST_NAME_BYTES].partition(b"\0")[0]
        name = raw.decode(errors="backslashreplace")
        # A version, as in memcpy@@GLIBC_2.14. Go puts module versions inside names.
        base, at, version = name.partition("@")
        return base if base and at and version.lstrip("@")[:1].isupper() else name


def _alias_rank(alias: tuple[str, int]) -> tuple[bool, int, int, int, str]:
    """Prefer the name that a programmer wrote: `malloc` to `__libc_malloc`."""
    name, info = alias
    underscores = len(name) - len(name.lstrip("_"))
    return info & 15 == _NOTYPE, underscores, _BINDING_RANK.get(info >> 4, 2), len(name), name


@dataclass(frozen=True)
class ImageFile:
    sha256: str | None = None
    build_id: str | None = None
    symbols: ElfTable | None = None
    #: Why an ELF file's symbols could not be read.
    problem: str | None = None


def read_image(path: str) -> ImageFile:
    """Whatever can be learned of the file. Never fails: the guest runs whatever we make of it."""
    try:
        with _open_regular(path) as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            return _read_elf(file, sha256)
    except OSError as error:
        return ImageFile(problem=error.strerror)


def file_sha256(path: str) -> str | None:
    try:
        with _open_regular(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _open_regular(path: str) -> Any:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "not a regular file")
    return os.fdopen(descriptor, "rb")


def _read_elf(file: BinaryIO, sha256: str) -> ImageFile:
    if _read(file, 0, 4) != b"\x7fELF":
        return ImageFile(sha256)
    try:
        elf: Any = ELFFile(file)
        # Headers alone: pyelftools' own section objects parse whole hash tables when made.
        sections = []
        for index in range(elf.num_sections()):
            file.seek(elf["e_shoff"] + index * elf.structs.Elf_Shdr.sizeof())
            sections.append(elf.structs.Elf_Shdr.parse_stream(file))
        return ImageFile(sha256, _build_id(elf, sections), _symbols(elf, sections))
    except Exception:  # A damaged file makes pyelftools and NumPy raise errors of every kind.
        return ImageFile(sha256, problem="its section or symbol tables are damaged")


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(min(size, os.fstat(file.fileno()).st_size))


def _build_id(elf: Any, sections: list[Any]) -> str | None:
    header = struct.Struct("<III" if elf.little_endian else ">III")
    for section in sections:
        if section.sh_type != "SHT_NOTE":
            continue
        notes = _read(elf.stream, section.sh_offset, min(section.sh_size, 65536))
        while len(notes) >= header.size:
            name_size, size, kind = header.unpack_from(notes)
            start = header.size + (name_size + 3 & ~3)
            if kind == _NT_GNU_BUILD_ID and notes[header.size : start] == b"GNU\0":
                return notes[start : start + size].hex()
            notes = notes[start + (size + 3 & ~3) :]
    return None


def _symbols(elf: Any, sections: list[Any]) -> ElfTable | None:
    parts, strings = [], b""
    for section in sections:
        if section.sh_type in ("SHT_SYMTAB", "SHT_DYNSYM"):
            names = sections[section.sh_link]
            text = _read(elf.stream, names.sh_offset, names.sh_size) + b"\0\0"
            rows = _code_rows(elf, sections, section, text)
            rows["name"] += len(strings)
            parts.append(rows)
            strings += text
            if len(parts) == 2:
                break
    return ElfTable(np.concatenate(parts), strings) if parts else None


def _code_rows(elf: Any, sections: list[Any], table: Any, strings: bytes) -> NDArray[Any]:
    layout = np.dtype(_ENTRY[elf.elfclass]).newbyteorder("<" if elf.little_endian else ">")
    data = _read(elf.stream, table.sh_offset, table.sh_size)
    entries = np.frombuffer(data, layout, len(data) // layout.itemsize)
    is_code = [bool(section.sh_flags & SH_FLAGS.SHF_EXECINSTR) for section in sections]
    wanted = np.array([*is_code, False]).take(entries["in"], mode="clip")
    kind = entries["info"] & 15
    wanted &= (kind == _NOTYPE) | (kind == _FUNC) | (kind == _IFUNC)
    entries = entries[wanted & (entries["name"] < len(strings) - 2)]
    entries = entries[_has_real_name(entries, strings)]

    def of_section(field: str) -> NDArray[np.int64]:
        values = np.array([section[field] for section in sections], np.uint64)
        return values.take(entries["in"]).astype(np.int64)

    address = entries["value"].astype(np.int64)
    if elf["e_machine"] in _MODE_BIT_MACHINES:
        address &= ~1
    rows = np.empty(len(entries), _ROW)
    rows["start"] = address - of_section("sh_addr") + of_section("sh_offset")
    rows["end"] = rows["start"] + entries["size"].astype(np.int64)
    rows["name"], rows["info"] = entries["name"], entries["info"]
    section_end = of_section("sh_offset") + of_section("sh_size")
    inside = (of_section("sh_offset") <= rows["start"]) & (rows["start"] < section_end)
    inside &= (rows["start"] >= 0) & (rows["end"] >= rows["start"])
    if table.sh_type == "SHT_DYNSYM":
        # What follows an export of no size may be any stripped function, so it names itself only.
        rows["end"] = np.maximum(rows["end"], rows["start"] + 1)
        return rows[inside]
    return _extend_labels(rows[inside], section_end[inside])


def _has_real_name(entries: NDArray[Any], strings: bytes) -> NDArray[np.bool_]:
    """False for mapping symbols ($a, $t, $d, $x) and an assembler's local labels (.L1, $L1)."""
    text = np.frombuffer(strings, np.uint8)
    first, second = text[entries["name"]], text[entries["name"] + 1]
    marker = (first == ord("$")) | ((first == ord(".")) & (second == ord("L")))
    real: NDArray[np.bool_] = (first != 0) & ~(marker & (entries["info"] & 15 == _NOTYPE))
    return real


def _extend_labels(rows: NDArray[Any], section_end: NDArray[np.int64]) -> NDArray[Any]:
    """Symbols of no size reach to the next symbol, unless they lie inside a function."""
    is_label = rows["end"] == rows["start"]
    sized, labels = np.sort(rows[~is_label], order="start"), rows[is_label]
    following = np.append(np.sort(rows["start"]), np.iinfo(np.int64).max)
    next_start = following[np.searchsorted(following, labels["start"], side="right")]
    labels["end"] = np.minimum(next_start, section_end[is_label])
    reach = np.append(0, np.maximum.accumulate(sized["end"]))
    outside = reach[np.searchsorted(sized["start"], labels["start"], "right")] <= labels["start"]
    return np.concatenate([sized, labels[outside]])
