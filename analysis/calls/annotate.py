"""A function's source beside its instructions."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.image_files import ImageFiles
from blockwatt.analysis.calls.lines import NO_FILE, Executed
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.base.arrays import Ints, pair, sum_by, unpair
from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import decode
from blockwatt.costs.devices.kernel_work import KERNEL
from blockwatt.engine.store.read.code import disassembly
from blockwatt.engine.store.types import Readable
from blockwatt.engine.symbols.file import open_regular
from blockwatt.engine.symbols.search import Search

_LARGEST_SOURCE_BYTES = 64 * 2**20
_CONTEXT_LINES = 3
#: Of a stripped image, which is one function, the costliest.
_MOST_INSTRUCTIONS = 5000
_KEPT_FILES = 16


@dataclass(frozen=True)
class AnnotatedInstruction:
    pc: int
    text: str
    #: Executions.
    count: int
    cost: Cost
    file: str | None
    line: int


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int
    #: Tabs are expanded. None if the file cannot be read.
    text: str | None
    #: None for a line that is shown for context, where nothing ran.
    cost: Cost | None


@dataclass(frozen=True)
class Annotated:
    """A function's source beside the instructions of it that ran."""

    function: str
    #: Its own file first, then files that were inlined; numbers skip over long idle stretches.
    lines: tuple[SourceLine, ...]
    #: In order of address, each once.
    instructions: tuple[AnnotatedInstruction, ...]
    notes: tuple[str, ...]


class _Text(NamedTuple):
    lines: list[str] | None
    modified: float = 0.0


class Annotator:
    """Keeps what it read, since a live view asks again every second."""

    def __init__(self, source: Readable, files: ImageFiles) -> None:
        self._source, self._files = source, files
        self._texts: dict[tuple[str, Search], _Text] = {}
        self._listings: dict[int, list[str]] = {}

    def annotate(self, graph: Graph, function_id: int, found: Executed) -> Annotated:
        """`found` holds the instructions of this function alone."""
        notes = found.notes.copy()
        lines = tuple(self._lines(graph, found, notes))
        if graph.image_names[function_id] == KERNEL:
            notes.append("No kernel runs: its work is counted, and the cost of that is estimated.")
        elif len(found.block) and not lines and not notes:
            notes.append("The debug information has no lines for this function.")
        instructions = self._instructions(graph, found, notes)
        return Annotated(graph.names[function_id], lines, instructions, tuple(notes))

    def _lines(self, graph: Graph, found: Executed, notes: list[str]) -> Iterator[SourceLine]:
        keys, row = np.unique(pair(found.file, found.line), return_inverse=True)
        file, line = unpair(keys)
        costs = found.costs.by(row, len(keys))
        # The file of the first instruction is the function's own, unless that one was inlined.
        for index in dict.fromkeys(found.file[np.argsort(found.offset, kind="stable")].tolist()):
            if index == NO_FILE:
                continue
            path, own = found.files[index], file == index
            ran = dict(zip(line[own].tolist(), costs.at(own).each(), strict=True))
            texts, modified = self._text(path)
            image = int(graph.profile.facts.code.image_id[found.block[0]])
            if texts is None:
                notes.append(f"Cannot read {path}; give the folder of the sources with -L.")
            elif max(ran) > len(texts) or modified > self._files.lines(image).modified:
                notes.append(f"{path} may have changed since the program was built.")
            texts = texts or []
            near = {n + d for n in ran for d in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
            for n in sorted({n for n in near if 0 < n <= len(texts)} | set(ran)):
                text = texts[n - 1].expandtabs() if n <= len(texts) else None
                yield SourceLine(path, n, text, ran.get(n))

    def _instructions(
        self, graph: Graph, found: Executed, notes: list[str]
    ) -> tuple[AnnotatedInstruction, ...]:
        # Blocks overlap, so an instruction may be in several. Generated code reuses addresses.
        code = graph.profile.facts.code
        real, form, home = found.row >= 0, np.zeros_like(found.block), found.block.copy()
        form[real] = code.instruction_form[found.row[real]]
        home[real] = code.instruction_block[found.row[real]]
        place = (found.row - graph.branches.first[home]) * real
        _, address = np.unique(found.offset, return_inverse=True)
        _, first, row = np.unique(pair(address, form), return_index=True, return_inverse=True)
        costs, counts = found.costs.by(row, len(first)), sum_by(row, found.count, len(first))
        shown = np.sort(np.argsort(-costs.joules, kind="stable")[:_MOST_INSTRUCTIONS])
        if len(shown) < len(first):
            notes.append(f"These are the costliest {len(shown):,} of {len(first):,} instructions.")
        first = first[shown]
        listings, paths = self._read_listings(home[first]), [*found.files, None]
        columns = (home, place, found.pc, found.file, found.line)
        return tuple(
            AnnotatedInstruction(pc, listings[block][n], count, cost, paths[file], line)
            for block, n, pc, file, line, count, cost in zip(
                *(column[first].tolist() for column in columns),
                counts[shown].tolist(),
                costs.at(shown).each(),
                strict=True,
            )
        )

    def _read_listings(self, blocks: Ints) -> dict[int, list[str]]:
        wanted = set(blocks.tolist())
        self._listings = {block: self._listings[block] for block in wanted & set(self._listings)}
        if missing := wanted - set(self._listings):
            for block, text in self._source.read(disassembly(missing)).items():
                self._listings[block] = text.split("\n")
        return self._listings

    def _text(self, path: str) -> _Text:
        key = path, self._files.search
        if key not in self._texts:
            if len(self._texts) == _KEPT_FILES:
                del self._texts[next(iter(self._texts))]
            self._texts[key] = _read_source(*key)
        return self._texts[key]


def _read_source(path: str, search: Search) -> _Text:
    for place in _places(path, search):
        try:
            with open_regular(place) as file:
                status = os.fstat(file.fileno())
                if status.st_size > _LARGEST_SOURCE_BYTES:
                    continue
                # Files under /proc claim to be empty, and some wait for ever when read.
                text = decode(file.read(status.st_size), place)
        except (OSError, BlockwattError):
            continue
        # Not splitlines: to a compiler, a form feed ends no line.
        lines = text.split("\n")
        return _Text(lines if lines[-1] else lines[:-1], status.st_mtime)
    return _Text(None)


def _places(path: str, search: Search) -> Iterator[str]:
    """Where the compiler saw it, then in the user's folders under less and less of that path."""
    yield path
    parts = [part for part in path.split("/") if part not in ("", "..")]
    if search.sysroot:
        yield os.path.join(search.sysroot, *parts)
    for start in range(len(parts)):
        yield from (os.path.join(folder, *parts[start:]) for folder in search.folders)
