"""The code symbols of an ELF file, by the addresses that it was linked for."""

from bisect import bisect_left, bisect_right
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockwatt.engine.symbols.demangle import demangle
from blockwatt.engine.symbols.elf import SHT_DYNSYM, SHT_SYMTAB, ElfFile, Section, name_at
from blockwatt.engine.symbols.go.table import go_table
from blockwatt.engine.symbols.isas import conventions_of
from blockwatt.engine.symbols.table import Symbol

_ENTRY = {
    32: [("name", "u4"), ("value", "u4"), ("size", "u4"), ("info", "u1"), ("", "u1"), ("in", "u2")],
    64: [("name", "u4"), ("info", "u1"), ("", "u1"), ("in", "u2"), ("value", "u8"), ("size", "u8")],
}
_NOTYPE, _FUNC, _IFUNC = 0, 2, 10
#: By binding: global, then weak, then the rest.
_BINDING_RANK = {1: 0, 2: 1}

_ROW = np.dtype([("start", "i8"), ("end", "i8"), ("name", "i8"), ("info", "u1")])


class Part(NamedTuple):
    """The code symbols of one table."""

    rows: NDArray[Any]
    strings: bytes


class ElfTable:
    """Finds the symbol that covers an address. Names are demangled as they are found."""

    def __init__(self, parts: list[Part]) -> None:
        rows = np.concatenate([np.zeros(0, _ROW), *(part.rows for part in parts)])
        bases = np.cumsum([0, *(len(part.strings) for part in parts)])[:-1]
        rows["name"] += np.repeat(bases, [len(part.rows) for part in parts])
        self._rows = rows[np.argsort(rows["start"], kind="stable")]
        self._strings = b"".join(part.strings for part in parts)
        self._starts: list[int] = self._rows["start"].tolist()
        ends = self._rows["end"]
        # For each row, the one up to it that reaches furthest: a function around another.
        furthest = np.where(ends == np.maximum.accumulate(ends), np.arange(len(ends)), 0)
        self._outer = np.maximum.accumulate(furthest)
        self._chosen: dict[int, Symbol] = {}

    def find(self, address: int) -> Symbol | None:
        index = bisect_right(self._starts, address) - 1
        if index < 0:
            return None
        symbol = self._symbol_at(self._starts[index])
        if address >= symbol.offset + symbol.size:
            symbol = self._symbol_at(self._starts[self._outer[index]])
        return symbol if address < symbol.offset + symbol.size else None

    def _symbol_at(self, start: int) -> Symbol:
        if start not in self._chosen:
            rows = self._rows[bisect_left(self._starts, start) : bisect_right(self._starts, start)]
            aliases = [(name_at(self._strings, name), info) for _, _, name, info in rows.tolist()]
            name, _ = min(aliases, key=_alias_rank)
            self._chosen[start] = Symbol(demangle(name), start, int(rows["end"].max()) - start)
        return self._chosen[start]


def _alias_rank(alias: tuple[str, int]) -> tuple[bool, int, int, int, str]:
    """Prefer the name that a programmer wrote: `malloc` to `__libc_malloc`."""
    name, info = alias
    underscores = len(name) - len(name.lstrip("_"))
    return info & 15 == _NOTYPE, underscores, _BINDING_RANK.get(info >> 4, 2), len(name), name


def read_parts(elf: ElfFile) -> list[Part]:
    tables = {s.kind: s for s in elf.sections if s.kind in (SHT_SYMTAB, SHT_DYNSYM)}
    return [_code_part(elf, table) for table in tables.values()]


def read_go(elf: ElfFile, known: list[Part]) -> list[Part]:
    """The functions of Go's own table that those parts lack."""
    if (table := go_table(elf)) is None:
        return []
    found = [(start, end, name, _FUNC) for name, start, end, _ in table.functions]
    rows = np.array(found, _ROW)
    for part in known:
        rows = rows[~np.isin(rows["start"], part.rows["start"])]
    return [Part(rows, table.names)]


def read_entries(elf: ElfFile, table: Section) -> tuple[NDArray[Any], bytes]:
    """A symbol table as it is, and its strings."""
    layout = np.dtype(_ENTRY[elf.bits]).newbyteorder("<" if elf.order == "<" else ">")
    data = elf.data(table)
    strings = elf.data(elf.sections[table.link]) + b"\0\0"
    return np.frombuffer(data, layout, len(data) // layout.itemsize), strings


def _code_part(elf: ElfFile, table: Section) -> Part:
    entries, strings = read_entries(elf, table)
    is_code = [section.is_code for section in elf.sections]
    wanted = np.array([*is_code, False]).take(entries["in"], mode="clip")
    kind = entries["info"] & 15
    wanted &= (kind == _NOTYPE) | (kind == _FUNC) | (kind == _IFUNC)
    entries = entries[wanted & (entries["name"] < len(strings) - 2)]
    entries = entries[_has_real_name(entries, strings)]

    places = np.array([(section.address, section.size) for section in elf.sections], np.uint64)
    section_start, section_size = places.astype(np.int64)[entries["in"]].T
    section_end = section_start + section_size
    rows = np.empty(len(entries), _ROW)
    rows["start"] = entries["value"].astype(np.int64) & conventions_of(elf).address_mask
    rows["end"] = rows["start"] + entries["size"].astype(np.int64)
    rows["name"], rows["info"] = entries["name"], entries["info"]
    inside = (section_start <= rows["start"]) & (rows["start"] < section_end)
    inside &= (rows["start"] >= 0) & (rows["end"] >= rows["start"])
    if table.kind == SHT_DYNSYM:
        # What follows an export of no size may be any stripped function, so it names itself only.
        rows["end"] = np.maximum(rows["end"], rows["start"] + 1)
        return Part(rows[inside], strings)
    return Part(_extend_labels(rows[inside], section_end[inside]), strings)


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
    sized, labels = rows[~is_label], rows[is_label]
    sized = sized[np.argsort(sized["start"])]
    following = np.append(np.sort(rows["start"]), np.iinfo(np.int64).max)
    next_start = following[np.searchsorted(following, labels["start"], side="right")]
    labels["end"] = np.minimum(next_start, section_end[is_label])
    reach = np.append(0, np.maximum.accumulate(sized["end"]))
    outside = reach[np.searchsorted(sized["start"], labels["start"], "right")] <= labels["start"]
    return np.concatenate([sized, labels[outside]])
