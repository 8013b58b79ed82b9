"""A function's source beside its instructions."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.image_files import ImageFiles
from blockwatt.analysis.calls.inlined_graph import InlinedGraph
from blockwatt.analysis.calls.tree import as_cost
from blockwatt.analysis.run.profile import FREE
from blockwatt.analysis.run.snapshots import Cost, Misses
from blockwatt.analysis.source.inlined_lines import inlined_calls
from blockwatt.analysis.source.lines import NO_FILE, Executed
from blockwatt.analysis.source.listing import AnnotatedInstruction, Lister, Sums, by_instruction
from blockwatt.base.arrays import pair, smallest
from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import decode
from blockwatt.costs.devices.kernel_work import KERNEL
from blockwatt.engine.store.types import Readable
from blockwatt.engine.symbols.file import open_regular
from blockwatt.engine.symbols.search import Search

_LARGEST_SOURCE_BYTES = 64 * 2**20
_CONTEXT_LINES = 3
#: Of a stripped image, which is one function, the costliest.
_MOST_INSTRUCTIONS = 5000
_KEPT_FILES = 16


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int
    #: Tabs are expanded. None if the file cannot be read.
    text: str | None
    #: As in `Spent`. None for a line that is shown for context, where nothing ran.
    cost: Cost | None = None
    causes: Mapping[str, float] | None = None
    misses: Misses | None = None
    inclusive: Cost | None = None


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
        self._lister, self._files = Lister(source), files
        self._texts: dict[tuple[str, int, Search], _Text] = {}

    def annotate(self, graph: Graph, function_id: int, found: Executed) -> Annotated:
        """`found` holds the instructions of this function, and of those inlined into it."""
        notes = found.notes.copy()
        lines = tuple(self._lines(graph, function_id, found, notes))
        if graph.image_names[function_id] == KERNEL:
            notes.append("No kernel runs: its work is counted, and the cost of that is estimated.")
        elif len(found.block) and not lines and not notes:
            notes.append("The debug information has no lines for this function.")
        instructions = self._instructions(graph, found, notes)
        return Annotated(graph.names[function_id], lines, instructions, tuple(notes))

    def _lines(
        self, graph: Graph, function_id: int, found: Executed, notes: list[str]
    ) -> Iterator[SourceLine]:
        for path, ran in _costs_by_file(graph, function_id, found).items():
            facts = graph.profile.facts
            image = int(facts.code.image_id[found.block[0]])
            (texts, modified), built = self._text(path, image), self._files.lines(image)
            if built.table:
                since, event = built.modified, "the program was built"
            else:
                since, event = facts.run.started_seconds, "the run began"
            if texts is None and path.startswith("<"):
                notes.append(f"{path} is no file, so only the numbers of its lines are known.")
            elif texts is None:
                notes.append(f"Cannot read {path}; give the folder of the sources with -L.")
            elif max(ran) > len(texts) or modified > since:
                notes.append(f"{path} may have changed since {event}.")
            texts = texts or []
            near = {n + d for n in ran for d in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
            for n in sorted({n for n in near if 0 < n <= len(texts)} | set(ran)):
                text = texts[n - 1].expandtabs() if n <= len(texts) else None
                yield replace(ran.get(n) or SourceLine(path, n, None), text=text)

    def _instructions(
        self, graph: Graph, found: Executed, notes: list[str]
    ) -> tuple[AnnotatedInstruction, ...]:
        sums = by_instruction(graph, found)
        native = np.flatnonzero(~graph.is_interpreted[found.block[sums.first]])
        shown = np.sort(native[smallest(-sums.costs.joules[native], _MOST_INSTRUCTIONS)])
        shown = shown[np.argsort(found.offset[sums.first[shown]], kind="stable")]
        if len(shown) < (count := len(native)):
            notes.append(f"These are the costliest {len(shown):,} of {count:,} instructions.")
        return tuple(self._lister.instructions(graph, found, sums, shown))

    def _text(self, path: str, image: int) -> _Text:
        key = path, image, self._files.search
        if key not in self._texts:
            if len(self._texts) == _KEPT_FILES:
                del self._texts[next(iter(self._texts))]
            text = _read_source(_places(path, self._files.search))
            if text.lines is None:
                # This is the build's own source, whenever it was downloaded.
                text = _Text(_read_source(self._files.served_source(image, path)).lines)
            self._texts[key] = text
        return self._texts[key]


def _costs_by_file(
    graph: Graph, function_id: int, found: Executed
) -> dict[str, dict[int, SourceLine]]:
    """The lines that cost something, with no text yet. The function's own file comes first."""
    order = np.lexsort((found.offset, found.function != function_id))
    indexes = dict.fromkeys(found.file[order].tolist())
    files: dict[str, dict[int, SourceLine]] = {found.files[i]: {} for i in indexes if i != NO_FILE}
    sums = Sums.of(graph, found, pair(found.file, found.line))
    known = np.flatnonzero(found.file[sums.first] != NO_FILE)
    for entry, spent in zip(sums.first[known].tolist(), sums.each(known), strict=True):
        path, line = found.files[found.file[entry]], int(found.line[entry])
        files[path][line] = SourceLine(path, line, None, *spent)
    if isinstance(graph, InlinedGraph):
        for (path, line), more in inlined_calls(graph, function_id, found).items():
            own = files.setdefault(path, {}).get(line) or SourceLine(path, line, None, FREE, {})
            before = astuple(own.inclusive or own.cost or FREE)
            files[path][line] = replace(own, inclusive=as_cost(before + more))
    return files


def _read_source(places: Iterable[str]) -> _Text:
    for place in places:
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
