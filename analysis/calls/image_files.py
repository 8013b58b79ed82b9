"""The files that a run names. Only a wish for symbols, lines or source leads here.

Whoever made the run chose those paths, so a file counts only if it is the build that ran.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from blockwatt.analysis.run.code import NO_SYMBOL, Code
from blockwatt.base.arrays import Array, Ints
from blockwatt.base.errors import BlockwattError
from blockwatt.engine.symbols.archives import outer_path
from blockwatt.engine.symbols.debuginfod.cache import Wish, cached
from blockwatt.engine.symbols.debuginfod.downloads import Downloads
from blockwatt.engine.symbols.elf import DAMAGE, Segment, open_elf
from blockwatt.engine.symbols.image import ImageSymbols, located, separate_symbols
from blockwatt.engine.symbols.search import Build, Search, check_folders
from blockwatt.engine.symbols.table import Symbol

if TYPE_CHECKING:
    from blockwatt.engine.symbols.dwarf.table import LineTable
    from blockwatt.engine.symbols.go.lines import GoLines


class ImageLines(NamedTuple):
    table: "LineTable | GoLines | None"
    #: Why there is no table.
    problem: str = ""
    #: When the file with the table was written.
    modified: float = 0.0


class ImageFiles:
    def __init__(self, code: Code, sysroot: str | None, used: Callable[[], list[str]]) -> None:
        """`used` gives the files that guests ran, read or wrote."""
        self._code, self._used = code, used
        #: Another one whenever there is more to find.
        self.search = Search(sysroot or None)
        self.downloads = Downloads()
        #: If not, answers do without what is being downloaded, until `take_downloads`.
        self.waits = True
        self._builds: dict[int, Build] = {}
        self._symbols: dict[int, ImageSymbols | None] = {}
        self._lines: dict[int, ImageLines] = {}

    def add_folders(self, folders: Iterable[str | os.PathLike[str]]) -> list[str]:
        """Changes nothing if it refuses a file."""
        code, added = self._code, check_folders(folders)
        if not added:
            return []
        search = Search(self.search.sysroot, dict.fromkeys([*added, *self.search.folders]))
        symbols, used, refusals = {}, set(), {}
        for image_id, name in code.images.items():
            if build := self._build(image_id):
                found = search.find(build, lambda elf: elf.has_symbols or elf.has_lines)
                if found.refusal:
                    refusals[name] = found.refusal
                if found.is_users:
                    used.add(name)
                symbols[image_id] = _symbols_of(build, search) if found.path else None
        # Where several builds ran under one name, a file of that name can be only one of them.
        for refusal in (text for name, text in refusals.items() if name not in used):
            raise BlockwattError(f"{refusal}; name a folder with the right one")
        self.search, self._symbols, self._lines = search, symbols, {}
        where = ", ".join(added)
        unused = [] if used else [f"No image of this run has a symbol file in {where}."]
        return self._name(where) or unused

    def ask_debuginfod(self) -> list[str]:
        """For the images that have code without a name. Gives notes."""
        code = self._code
        for image_id in np.unique(code.image_id[code.symbol_id == NO_SYMBOL]).tolist():
            self.downloads.start(self._wish(image_id))
        if self.waits:
            self.downloads.wait()
        self.downloads.take_ended()
        return [*self._name("debuginfod"), *self.downloads.take_notes()]

    def take_downloads(self) -> list[str] | None:
        """Gives notes, or None if none has ended."""
        if not self.downloads.take_ended():
            return None
        self.search = Search(self.search.sysroot, self.search.folders)
        self._symbols = {image: table for image, table in self._symbols.items() if table}
        self._lines = {image: lines for image, lines in self._lines.items() if lines.table}
        return [*self._name("debuginfod"), *self.downloads.take_notes()]

    def lines(self, image_id: int) -> ImageLines:
        image_id = self._code.first_image(image_id)
        if image_id not in self._lines:
            build = self._build(image_id)
            generated = ImageLines(None, "it is generated code")
            self._lines[image_id] = self._lines_of(build) if build else generated
        return self._lines[image_id]

    def served_source(self, image_id: int, path: str) -> list[str]:
        """Where debuginfod's cache has it."""
        wish = self._wish(image_id)._replace(source=path)
        if self.downloads.start(wish) and self.waits:
            self.downloads.wait()
        return cached(wish)

    def addresses(self, image_id: int, offsets: Array) -> Ints:
        """As the image was linked; -1 outside its code."""
        build, found = self._build(image_id), np.full(len(offsets), -1)
        for start, address, size in build.segments if build else ():
            inside = (start <= offsets) & (offsets < start + size)
            found[inside] = offsets[inside] - np.uint64(start) + np.uint64(address)
        return found

    def _wish(self, image_id: int) -> Wish:
        return Wish(self._code.image_files[image_id].build_id)

    def _name(self, where: str) -> list[str]:
        code = self._code
        unnamed = np.count_nonzero(code.symbol_id == NO_SYMBOL)
        code.name_with(self._find)
        named = int(unnamed - np.count_nonzero(code.symbol_id == NO_SYMBOL))
        return [f"Symbols from {where} name {named:,} more block{'s' * (named > 1)}."] * (named > 0)

    def _find(self, image_id: int, offsets: list[int]) -> list[Symbol | None]:
        if image_id not in self._symbols:
            is_asked_for = self.search.folders or cached(self._wish(image_id))
            build = self._build(image_id) if is_asked_for else None
            self._symbols[image_id] = _symbols_of(build, self.search) if build else None
        table = self._symbols[image_id]
        return [*map(table.find, offsets)] if table else []

    def _lines_of(self, build: Build) -> ImageLines:
        lines = _lines_of(build, self.search)
        if lines.table or not self.downloads.start(Wish(build.build_id or "")):
            return lines
        if not self.waits:
            return ImageLines(None, "debuginfod is being asked for them")
        self.downloads.wait()
        lines = _lines_of(build, self.search)
        if not lines.table and (problems := self.downloads.problems):
            return ImageLines(None, f"debuginfod gave none, since {problems[-1]}")
        return lines

    def _build(self, image_id: int) -> Build | None:
        """None for anonymous memory."""
        image = self._code.image_files[image_id]
        if image.host_path and image_id not in self._builds:
            segments = tuple(Segment(*segment) for segment in image.segments)
            build = Build(image.name, image.sha256, image.build_id or None, segments)
            build = located(replace(build, ran_from=image.host_path), image.host_path)
            if segments and not build.path:
                # What a guest unpacked or overwrote often is a copy of a file that is still there.
                copies = (located(build, path) for path in self._used_by_code.get(segments, ()))
                build = next((copy for copy in copies if copy.path), build)
            self._builds[image_id] = build
        return self._builds.get(image_id)

    @cached_property
    def _used_by_code(self) -> dict[tuple[Segment, ...], list[str]]:
        paths = defaultdict(list)
        for path in sorted(self._used()):
            with suppress(OSError, *DAMAGE), open_elf(path) as elf:
                paths[elf.code_segments].append(path)
        return paths


def _symbols_of(build: Build, search: Search) -> ImageSymbols | None:
    parts, _ = separate_symbols(build, search)
    return ImageSymbols(parts, build.segments) if parts else None


def _lines_of(build: Build, search: Search) -> ImageLines:
    # Not at the top: -L alone does without it.
    from blockwatt.engine.symbols.dwarf.table import LineTable
    from blockwatt.engine.symbols.go.lines import go_lines

    def read(path: str) -> ImageLines | None:
        try:
            with open_elf(path) as elf:
                modified = os.path.getmtime(outer_path(path))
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
