"""Finds the loops of a flow, and how they nest.

A loop is a set of nodes that all lead to each other. Without the edges to its head, the sets that
are left within it are its inner loops. That holds for a loop with several ways in, too.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.loops.functions import Control
from blockwatt.analysis.loops.nodes import Ending
from blockwatt.base.arrays import Flags, Ints
from blockwatt.engine.store.read.shapes import NONE

#: Indirect jumps are an interpreter's dispatch if so many of them share a target, or if one
#: from outside shares it.
_SHARING = 3

_Successors = dict[int, list[int]]


class Nest(NamedTuple):
    """By loop. Each is followed at once by those within it."""

    parent: Ints
    depth: Ints
    #: The first loop that is not within it.
    end: Ints
    head: Ints
    #: Whether it is a threaded interpreter, in which each indirect jump begins an iteration.
    dispatches: Flags
    #: By node, the innermost loop that has it, or NONE.
    of_node: Ints

    def holds(self, loops: Ints | int, nodes: Ints) -> Flags:
        inner = self.of_node[nodes]
        found: Flags = (loops <= inner) & (inner < self.end[loops])
        return found

    def entering(self, source: Ints, target: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Some of these edges, and for each a loop that it enters; from the innermost outwards."""
        edges, loops = np.arange(len(source)), self.of_node[target]
        while len(edges):
            enters = loops != NONE
            enters[enters] = ~self.holds(loops[enters], source[edges[enters]])
            edges, loops = edges[enters], loops[enters]
            yield edges, loops
            loops = self.parent[loops]

    def latches(self, control: Control) -> list[list[int]]:
        """By loop, the nodes from which it goes back to its head."""
        source, target, loops = control.source, control.target, self.of_node[control.target]
        for edges, entered in self.entering(source, target):
            loops[edges] = self.parent[entered]
        back = np.flatnonzero(np.append(self.head, NONE)[loops] == target)
        found: list[list[int]] = [[] for _ in self.head]
        for loop, latch in zip(loops[back].tolist(), source[back].tolist(), strict=True):
            found[loop].append(latch)
        return found

    def without(self, merged: Flags) -> "Nest":
        """These become part of their parents."""
        numbers = np.append((~merged).cumsum() - 1, NONE)
        for loop in np.flatnonzero(merged).tolist():
            numbers[loop] = numbers[self.parent[loop]]
        kept = ~merged
        parents, of_node = numbers[self.parent[kept]], numbers[self.of_node]
        return _nest(parents, self.head[kept], self.dispatches[kept], of_node)


def nest_of(
    control: Control, counts: Ints, among: Flags, outer: Sequence[set[tuple[int, int]]] = ()
) -> Nest:
    """Of the loops `among` these nodes.

    Each of `outer` has edges back to a head that make a loop of their own, the outermost first.
    """
    successors: _Successors = {node: [] for node in np.flatnonzero(among).tolist()}
    kept = among[control.source] & among[control.target]
    for source, target in zip(*(ends[kept].tolist() for ends in control[:2]), strict=True):
        successors[source].append(target)
    outermost = list(_cycles(successors, list(successors)))
    ways_in: defaultdict[int, list[int]] = defaultdict(list)
    wanted = np.isin(control.target, [node for nodes in outermost for node in nodes])
    for source, target in zip(*(ends[wanted].tolist() for ends in control[:2]), strict=True):
        ways_in[target].append(source)
    jumps = set(np.flatnonzero(control.ending == Ending.INDIRECT).tolist())
    entered = set(np.flatnonzero(control.entered).tolist())

    of_node = np.full(len(counts), NONE)
    loops: list[tuple[int, int, bool]] = []
    waiting = [(NONE, nodes) for nodes in sorted(outermost, reverse=True)]
    while waiting:
        parent, nodes = waiting.pop()
        inside = set(nodes)
        entries = [n for n in nodes if n in entered or not inside.issuperset(ways_in[n])]
        # With no way in, it begins a stripped function that is called through a pointer.
        head = max(entries, key=counts.__getitem__, default=nodes[0])
        own_jumps = jumps & inside
        sharing = Counter(after for jump in own_jumps for after in successors[jump])
        dispatches = max(sharing.values(), default=0) >= _SHARING or any(
            n in sharing and jumps.intersection(ways_in[n]) - inside for n in entries
        )
        if dispatches:
            cut = {(jump, after) for jump in own_jumps for after in successors[jump]}
        else:
            cut = {(latch, head) for latch in ways_in[head] if latch in inside}
            cut = next((cut & each for each in outer if cut & each), cut)
        for node in nodes:
            successors[node] = [n for n in successors[node] if n in inside and (node, n) not in cut]
        of_node[nodes] = len(loops)
        inner = sorted(_cycles(successors, nodes), reverse=True)
        waiting += [(len(loops), each) for each in inner]
        loops.append((parent, head, dispatches))

    parents, heads, threaded = np.array(loops, np.int64).reshape(-1, 3).T
    return _nest(parents, heads, threaded > 0, of_node)


def _nest(parents: Ints, heads: Ints, dispatches: Flags, of_node: Ints) -> Nest:
    depths, ends = np.ones(len(heads), np.int64), np.arange(len(heads)) + 1
    inner = np.flatnonzero(parents != NONE).tolist()
    for loop in inner:
        depths[loop] = depths[parents[loop]] + 1
    for loop in reversed(inner):
        ends[parents[loop]] = max(ends[parents[loop]], ends[loop])
    return Nest(parents, depths, ends, heads, dispatches, of_node)


def spanned(control: Control) -> Flags:
    """The nodes that some backward edge spans: no others can be in a loop."""
    source, target, size = control.source, control.target, len(control.ending) + 1
    back = target <= source
    opened = np.bincount(target[back], None, size) - np.bincount(source[back] + 1, None, size)
    flags: Flags = opened.cumsum()[:-1] > 0
    return flags


def _cycles(successors: _Successors, nodes: list[int]) -> Iterator[list[int]]:
    """The strongly connected sets that have an edge, each in order. By Tarjan's method."""
    done = len(nodes)
    #: The lowest place on the stack that a node is known to reach, or `done` once it has left.
    lowest: dict[int, int] = {}
    stack: list[int] = []
    for root in nodes:
        if root in lowest:
            continue
        lowest[root] = 0
        stack.append(root)
        path = [(root, 0, iter(successors[root]))]
        while path:
            node, place, onward = path[-1]
            for after in onward:
                if after not in lowest:
                    lowest[after] = len(stack)
                    path.append((after, len(stack), iter(successors[after])))
                    stack.append(after)
                    break
                if lowest[after] < lowest[node]:
                    lowest[node] = lowest[after]
            else:
                path.pop()
                if lowest[node] < place:
                    before = path[-1][0]
                    lowest[before] = min(lowest[before], lowest[node])
                    continue
                members = stack[place:]
                del stack[place:]
                for member in members:
                    lowest[member] = done
                if len(members) > 1 or node in successors[node]:
                    yield sorted(members)
