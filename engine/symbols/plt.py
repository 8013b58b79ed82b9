"""Names for the linker's stubs: each jumps through a slot, whose relocation names the callee."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockwatt.engine.symbols.demangle import demangle
from blockwatt.engine.symbols.elf import SHT_DYNSYM, SHT_REL, SHT_RELA, ElfFile, Section, name_at
from blockwatt.engine.symbols.isas import STUB_SECTIONS, conventions_of, mips_lazy_stubs
from blockwatt.engine.symbols.symtab import ElfTable, read_entries
from blockwatt.engine.symbols.table import Symbol


class Stubs:
    """What is no stub of one callee, such as the way to the lazy resolver, is called .plt."""

    def __init__(self, elf: ElfFile) -> None:
        self._sections = [s for s in elf.sections if s.name in STUB_SECTIONS and s.is_code]
        #: By address: the callee's name, or the address of the resolver of an indirect function.
        self._callees: dict[int, str | int] = {}
        reader = _Reader(elf)
        for section in self._sections:
            self._callees[section.address] = ""
            self._callees |= {section.address + at: name for at, name in reader.callees(section)}
        self._starts = sorted(self._callees)

    def find(self, address: int, table: ElfTable) -> Symbol | None:
        for section in self._sections:
            if 0 <= address - section.address < section.size:
                index = bisect_right(self._starts, address)
                start = self._starts[index - 1]
                end = min([*self._starts[index : index + 1], section.address + section.size])
                callee = self._callees[start]
                if isinstance(callee, int):
                    callee = found.name if (found := table.find(callee & ~1)) else ""
                return Symbol(f"{demangle(callee)}@plt" if callee else ".plt", start, end - start)
        return None


class _Reader:
    def __init__(self, elf: ElfFile) -> None:
        self._elf = elf

    def callees(self, section: Section) -> Iterator[tuple[int, str | int]]:
        elf, code = self._elf, self._elf.data(section)
        if section.name == ".MIPS.stubs":
            yield from ((start, self._name(symbol)) for start, symbol in mips_lazy_stubs(code))
            return
        got = elf.section(".got.plt") or elf.section(".got")
        found = conventions_of(elf).slots(code, section.address, got.address if got else 0)
        stubs = {slot & (1 << elf.bits) - 1: start for start, slot in found}
        for table in self._relocations:
            rows = table[np.isin(table[:, 0], np.array(list(stubs), table.dtype))]
            for slot, info, *addend in rows.tolist():
                if symbol := info >> (32 if elf.bits == 64 else 8):
                    yield stubs[slot], self._name(symbol)
                else:
                    in_slot = int.from_bytes(elf.at_address(slot, elf.bits // 8), "little")
                    yield stubs[slot], addend[0] if addend else in_slot

    def _name(self, symbol: int) -> str:
        entries, strings = self._imports
        return name_at(strings, int(entries[symbol]["name"])) if symbol < len(entries) else ""

    @cached_property
    def _imports(self) -> tuple[NDArray[Any], bytes]:
        tables = [s for s in self._elf.sections if s.kind == SHT_DYNSYM]
        return read_entries(self._elf, tables[0]) if tables else (np.zeros(0), b"")

    @cached_property
    def _relocations(self) -> list[NDArray[Any]]:
        """Rows of slot, symbol and type, and perhaps an addend."""
        tables, word = [], np.dtype(f"{self._elf.order}u{self._elf.bits // 8}")
        for section in self._elf.sections:
            # Those with no address were kept for tools, and are not the loader's.
            if section.kind in (SHT_REL, SHT_RELA) and section.address:
                width, data = 2 + (section.kind == SHT_RELA), self._elf.data(section)
                rows = len(data) // (width * word.itemsize)
                tables.append(np.frombuffer(data, word, rows * width).reshape(rows, width))
        return tables
