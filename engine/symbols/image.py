"""An image's identity and its symbols, from its own file and from those that go with it."""

from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, replace

from blockwatt.engine.protocol import Excerpt
from blockwatt.engine.symbols.elf import DAMAGE, Segment, open_elf
from blockwatt.engine.symbols.excerpt import elf_of
from blockwatt.engine.symbols.file import digest
from blockwatt.engine.symbols.plt import Stubs
from blockwatt.engine.symbols.search import Build, Search, described, mini_debug
from blockwatt.engine.symbols.symtab import ElfTable, Part, read_go, read_parts
from blockwatt.engine.symbols.table import Symbol


class ImageSymbols:
    """Finds the symbol that covers an offset in the image's file."""

    def __init__(
        self, parts: list[Part], segments: tuple[Segment, ...], stubs: Stubs | None = None
    ) -> None:
        self._table = ElfTable(parts)
        self._segments = segments
        self._stubs = stubs
        self._chosen: dict[int, Symbol] = {}
        self._chosen_starts: list[int] = []

    def name_after(self, resolver: int, start: int, end: int) -> None:
        """What an ifunc's resolver chose gets the ifunc's name, if it has none of its own."""
        if ifunc := self._find(resolver):
            rivals = [self._chosen[start].name] if start in self._chosen else []
            name = min([ifunc.name, *rivals], key=lambda name: (name[:1] == "_", len(name), name))
            self._chosen[start] = Symbol(name, start, end - start)
            self._chosen_starts = sorted(self._chosen)

    def find(self, offset: int) -> Symbol | None:
        if found := self._find(offset):
            return found
        if index := bisect_right(self._chosen_starts, offset):
            found = self._chosen[self._chosen_starts[index - 1]]
        return found if found and offset < found.offset + found.size else None

    def _find(self, offset: int) -> Symbol | None:
        for start, address, size in self._segments:
            if 0 <= offset - start < size:
                bias, table = address - start, self._table
                found = self._stubs.find(offset + bias, table) if self._stubs else None
                found = found or table.find(offset + bias)
                if found is None or found.offset < address:
                    return None
                return Symbol(found.name, found.offset - bias, found.size) if bias else found
        return None


@dataclass(frozen=True)
class ImageFile:
    build: Build
    symbols: ImageSymbols | None = None
    #: Why an ELF file's symbols could not be read.
    problem: str | None = None
    #: Why a file in one of the user's folders was turned down.
    refusal: str | None = None
    #: Whether it is an ELF file whose whole symbol table was not found.
    is_stripped: bool = False


def image_of(excerpt: Excerpt | None, build: Build, search: Search | None) -> ImageFile:
    """Whatever can be learned of the file. Never fails: the guest runs whatever we make of it."""
    if excerpt is None:
        return ImageFile(build)
    build = replace(build, sha256=excerpt.sha256)
    try:
        elf = elf_of(excerpt)
        build = described(build, elf)
        if not (build.sha256 and elf.has_symbols):
            build = _hashed(located(build, build.ran_from))
        parts, stubs, refusal = read_parts(elf), Stubs(elf), None
        more: list[Part] = []
        if not elf.has_symbols:
            more, refusal = separate_symbols(build, search) if search else ([], None)
            mini = None if more else mini_debug(elf)
            parts += read_parts(mini) if mini else more
        parts += read_go(elf, parts)
        symbols = ImageSymbols(parts, build.segments, stubs) if parts else None
        return ImageFile(build, symbols, None, refusal, not (elf.has_symbols or more))
    except DAMAGE:
        return ImageFile(build, problem="its section or symbol tables are damaged")


def _hashed(build: Build) -> Build:
    if build.path and not build.sha256:
        with suppress(OSError, *DAMAGE), open_elf(build.path) as elf:
            sha256 = digest(elf.file)
            # Not before: the file may be rewritten while it is read.
            if elf.build_id == build.build_id:
                return replace(build, sha256=sha256)
    return build


def located(build: Build, path: str | None) -> Build:
    """With what the file at `path` adds, if that still is the image which ran."""
    with suppress(OSError, *DAMAGE), open_elf(path or "") as elf:
        same_id = build.build_id and elf.build_id == build.build_id
        if same_id or (build.sha256 and digest(elf.file) == build.sha256):
            return described(replace(build, path=path), elf)
    return build


def separate_symbols(build: Build, search: Search) -> tuple[list[Part], str | None]:
    """From a debug file or an unstripped copy; and why a file of the user's was turned down."""
    found = search.symbol_file(build)
    if found.path is None:
        return [], found.refusal
    try:
        with open_elf(found.path) as elf:
            return read_parts(elf), found.refusal
    except (OSError, *DAMAGE):
        return [], f"{found.path} is damaged"
