"""The loops of one selection, with their counts and costs."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.loops.callees import Callees, callees_of
from blockwatt.analysis.loops.structure import structure_of
from blockwatt.analysis.run.profile import Blame, Costs, MissCounts
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.source.analysis import CallAnalysis
from blockwatt.base.arrays import Array, Flags, Floats, Ints, sum_by
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.symbols.inlines import NO_SITE

#: A loop is written in the innermost inlined function that has this share of its instructions.
#: The compiler may have moved in a few others.
_NEARLY_ALL = 0.9


class Place(NamedTuple):
    #: An inlined function, if the viewer shows those.
    function_id: int
    function: str
    file: str | None
    line: int | None


class Loops:
    """Valid until the facts are next refreshed. Arrays are by loop unless they say."""

    def __init__(self, q: Question) -> None:
        self.profile, self.selection = q.profile, q.selection
        self.calls = q.part(CallAnalysis)
        self.graph = self.calls.graph(q.profile, q.selection, native=True)
        self.structure = structure_of(q)
        self.nodes, self.nest = self.structure.nodes, self.structure.nest
        self.entries, self.iterations, self.priced_iterations = self.structure.counts(q.selection)
        #: The one that begins at its head.
        self.block = self.nodes.block_at[self.nest.head]
        #: By row of the code's instructions: the innermost loop that holds it, or NONE.
        self.of_row: Ints = self.nest.of_node[self.nodes.node_of_row]

    def __len__(self) -> int:
        return len(self.structure)

    def of_blocks(self, blocks: Ints) -> Ints:
        """The innermost loop that holds the instruction with which each ends, or NONE."""
        rows = np.append(self.nodes.branch_row, NONE)[blocks]
        return np.append(self.of_row, NONE).take(rows)

    @cached_property
    def blame(self) -> Blame:
        """Of the blocks in loops, and of those that may wait for one of their instructions."""
        function = self.graph.block_function
        wanted = np.isin(function, function[self.nodes.code.instruction_block[self.of_row != NONE]])
        return self.profile.blame(self.selection, wanted & (self.selection.block_counts > 0))

    @cached_property
    def of_entry(self) -> Ints:
        """By entry of `blame`, its loop; or for none, the number of loops."""
        return self._or_beyond(np.append(self.of_row, NONE)[self.blame.row])

    @cached_property
    def own(self) -> Costs:
        """Without its inner loops."""
        return self.blame.costs.by(self.of_entry, len(self) + 1).at(slice(-1))

    @cached_property
    def misses(self) -> MissCounts | None:
        """Of its own instructions."""
        misses = self.blame.misses
        return misses and misses.by(self.of_entry, len(self) + 1).at(slice(-1))

    @cached_property
    def nested(self) -> Costs:
        """With its inner loops."""
        return Costs(*map(self._with_inner, self.own))

    @cached_property
    def inclusive(self) -> Costs:
        """With what it calls, too, if the run has calls."""
        if not self.graph.has_calls:
            return self.nested
        called = (self._with_inner(self._of_own_blocks(each)) for each in self._callees.costs)
        totals = map(np.add, self.nested, called)
        # A callee that leads back into the loop's function holds some of the loop's own cost.
        most = self._callees.most.at(self.block)
        return Costs(*map(np.maximum, map(np.minimum, totals, most), self.nested))

    @cached_property
    def kernel_cycles(self) -> Floats:
        """Of the system calls and page faults of its own instructions."""
        return self._of_own_blocks(self._callees.kernel_cycles)

    @cached_property
    def ran(self) -> Flags:
        flags: Flags = self.nested.instructions > 0
        return flags

    def places(self, loops: Ints) -> list[Place]:
        """Where each one's condition is written."""
        inlines, found = self.calls.inlines(), []
        rows = np.array(
            [*map(self.nodes.branch_of, self.structure.conditions.node[loops])], np.int64
        )
        for loop, row, at in zip(loops.tolist(), rows, self.calls.places(rows), strict=True):
            file, line, site = at.file, at.line, int(inlines.of_instruction[row])
            if site != NO_SITE:
                sites, sizes = np.unique(
                    inlines.of_instruction[self._rows(loop)], return_counts=True
                )
                holding: Counter[int] = Counter()
                for each, size in zip(sites.tolist(), sizes.tolist(), strict=True):
                    holding.update(dict.fromkeys(inlines.outwards(each), size))
                # The condition may be an iterator's, which the loop's function calls.
                while site != NO_SITE and holding[site] < _NEARLY_ALL * sizes.sum():
                    call = inlines.sites[site]
                    file, line, site = call.call_file, call.call_line, call.parent
            function = self.graph.block_function[self.block[loop]]
            if site != NO_SITE and self.calls.shows_inlines:
                function = inlines.function[site]
            found.append(Place(int(function), inlines.names[function], file, line))
        return found

    def notes(self) -> list[str]:
        notes = [] if self.graph.has_calls else self.graph.notes()
        if len(self) and not self.structure.is_exact:
            notes.append(
                "This run's format does not say which way branches went, so loops and their "
                "counts are estimates. Record it again for exact ones."
            )
        return notes

    def _rows(self, loop: int) -> Ints:
        """Of its instructions and its inner loops', each once."""
        loops, rows = self._by_loop
        return rows[slice(*np.searchsorted(loops, [loop, self.nest.end[loop]]))]

    @cached_property
    def _by_loop(self) -> tuple[Ints, Ints]:
        rows = np.flatnonzero((self.of_row != NONE) & self.nodes.stands_for_its_address)
        rows = rows[np.argsort(self.of_row[rows], kind="stable")]
        return self.of_row[rows], rows

    @cached_property
    def _callees(self) -> Callees:
        return callees_of(self.graph, self.nodes)

    def _of_own_blocks(self, by_block: Array) -> Array:
        loops = self._or_beyond(self.of_blocks(np.arange(len(by_block))))
        return sum_by(loops, by_block, len(self) + 1)[:-1]

    def _or_beyond(self, loops: Ints) -> Ints:
        return np.where(loops == NONE, len(self), loops)

    def _with_inner(self, own: Array) -> Array:
        totals, (parent, depth, *_) = own.copy(), self.nest
        for level in range(depth.max(initial=1), 1, -1):
            np.add.at(totals, parent[depth == level], totals[depth == level])
        return totals


def loops_of(q: Question) -> Loops:
    return q.part.latest(Loops, q)
