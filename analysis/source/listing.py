"""What lines and instructions come to, and each instruction's text."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.run.profile import Causes, Costs, MissCounts
from blockwatt.analysis.run.snapshots import Cost, Misses
from blockwatt.analysis.source.interpreted_lines import line_entries
from blockwatt.analysis.source.lines import Executed
from blockwatt.analysis.source.targets import targets
from blockwatt.base.arrays import Array, Ints, pair, sum_by
from blockwatt.base.events import EVENTS_BY_NAME
from blockwatt.engine.store.read.code import disassembly
from blockwatt.engine.store.types import Readable


@dataclass(frozen=True)
class Spent:
    """By some instructions."""

    cost: Cost
    #: Its cycles by cause, the greatest first.
    causes: Mapping[str, float]
    misses: Misses | None
    #: With all that they called. None if they called nothing.
    inclusive: Cost | None


@dataclass(frozen=True)
class AnnotatedInstruction(Spent):
    pc: int
    #: symbol+offset.
    name: str
    text: str
    #: None for the kernel's work.
    form: str | None
    #: The name of the place that it calls or branches to.
    target: str | None
    #: Executions.
    count: int
    function_id: int
    file: str | None
    line: int


class Sums(NamedTuple):
    """Of groups of the entries of an `Executed`."""

    #: The first entry of each group.
    first: Ints
    executions: Ints
    costs: Costs
    causes: Causes
    misses: MissCounts | None
    #: All that their calls cost.
    called: Costs
    calls: Ints

    @classmethod
    def of(cls, graph: Graph, found: Executed, keys: Ints) -> "Sums":
        """A group is the entries with one key. They come in order of key."""
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        size, (entry, called, calls) = len(first), _calls(graph, found)
        costs, called = found.costs.by(group, size), called.by(group[entry], size)
        # A callee that calls back has some of the group's own cost in it.
        room = map(np.subtract, graph.inclusive.at(found.function[first]), costs)
        return cls(
            first,
            sum_by(group, found.count, size),
            costs,
            found.causes.by(group, size),
            found.misses and found.misses.by(group, size),
            Costs(*(each.clip(0, most.clip(0)) for each, most in zip(called, room, strict=True))),
            sum_by(group[entry], calls, size),
        )

    def figure(self, name: str) -> Array:
        """By the name of its field, for ranking; any other name stands for energy."""
        measure = name.removeprefix("inclusive_")
        if name in EVENTS_BY_NAME and self.misses and name in self.misses:
            return self.misses[name]
        own: Array = getattr(self.costs, measure, self.costs.joules)
        return own if measure == name else (own + getattr(self.called, measure)) * (self.calls > 0)

    def each(
        self, chosen: Ints
    ) -> Iterator[tuple[Cost, Mapping[str, float], Misses | None, Cost | None]]:
        """The fields of a `Spent`."""
        own = self.costs.at(chosen)
        whole = Costs(*map(np.add, own, self.called.at(chosen))).each()
        inclusive = (cost if n else None for cost, n in zip(whole, self.calls[chosen], strict=True))
        misses = self.misses.at(chosen).each() if self.misses else [None] * len(chosen)
        return zip(
            own.each(), self.causes.at(chosen).each(len(chosen)), misses, inclusive, strict=True
        )


def by_line(graph: Graph, found: Executed) -> Sums:
    """A line that was inlined into several functions is a group in each."""
    _, place = np.unique(pair(found.file, found.line), return_inverse=True)
    return Sums.of(graph, found, pair(found.function, place))


def by_instruction(graph: Graph, found: Executed) -> Sums:
    """In order of function and address. Blocks overlap, so an instruction may be in several."""
    # Generated code reuses addresses.
    forms = np.append(graph.profile.facts.code.instruction_form, 0)[found.row]
    _, address = np.unique(found.offset, return_inverse=True)
    _, place = np.unique(pair(address, forms), return_inverse=True)
    return Sums.of(graph, found, pair(found.function, place))


def _calls(graph: Graph, found: Executed) -> tuple[Ints, Costs, Ints]:
    """For each site of calls that an entry is: that entry, what the calls cost, and how many."""
    sites, entry_of_block = graph.call_tree.sites, np.full(len(graph.block_function) + 1, -1)
    branches = np.flatnonzero((found.row == graph.branches.last[found.block]) & (found.count > 0))
    entry_of_block[found.block[branches]] = branches
    entry_of_block[graph.is_interpreted.nonzero()] = line_entries(graph, found.block, found.line)
    entry = entry_of_block[sites.call_block]
    known = entry >= 0
    known[known] = found.function[entry[known]] == sites.caller[known]
    # A page fault or an interrupt is no call, and nothing says which instruction met it.
    code, rows = graph.profile.facts.code, found.row[entry[known]]
    asked = np.append(graph.branches.in_classes("system"), True)[rows]
    known[known] = asked | ~np.isin(sites.callee_block[known], list(code.kernel))
    return entry[known], sites.costs.at(known), sites.calls[known]


class Lister:
    """Keeps the text of the blocks that it listed last, since a live view asks every second."""

    def __init__(self, source: Readable) -> None:
        self._source = source
        self._texts: dict[int, list[str]] = {}

    def instructions(
        self, graph: Graph, found: Executed, sums: Sums, chosen: Ints
    ) -> list[AnnotatedInstruction]:
        """The `chosen` of `sums`, which are `by_instruction`."""
        code, entry = graph.profile.facts.code, sums.first[chosen]
        row, block = found.row[entry], found.block[entry]
        real = np.flatnonzero(row >= 0)
        block[real] = code.instruction_block[row[real]]
        listings, place = self._read(block), (row - graph.branches.first[block]) * (row >= 0)
        texts = [listings[b][n] for b, n in zip(block.tolist(), place.tolist(), strict=True)]
        named = np.full(len(entry), None, object)
        named[real] = targets(graph, row[real], [texts[n] for n in real])
        paths = [*found.files, None]
        columns = (
            found.pc[entry].tolist(),
            code.names(block, found.pc[entry] - code.pc[block]),
            texts,
            [code.forms[code.instruction_form[n]] if n >= 0 else None for n in row.tolist()],
            named.tolist(),
            sums.executions[chosen].tolist(),
            found.function[entry].tolist(),
            [paths[file] for file in found.file[entry].tolist()],
            found.line[entry].tolist(),
        )
        rows = zip(sums.each(chosen), zip(*columns, strict=True), strict=True)
        return [AnnotatedInstruction(*spent, *rest) for spent, rest in rows]

    def _read(self, blocks: Ints) -> dict[int, list[str]]:
        wanted = set(blocks.tolist())
        self._texts = {block: self._texts[block] for block in wanted & set(self._texts)}
        if missing := wanted - set(self._texts):
            for block, text in self._source.read(disassembly(missing)).items():
                self._texts[block] = text.split("\n")
        return self._texts
