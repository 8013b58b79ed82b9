"""Names for the linker's stubs: each jumps through a slot, whose relocation names the callee."""

import re
import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockwatt.engine.symbols import file
from blockwatt.engine.symbols.demangle import demangle
from blockwatt.engine.symbols.elf import ElfTable, name_at, read_entries
from blockwatt.engine.symbols.file import ElfFile, Section
from blockwatt.engine.symbols.table import Symbol

_SECTIONS = (".plt", ".plt.sec", ".plt.got", ".iplt", ".MIPS.stubs")

#: Each stub's offset in a section's code and the address of its slot, given the code, its address
#: and that of the GOT.
Slots = Iterator[tuple[int, int]]


def _x86(code: bytes, address: int, got: int, wide: bool = False) -> Slots:
    # endbr, bnd, jmp *slot; stubs take 8 or 16 bytes.
    stub = re.compile(rb"(?:\xf3\x0f\x1e[\xfa\xfb])?\xf2?\xff([\x25\xa3])(....)", re.DOTALL)
    for start in range(0, len(code), 8):
        if found := stub.match(code, start):
            base = address + found.end() if wide else got * (found[1] == b"\xa3")
            yield start, base + int.from_bytes(found[2], "little", signed=True)


def _x86_64(code: bytes, address: int, got: int) -> Slots:
    return _x86(code, address, got, wide=True)


def _aarch64(code: bytes, address: int, _: int) -> Slots:
    words = _words(code)
    for n, word in enumerate(words[:-1]):
        # [bti c;] adrp x16, page; ldr x17, [x16, #offset]
        if word & 0x9F00001F == 0x90000010 and words[n + 1] & 0xFFC003FF == 0xF9400211:
            pages = _signed((word >> 3 & 0x1FFFFC) | (word >> 29 & 3), 21)
            page = (address + 4 * n & ~0xFFF) + (pages << 12)
            start = n - (n > 0 and words[n - 1] == 0xD503245F)
            yield 4 * start, page + (words[n + 1] >> 10 & 0xFFF) * 8


def _arm(code: bytes, address: int, _: int) -> Slots:
    words = _words(code)
    start = slot = 0
    for n, word in enumerate(words):
        rotation = (word >> 8 & 15) * 2
        immediate = (word & 255) >> rotation | (word & 255) << 32 - rotation
        # [bx pc, for Thumb;] add ip, pc, #a; add ip, ip, #b; ...; ldr pc, [ip, #c]!
        if word >> 12 == 0xE28FC:
            start = n - (n > 0 and words[n - 1] & 0xFFFF == 0x4778)
            slot = address + 4 * n + 8 + immediate
        elif word >> 12 == 0xE28CC:
            slot += immediate
        elif word >> 12 == 0xE5BCF:
            yield 4 * start, slot + (word & 0xFFF)
        # LLD's long form: ldr ip, offset; add ip, ip, pc; ldr pc, [ip]; offset
        elif word == 0xE59FC004 and n + 3 < len(words):
            yield 4 * n, address + 4 * n + 12 + words[n + 3]


def _mips(code: bytes, _address: int, _got: int) -> Slots:
    words = _words(code)
    for n, word in enumerate(words[:-1]):
        # lui t7, high; lw t9, low(t7)
        if word >> 16 == 0x3C0F and words[n + 1] >> 16 == 0x8DF9:
            yield 4 * n, (word << 16) + _signed(words[n + 1], 16)


_DECODERS: dict[int, Callable[[bytes, int, int], Slots]] = {
    file.EM_386: _x86,
    file.EM_X86_64: _x86_64,
    file.EM_AARCH64: _aarch64,
    file.EM_ARM: _arm,
    file.EM_MIPS: _mips,
}


def _words(code: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(code) // 4}I", code)


def _signed(value: int, bits: int) -> int:
    sign = 1 << bits - 1
    return (value & 2 * sign - 1 ^ sign) - sign


class Stubs:
    """What is no stub of one callee, such as the way to the lazy resolver, is called .plt."""

    def __init__(self, elf: ElfFile) -> None:
        self._sections = [s for s in elf.sections if s.name in _SECTIONS and s.is_code]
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
            # lw t9, resolver(gp); move t7, ra; jalr t9; li t8, symbol
            words = _words(code)
            for n, word in enumerate(words[:-3]):
                if word == 0x8F998010 and words[n + 3] >> 16 in (0x2418, 0x3418):
                    yield 4 * n, self._name(words[n + 3] & 0xFFFF)
            return
        if elf.machine not in _DECODERS:
            return
        got = elf.section(".got.plt") or elf.section(".got")
        found = _DECODERS[elf.machine](code, section.address, got.address if got else 0)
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
        tables = [s for s in self._elf.sections if s.kind == file.SHT_DYNSYM]
        return read_entries(self._elf, tables[0]) if tables else (np.zeros(0), b"")

    @cached_property
    def _relocations(self) -> list[NDArray[Any]]:
        """Rows of slot, symbol and type, and perhaps an addend."""
        tables, word = [], np.dtype(f"{self._elf.order}u{self._elf.bits // 8}")
        for section in self._elf.sections:
            # Those with no address were kept for tools, and are not the loader's.
            if section.kind in (file.SHT_REL, file.SHT_RELA) and section.address:
                width, data = 2 + (section.kind == file.SHT_RELA), self._elf.data(section)
                rows = len(data) // (width * word.itemsize)
                tables.append(np.frombuffer(data, word, rows * width).reshape(rows, width))
        return tables
