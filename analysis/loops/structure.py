"""A run's loops, which are the same in every selection and at any price."""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.loops.conditions import conditions_of
from blockwatt.analysis.loops.copies import with_copies
from blockwatt.analysis.loops.flow import Flow, estimated_exits, flow_of, node_counts, with_untraced
from blockwatt.analysis.loops.functions import control_of
from blockwatt.analysis.loops.nesting import nest_of, spanned
from blockwatt.analysis.loops.nodes import Ending, Nodes
from blockwatt.analysis.loops.shared_heads import outer_edges
from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import EVERYTHING, Scope
from blockwatt.analysis.source.analysis import CallAnalysis
from blockwatt.base.arrays import Ints, ratios, sum_by
from blockwatt.engine.store.read import exits as read
from blockwatt.engine.store.read.code import disassembly
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.store.types import Readable

#: So many loops around another may have the same head.
_MOST_SHARING = 3


class Counts(NamedTuple):
    """By loop."""

    entries: Ints
    iterations: Ints
    #: The iterations that costs are of. A live run's counts may be newer than its prices.
    priced: Ints


class Structure:
    def __init__(self, facts: Facts, nodes: Nodes) -> None:
        self._facts, self.nodes = facts, nodes
        #: False for a run from before exits were counted.
        self.is_exact = facts.source.read(read.are_counted())
        self._whole = self._flow(EVERYTHING)
        self._control = control_of(nodes, with_untraced(nodes, self._whole))
        nest = nest_of(self._control, self._whole.counts, spanned(self._control))
        outer: list[set[tuple[int, int]]] = []
        while len(outer) < _MOST_SHARING and (
            found := outer_edges(nodes, self._control, nest, self.texts)
        ):
            outer.append(found)
            nest = nest_of(self._control, self._whole.counts, nest.of_node != NONE, outer)
        self.nest, self._copies = with_copies(nodes, self._control, nest, self.texts)
        self.conditions = conditions_of(nodes, self._control, self.nest, self.texts)

    def __len__(self) -> int:
        return len(self.nest.head)

    def counts(self, selection: Selection) -> Counts:
        scope = selection.scope
        flow = self._whole if scope.pid is scope.window is None else self._flow(scope)
        nest, (source, target, ending, entered) = self.nest, self._control
        times, size = flow.along(source, target), len(self)
        entries, ways_in = np.zeros((2, size), np.int64)
        for edges, loops in nest.entering(source, target):
            np.add.at(entries, loops, times[edges])
            ways_in[loops] = True
        # What no edge brings to the head of a function has called it.
        called = flow.counts[nest.head] - sum_by(target, times, len(flow.counts))[nest.head]
        entries += called.clip(0) * (entered[nest.head] | (ways_in == 0))
        test, body = self.conditions
        iterations = np.where(body == NONE, flow.counts[nest.head], flow.along(test, body))
        copy, onward = self._copies
        again = np.where(onward == NONE, flow.counts[copy], flow.along(copy, onward))
        np.add.at(iterations, nest.of_node[copy], again)
        # An iteration of a loop that shares its head with an inner one is an entry of that.
        sharing = np.flatnonzero((nest.parent != NONE) & (nest.head == nest.head[nest.parent]))
        iterations[nest.parent[sharing]] = entries[sharing]
        jumps = np.flatnonzero(ending[source] == Ending.INDIRECT)
        for loop in np.flatnonzero(nest.dispatches).tolist():
            own = nest.holds(loop, source[jumps]) | nest.holds(loop, target[jumps])
            iterations[loop] = times[jumps[own]].sum()
        if not self._facts.status.live:
            return Counts(entries, iterations, iterations)
        known = node_counts(self.nodes, selection.block_counts)[nest.head]
        priced = iterations * ratios(known, flow.counts[nest.head]).clip(max=1)
        return Counts(entries, iterations, np.rint(priced).astype(np.int64))

    def texts(self, rows: list[int]) -> dict[int, str]:
        """Of rows of the code's instructions."""
        blocks = self._facts.code.instruction_block[rows].tolist()
        listings = self._facts.source.read(disassembly(set(blocks))) if rows else {}
        lines = {block: text.split("\n") for block, text in listings.items()}
        first = self.nodes.first_row
        return {row: lines[b][row - first[b]] for b, row in zip(blocks, rows, strict=True)}

    def _flow(self, scope: Scope) -> Flow:
        facts = self._facts
        which = len(facts.code), scope.pid, scope.window
        got = facts.source.read_together(ran := read.executions(*which), left := read.exits(*which))
        executions, exits = sum_by(*got[ran], len(facts.code)), got[left]
        if not self.is_exact:
            exits = estimated_exits(self.nodes, executions, facts.counted.facts.edges)
        return flow_of(self.nodes, executions, exits)


class _Kept:
    """Follows a live run."""

    def __init__(self, source: Readable, facts: Facts) -> None:
        self._source, self._facts = source, facts
        self._named = read.Named(*np.zeros((2, 0), np.uint64))
        self._latest: tuple[object, Structure] | None = None

    def structure(self, calls: CallAnalysis) -> Structure:
        facts, code = self._facts, self._facts.code
        key = len(code), len(code.symbols), facts.counts.count.sum()
        if self._latest is None or self._latest[0] != key:
            new = self._source.read(read.named_addresses(range(len(self._named.last), len(code))))
            self._named = read.Named(*map(np.append, self._named, new))
            nodes = Nodes(code, calls.byte_offsets(), self._named, facts.run.isa)
            self._latest = key, Structure(facts, nodes)
        return self._latest[1]


def structure_of(q: Question) -> Structure:
    return q.part(_Kept).structure(q.part(CallAnalysis))
