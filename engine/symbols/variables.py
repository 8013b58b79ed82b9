"""Names places in an image's data by its variables."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockwatt.engine.symbols.demangle import demangle
from blockwatt.engine.symbols.elf import (
    DAMAGE,
    PT_LOAD,
    SHT_DYNSYM,
    SHT_SYMTAB,
    ElfFile,
    ProgramHeader,
    Section,
    name_at,
    open_elf,
)
from blockwatt.engine.symbols.symtab import read_entries

_OBJECT, _THREAD_LOCAL = 1, 6
_SHF_ALLOC, _SHF_TLS = 2, 0x400
#: Symbols of later sections are absolute, or the like.
_SHN_LORESERVE = 0xFF00
_END = 2**63 - 1


class Variable(NamedTuple):
    name: str
    start: int
    size: int


class Stretch(NamedTuple):
    """Addresses that all have the same variable, or none."""

    start: int
    end: int
    variable: Variable | None


class _Table:
    def __init__(self, tables: list[tuple[NDArray[Any], bytes]], kind: int) -> None:
        rows, self._strings = [np.zeros((3, 0), np.int64)], b""
        for entries, strings in tables:
            is_defined = (entries["in"] > 0) & (entries["in"] < _SHN_LORESERVE)
            own = entries[(entries["info"] & 15 == kind) & is_defined & (entries["size"] > 0)]
            start, size, name = (own[key].astype(np.int64) for key in ("value", "size", "name"))
            rows.append(np.array([start, start + size, name + len(self._strings)]))
            self._strings += strings
        table = np.concatenate(rows, axis=1)
        self._starts, self._ends, self._names = table[:, np.argsort(table[0], kind="stable")]
        #: The furthest that any variable up to each one reaches.
        self._reach = np.maximum.accumulate(self._ends)

    def find(self, address: int) -> Stretch:
        """Of variables that overlap, the one that begins first has it all."""
        first = int(np.searchsorted(self._reach, address, "right"))
        start = int(self._reach[first - 1]) if first else 0
        if first == len(self._starts):
            return Stretch(start, _END, None)
        own, end = int(self._starts[first]), int(self._ends[first])
        if address < own:
            return Stretch(start, own, None)
        aliases = self._names[first : np.searchsorted(self._starts, own, "right")]
        # The name that a programmer wrote: `environ` rather than `__environ`.
        names = (name_at(self._strings, at) for at in aliases.tolist())
        name = min(names, key=lambda name: (name.startswith("_"), len(name), name))
        return Stretch(max(start, own), end, Variable(demangle(name), own, end - own))


def _tables(elf: ElfFile) -> list[tuple[NDArray[Any], bytes]]:
    return [read_entries(elf, s) for s in elf.sections if s.kind in (SHT_SYMTAB, SHT_DYNSYM)]


class Variables:
    """From the file's own symbol tables. One that cannot be read has none."""

    def __init__(
        self, path: str, debug_file: Callable[[ElfFile], str | None] | None = None
    ) -> None:
        """`debug_file` may give the path of one that has the symbols of a stripped file."""
        self._segments: list[ProgramHeader] = []
        self._sections: list[Section] = []
        tables = []
        with suppress(OSError, *DAMAGE), open_elf(path) as elf:
            self._segments = [header for header in elf.program_headers if header.kind == PT_LOAD]
            self._sections = [s for s in elf.sections if s.flags & _SHF_ALLOC and s.size]
            tables += _tables(elf)
            if debug_file and not elf.has_symbols and (other := debug_file(elf)):
                with open_elf(other) as debug:
                    tables += _tables(debug)
        self._globals, self._thread_locals = _Table(tables, _OBJECT), _Table(tables, _THREAD_LOCAL)

    def name(self, offset: int) -> str | None:
        """Such as "queue+0x28". What a segment has beyond its file's bytes counts on from those."""
        for segment in reversed(self._segments):
            if 0 <= offset - segment.offset < segment.memory_size:
                address = offset - segment.offset + segment.address
                if found := self._globals.find(address).variable:
                    within = address - found.start
                    return f"{found.name}+{within:#x}" if within else found.name
                break
        return None

    def at(self, address: int) -> Stretch:
        """By the addresses that it was linked for. A section stands for what has no symbol."""
        start, end, variable = self._globals.find(address)
        for section in () if variable else self._sections:
            after = section.address + section.size
            if section.flags & _SHF_TLS:
                continue
            if section.address <= address < after:
                variable = Variable(f"[{section.name}]", section.address, 0)
                return Stretch(max(start, section.address), min(end, after), variable)
            if after <= address:
                start = max(start, after)
            else:
                end = min(end, section.address)
        return Stretch(start, end, variable)

    def thread_local(self, offset: int) -> Stretch:
        """By offset in a thread's copy of the image's thread-local variables."""
        return self._thread_locals.find(offset)
