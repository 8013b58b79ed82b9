"""Reads HotSpot's C++ objects by the tables that libjvm.so exports for debuggers."""

import struct
from collections.abc import Iterator

from blockwatt.engine.counting.generated.memory import GuestMemory
from blockwatt.engine.counting.images import Origin
from blockwatt.engine.symbols.elf import PT_LOAD, SHT_DYNSYM, SHT_SYMTAB, ElfFile, open_elf

_EXPORTED = "gHotSpotVM"
#: The one thing that those tables lack: the list of the stubs' names.
STUB_LIST = "_ZN12StubCodeDesc5_listE"
#: Several times what any version has.
_MOST_ROWS = 10_000
_MAX_TEXT_BYTES = 256


class VmStructs:
    """A field is `Type::_name`. One that this version lacks raises `KeyError`, and a read of
    memory that is not mapped raises `ValueError`."""

    def __init__(self, memory: GuestMemory, library: Origin) -> None:
        self.word_size = memory.word_size
        self._peek = memory.peek
        with open_elf(library.path) as elf:
            first = next(header for header in elf.program_headers if header.kind == PT_LOAD)
            bias = first.offset - first.address - library.shift
            self.symbols = {name: address + bias for name, address in _variables(elf)}
        #: The offset of each field, or its address if it is static.
        self.fields: dict[str, int] = {}
        columns = "TypeName", "FieldName", "Offset", "Address"
        for owner, name, offset, address in self._rows("Struct", *columns):
            key = f"{self.text(self.word(owner))}::{self.text(self.word(name))}"
            self.fields[key] = self.word(address) or self.word(offset)
        self.sizes = {
            self.text(self.word(name)): self.word(size)
            for name, size in self._rows("Type", "TypeName", "Size")
        }

    def _rows(self, table: str, *columns: str) -> Iterator[list[int]]:
        """The addresses of each row's columns. A row with no first column ends the table."""
        prefix = _EXPORTED + table
        start = self.word(self.symbols[f"{prefix}s"])
        stride = self.word(self.symbols[f"{prefix}EntryArrayStride"])
        offsets = [self.word(self.symbols[f"{prefix}Entry{name}Offset"]) for name in columns]
        for row in range(start, start + _MOST_ROWS * stride, stride):
            if not self.word(row + offsets[0]):
                return
            yield [row + offset for offset in offsets]

    def offset(self, *names: str) -> int:
        """Of the first of these that this version has."""
        return self.fields[next((name for name in names if name in self.fields), names[0])]

    def read(self, address: int, size: int) -> bytes:
        data = self._peek(address, size)
        if len(data) < size:
            raise ValueError(f"nothing is mapped at {address:#x}")
        return data

    def number(self, address: int, size: int) -> int:
        return int.from_bytes(self.read(address, size), "little")

    def word(self, address: int) -> int:
        return self.number(address, self.word_size)

    def get(self, base: int, field: str, size: int = 0) -> int:
        """A word, unless it has a size. The base of a static field is 0."""
        return self.number(base + self.fields[field], size or self.word_size)

    def text(self, address: int) -> str:
        data = self._peek(address, _MAX_TEXT_BYTES).partition(b"\0")[0]
        return data.decode(errors="backslashreplace")


def _variables(elf: ElfFile) -> Iterator[tuple[str, int]]:
    for table in elf.sections:
        if table.kind not in (SHT_DYNSYM, SHT_SYMTAB):
            continue
        strings, names = elf.data(elf.sections[table.link]), {}
        wanted = (_EXPORTED if table.kind == SHT_DYNSYM else STUB_LIST).encode()
        at = -1
        while (at := strings.find(wanted, at + 1)) >= 0:
            names[at] = strings[at : strings.index(0, at)].decode(errors="replace")
        rows = struct.iter_unpack("<I4xQ8x" if elf.bits == 64 else "<II8x", elf.data(table))
        yield from ((names[name], address) for name, address in rows if name in names)
