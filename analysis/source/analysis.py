"""The way in to a run's functions, calls and source lines."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from blockwatt.analysis.calls.contexts import CallTables
from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.image_files import ImageFiles
from blockwatt.analysis.calls.index import FunctionIndex
from blockwatt.analysis.calls.inlined_graph import InlinedGraph
from blockwatt.analysis.calls.inlines import Inlines
from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.source.annotate import Annotated, Annotator
from blockwatt.analysis.source.lines import Executed, executed
from blockwatt.base.arrays import Ints, no_ints
from blockwatt.engine.store.read.code import byte_offsets
from blockwatt.engine.store.read.run import used_files
from blockwatt.engine.store.types import Readable


@dataclass(frozen=True)
class InstructionPlace:
    pc: int
    #: None without debug information.
    file: str | None
    line: int | None


class CallAnalysis:
    """Reads nothing until it is asked, and follows the facts as they are refreshed.

    Only `add_symbols` and the questions about lines and inlined functions read other files.
    """

    def __init__(self, source: Readable, facts: Facts) -> None:
        self._source = source
        self._facts = facts
        self._index = FunctionIndex(facts.code)
        self._tables = CallTables(source)
        #: Whether an interpreter's work is shown as its own, and not as that of what it runs.
        self.native = False
        #: Whether `shown` has inlined functions apart from those that they were inlined into.
        self.shows_inlines = False
        self._graphs: dict[bool, Graph] = {}
        self._inlined: InlinedGraph | None = None
        self._inlines: Inlines | None = None
        self._offsets = no_ints()

    def graph(self, profile: Profile, selection: Selection, native: bool = False) -> Graph:
        """With `native`, it is so whatever the viewer has chosen."""
        if any(
            g.profile is not profile or g.selection is not selection for g in self._graphs.values()
        ):
            self._graphs.clear()
        if not self._graphs:
            self._tables.catch_up(self._facts.status)
        native = native or self.native or not self._tables.interpreted.functions
        if native not in self._graphs:
            parts = self._index, self._tables, profile, selection, self.byte_offsets
            self._graphs[native] = Graph(*parts, native)
        return self._graphs[native]

    def shown(self, profile: Profile, selection: Selection) -> Graph:
        """The graph of the tables of functions, calls and lines, and of stacks."""
        plain = self.graph(profile, selection)
        if not (self.shows_inlines and self.inlines().sites):
            return plain
        if self._inlined is None or self._inlined.plain is not plain:
            self._inlined = InlinedGraph(plain, self.inlines())
        return self._inlined

    def add_symbols(self, folders: Iterable[str | os.PathLike[str]]) -> list[str]:
        """Name the blocks that have no symbol, and look here for lines and source too."""
        if not (folders := list(folders)):
            return []
        self._graphs, self._inlines = {}, None
        return self.files.add_folders(folders)

    def take_downloads(self) -> list[str] | None:
        """As `ImageFiles.take_downloads`."""
        if (notes := self.files.take_downloads()) is not None:
            self._graphs, self._inlines = {}, None
        return notes

    def inlines(self) -> Inlines:
        self._inlines = self._inlines or Inlines(self._facts.code, self._index, self.files)
        self._inlines.catch_up(self.byte_offsets())
        return self._inlines

    def instructions(self, profile: Profile, selection: Selection) -> Executed:
        return executed(self.shown(profile, selection), self.byte_offsets(), self.files)

    def annotate(self, profile: Profile, selection: Selection, function_id: int) -> Annotated:
        graph = self.shown(profile, selection)
        found = executed(graph, self.byte_offsets(), self.files, function_id)
        return self._annotator.annotate(graph, function_id, found)

    def place(self, instruction: int) -> InstructionPlace:
        """Of a row of the code's instructions."""
        return self.places(np.array([instruction]))[0]

    def places(self, instructions: Ints) -> list[InstructionPlace]:
        code = self._facts.code
        blocks = code.instruction_block[instructions]
        within = self.byte_offsets()[instructions].astype(np.uint64)
        images, offsets = code.first_images()[blocks], code.file_offset[blocks] + within
        paths, lines = np.full(len(blocks), None), np.zeros(len(blocks), np.int64)
        for image in np.unique(images).tolist():
            if table := self.files.lines(image).table:
                own = images == image
                files, lines[own] = table.find(self.files.addresses(image, offsets[own]))
                paths[own] = np.array([*table.files, None], object)[files]
        each = zip((code.pc[blocks] + within).tolist(), paths.tolist(), lines.tolist(), strict=True)
        return [InstructionPlace(pc, path, line if path else None) for pc, path, line in each]

    @cached_property
    def files(self) -> ImageFiles:
        used = partial(self._source.read, used_files())
        return ImageFiles(self._facts.code, self._facts.run.sysroot, used)

    @cached_property
    def _annotator(self) -> Annotator:
        return Annotator(self._source, self.files)

    def byte_offsets(self) -> Ints:
        """Of each instruction in its block, in the order of the code's arrays."""
        code = self._facts.code
        if len(self._offsets) < len(code.instruction_block):
            first = code.instruction_block[len(self._offsets)]
            new = self._source.read(byte_offsets(range(first, len(code))))
            self._offsets = np.append(self._offsets, new)
        return self._offsets
