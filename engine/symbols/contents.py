"""The ELF files that a mapped file holds: itself, or the libraries of an archive."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from blockwatt.engine.symbols.archives import entry_at
from blockwatt.engine.symbols.elf import DAMAGE, PT_LOAD, ElfFile, is_elf
from blockwatt.engine.symbols.file import part_of

#: What is mapped from an archive begins on a page of it.
_PAGE_BYTES = 4096


@dataclass(frozen=True, eq=False)
class Member:
    """A file inside another, or all of that."""

    #: What follows the outer file's path.
    suffix: str = ""
    offset: int = 0
    size: int | None = None
    #: The offsets in the outer file that a loader maps. None at all unless it is an ELF file.
    loaded: range = range(0)


class Contents:
    """Holds until the file is written to. Reads nothing until it is asked."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._inner: list[Member] = []
        self._searched_pages = {0}

    def member_at(self, offset: int, search: bool) -> Member:
        """Unless it may `search`, it knows only those that were found before."""
        if offset in self._whole.loaded:
            return self._whole
        for member in self._inner:
            if offset in member.loaded:
                return member
        return (self._search(offset) if search else None) or self._whole

    @cached_property
    def _whole(self) -> Member:
        return Member(loaded=self._loaded_from(0))

    def _search(self, offset: int) -> Member | None:
        for start in range(offset & -_PAGE_BYTES, 0, -_PAGE_BYTES):
            if start in self._searched_pages:
                break
            self._searched_pages.add(start)
            if loaded := self._loaded_from(start):
                self._inner.append(Member(*entry_at(part_of(self._fd), start), loaded))
                if offset in loaded:
                    return self._inner[-1]
        return None

    def _loaded_from(self, start: int) -> range:
        with suppress(OSError, *DAMAGE):
            if is_elf(file := part_of(self._fd, start)):
                loads = (h for h in ElfFile(file).program_headers if h.kind == PT_LOAD)
                size = max(header.offset + header.file_size for header in loads)
                return range(start, start + size + -size % _PAGE_BYTES)
        return range(0)
