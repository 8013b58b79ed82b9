"""The images of a run, and the symbols of those that are files."""

from collections.abc import Iterator, Sequence
from typing import Any

from blockwatt.engine.protocol import Block, Chosen, Image, Note
from blockwatt.engine.store.database import Statement, append_rows
from blockwatt.engine.symbols.debuginfod.cache import Wish
from blockwatt.engine.symbols.debuginfod.downloads import Downloads
from blockwatt.engine.symbols.image import ImageFile, ImageSymbols, image_of
from blockwatt.engine.symbols.search import Build, Search
from blockwatt.engine.symbols.table import Symbol


class ImageTable:
    def __init__(self, sysroot: str | None, symbol_folders: Sequence[str]) -> None:
        self.names: dict[int, str] = {}
        self.symbols: dict[int, ImageSymbols | None] = {}
        self.downloads = Downloads()
        self._search = Search(sysroot, symbol_folders)
        self._new: list[dict[str, Any]] = []
        #: By id: the images whose symbols are being downloaded, and their blocks so far.
        self._awaiting: dict[int, tuple[Wish, Image, list[Block]]] = {}

    def add(self, image: Image) -> Note | None:
        self.names[image.image_id] = image.name
        file = self._read(image)
        self.symbols[image.image_id], build = file.symbols, file.build
        self._new.append(
            {
                "image_id": image.image_id,
                "name": image.name,
                "host_path": image.host_path,
                "build_id": build.build_id,
                "sha256": build.sha256,
                "code_segments": [value for segment in build.segments for value in segment],
            }
        )
        if file.is_stripped and self.downloads.start(wish := Wish(build.build_id or "")):
            self._awaiting[image.image_id] = wish, image, []
        if file.problem:
            return Note("symbols", f"No symbols for {image.name}: {file.problem}.")
        if file.refusal:
            return Note("symbols", f"Refused as symbols: {file.refusal}.")
        return None

    def add_chosen(self, chosen: Chosen) -> None:
        if symbols := self.symbols[chosen.image_id]:
            symbols.name_after(chosen.resolver, chosen.start, chosen.end)

    def add_blocks(self, blocks: list[Block]) -> None:
        for block in blocks if self._awaiting else ():
            if block.instructions and block.image_id in self._awaiting:
                self._awaiting[block.image_id][2].append(block)

    def take_downloaded(self) -> Iterator[tuple[Block, Symbol]]:
        """The earlier blocks that they name."""
        ended = self.downloads.take_ended()
        for image_id in [n for n, (wish, _, _) in self._awaiting.items() if wish in ended]:
            _, image, blocks = self._awaiting.pop(image_id)
            file = self._read(image)
            if file.symbols and not file.is_stripped:
                self.symbols[image_id] = file.symbols
                found = ((block, file.symbols.find(block.offset)) for block in blocks)
                yield from ((block, symbol) for block, symbol in found if symbol)

    def take_changes(self) -> list[Statement]:
        rows, self._new = self._new, []
        return [append_rows("images", rows)] if rows else []

    def _read(self, image: Image) -> ImageFile:
        return image_of(image.excerpt, Build(image.name, ran_from=image.host_path), self._search)
