"""Names places in an image's data by its variables."""

from contextlib import suppress

import numpy as np

from blockwatt.engine.symbols.demangle import demangle
from blockwatt.engine.symbols.elf import DAMAGE, PT_LOAD, SHT_DYNSYM, SHT_SYMTAB, name_at, open_elf
from blockwatt.engine.symbols.symtab import read_entries

_OBJECT = 1


class Variables:
    """From the file's own symbol tables. One that cannot be read has none."""

    def __init__(self, path: str) -> None:
        self._tables, self._segments = [], []
        with suppress(OSError, *DAMAGE), open_elf(path) as elf:
            self._segments = [header for header in elf.program_headers if header.kind == PT_LOAD]
            for section in elf.sections:
                if section.kind in (SHT_SYMTAB, SHT_DYNSYM):
                    entries, strings = read_entries(elf, section)
                    self._tables.append((entries[entries["info"] & 15 == _OBJECT], strings))

    def name(self, offset: int) -> str | None:
        """Such as "queue+0x28". What a segment has beyond its file's bytes counts on from those."""
        for segment in reversed(self._segments):
            if 0 <= offset - segment.offset < segment.memory_size:
                return self._covering(offset - segment.offset + segment.address)
        return None

    def _covering(self, address: int) -> str | None:
        for entries, strings in self._tables:
            starts = entries["value"].astype(np.uint64)
            for entry in entries[(starts <= address) & (address < starts + entries["size"])]:
                name = demangle(name_at(strings, int(entry["name"])))
                within = address - int(entry["value"])
                return f"{name}+{within:#x}" if within else name
        return None
