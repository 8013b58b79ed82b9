"""An image's identity and its symbols, from its own file and from those that go with it."""

from contextlib import suppress
from dataclasses import dataclass, replace

from blockwatt.engine.symbols.elf import DAMAGE, ElfFile, Segment, is_elf, open_elf
from blockwatt.engine.symbols.file import digest, open_regular
from blockwatt.engine.symbols.plt import Stubs
from blockwatt.engine.symbols.search import Build, Search
from blockwatt.engine.symbols.symtab import ElfTable, Part, read_go, read_mini_debug, read_parts
from blockwatt.engine.symbols.table import Symbol


class ImageSymbols:
    """Finds the symbol that covers an offset in the image's file."""

    def __init__(
        self, parts: list[Part], segments: tuple[Segment, ...], stubs: Stubs | None = None
    ) -> None:
        self._table = ElfTable(parts)
        self._segments = segments
        self._stubs = stubs

    def find(self, offset: int) -> Symbol | None:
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


def read_image(path: str, name: str = "", search: Search | None = None) -> ImageFile:
    """Whatever can be learned of the file. Never fails: the guest runs whatever we make of it."""
    build = Build(name or path)
    try:
        with open_regular(path) as file:
            build = replace(build, sha256=digest(file), path=path)
            if not is_elf(file):
                return ImageFile(build)
            elf = ElfFile(file)
            build = _described(build, elf)
            parts, stubs, refusal = read_parts(elf), Stubs(elf), None
            if not elf.has_symbols:
                more, refusal = separate_symbols(build, search) if search else ([], None)
                parts += more or read_mini_debug(elf)
            parts += read_go(elf, parts)
            symbols = ImageSymbols(parts, build.segments, stubs) if parts else None
            return ImageFile(build, symbols, refusal=refusal)
    except OSError as error:
        return ImageFile(build, problem=error.strerror)
    except DAMAGE:
        return ImageFile(build, problem="its section or symbol tables are damaged")


def located(build: Build, path: str | None) -> Build:
    """With what the file at `path` adds, if that still is the image which ran."""
    with suppress(OSError, *DAMAGE), open_elf(path or "") as elf:
        same_id = build.build_id and elf.build_id == build.build_id
        if same_id or digest(elf.file) == build.sha256:
            return _described(replace(build, path=path), elf)
    return build


def separate_symbols(build: Build, search: Search) -> tuple[list[Part], str | None]:
    """From a debug file or an unstripped copy; and why a file of the user's was turned down."""
    found = search.find(build, lambda elf: elf.has_symbols)
    if found.path is None:
        return [], found.refusal
    try:
        with open_elf(found.path) as elf:
            return read_parts(elf), found.refusal
    except (OSError, *DAMAGE):
        return [], f"{found.path} is damaged"


def _described(build: Build, elf: ElfFile) -> Build:
    return replace(
        build, build_id=elf.build_id, segments=elf.code_segments, debug_link=elf.debug_link
    )
