"""The files that a run names. Only the user's asking for symbols, lines or source leads here.

Whoever made the run chose those paths, so a file counts only if it is the build that ran.
"""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from blockwatt.analysis.run.code import NO_SYMBOL, Code
from blockwatt.base.arrays import Array, Ints
from blockwatt.base.errors import BlockwattError
from blockwatt.engine.symbols.elf import DAMAGE, ElfFile, Segment
from blockwatt.engine.symbols.file import open_regular
from blockwatt.engine.symbols.image import ImageSymbols, located, separate_symbols
from blockwatt.engine.symbols.search import Build, Search, check_folders
from blockwatt.engine.symbols.table import Symbol

if TYPE_CHECKING:
    from blockwatt.engine.symbols.dwarf.table import LineTable
    from blockwatt.engine.symbols.go_lines import GoLines


class ImageLines(NamedTuple):
    table: "LineTable | GoLines | None"
    #: Why there is no table.
    problem: str = ""
    #: When the file with the table was written.
    modified: float = 0.0


class ImageFiles:
    def __init__(self, code: Code, sysroot: str | None) -> None:
        self._code = code
        self.search = Search(sysroot or None)
        self._builds: dict[int, Build] = {}
        self._symbols: dict[int, ImageSymbols | None] = {}
        self._lines: dict[int, ImageLines] = {}

    def add_folders(self, folders: Iterable[str | os.PathLike[str]]) -> list[str]:
        """Changes nothing if it refuses a file."""
        code, added = self._code, check_folders(folders)
        if not added:
            return []
        search = Search(self.search.sysroot, dict.fromkeys([*added, *self.search.folders]))
        symbols, used = {}, False
        for image_id in code.images:
            if build := self._build(image_id):
                found = search.find(build, lambda elf: elf.has_symbols or elf.has_lines)
                if found.refusal:
                    raise BlockwattError(f"{found.refusal}; name a folder with the right one")
                used |= found.is_users
                symbols[image_id] = _symbols_of(build, search) if found.path else None
        self.search, self._symbols, self._lines = search, symbols, {}
        unnamed = np.count_nonzero(code.symbol_id == NO_SYMBOL)
        code.name_with(self._find)
        named = int(unnamed - np.count_nonzero(code.symbol_id == NO_SYMBOL))
        where = ", ".join(added)
        if named:
            return [f"Symbols from {where} name {named:,} more block{'s' * (named > 1)}."]
        return [] if used else [f"No image of this run has a symbol file in {where}."]

    def lines(self, image_id: int) -> ImageLines:
        image_id = self._code.first_image(image_id)
        if image_id not in self._lines:
            build = self._build(image_id)
            generated = ImageLines(None, "it is generated code")
            self._lines[image_id] = _lines_of(build, self.search) if build else generated
        return self._lines[image_id]

    def addresses(self, image_id: int, offsets: Array) -> Ints:
        """As the image was linked; -1 outside its code."""
        build, found = self._build(image_id), np.full(len(offsets), -1)
        for start, address, size in build.segments if build else ():
            inside = (start <= offsets) & (offsets < start + size)
            found[inside] = offsets[inside] - np.uint64(start) + np.uint64(address)
        return found

    def _find(self, image_id: int, offsets: list[int]) -> list[Symbol | None]:
        if image_id not in self._symbols:
            build = self._build(image_id)
            self._symbols[image_id] = _symbols_of(build, self.search) if build else None
        table = self._symbols[image_id]
        return [*map(table.find, offsets)] if table else []

    def _build(self, image_id: int) -> Build | None:
        """None for anonymous memory."""
        image = self._code.image_files[image_id]
        if image.host_path and image_id not in self._builds:
            segments = tuple(Segment(*segment) for segment in image.segments)
            build = Build(image.name, image.sha256, image.build_id or None, segments)
            self._builds[image_id] = located(build, image.host_path)
        return self._builds.get(image_id)


def _symbols_of(build: Build, search: Search) -> ImageSymbols | None:
    parts, _ = separate_symbols(build, search)
    return ImageSymbols(parts, build.segments) if parts else None


def _lines_of(build: Build, search: Search) -> ImageLines:
    # Not at the top: -L alone does without it.
    from blockwatt.engine.symbols.dwarf.table import LineTable
    from blockwatt.engine.symbols.go_lines import go_lines

    def read(path: str) -> ImageLines | None:
        try:
            with open_regular(path) as file:
                elf, modified = ElfFile(file), os.fstat(file.fileno()).st_mtime
                table = LineTable(elf) if elf.has_lines else go_lines(elf)
                return ImageLines(table, "", modified) if table else None
        except (OSError, *DAMAGE):
            return ImageLines(None, f"the debug sections of {path} cannot be read")

    if own := build.path and read(build.path):
        return own
    found = search.find(build, lambda elf: elf.has_lines)
    if separate := found.path and read(found.path):
        return separate
    if found.refusal:
        return ImageLines(None, found.refusal)
    if build.path:
        return ImageLines(None, "no debug information (build with -g, or give its folder with -L)")
    return ImageLines(None, "it has changed or gone since the run (give a copy's folder with -L)")
