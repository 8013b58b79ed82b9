"""Tells apart nested loops that begin at the same instruction.

That happens where the outer one prepares the inner on its way back, as in a delay slot. What tells
it from a `continue` is that it sets up a register on which the inner loop's end depends.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.loops.functions import Control
from blockwatt.analysis.loops.nesting import Nest
from blockwatt.analysis.loops.nodes import Ending, Nodes, Texts
from blockwatt.analysis.loops.registers import Effect, effect_of

_MOST_LATCHES, _MOST_NODES = 4, 200


class _Split(NamedTuple):
    loop: int
    #: The node from which the outer loop would go back.
    latch: int
    #: The rows of the inner loop from its head on, and those of the rest.
    inner: list[int]
    outer: list[int]
    #: The row of the branch that ends the inner loop, and whether there is no other.
    ending: int
    is_only: bool


def outer_edges(nodes: Nodes, control: Control, nest: Nest, texts: Texts) -> set[tuple[int, int]]:
    """Edges back to a head that belong to a further loop around its present one."""
    splits = list(_splits(nodes, control, nest))
    text = texts([row for split in splits for row in split.inner + split.outer])
    found = {}
    for split in splits:
        inner, outer = (effect_of(nodes.code, text, rows) for rows in (split.inner, split.outer))
        if _prepares(split, inner, outer):
            found[split.loop] = split.latch, int(nest.head[split.loop])
    return set(found.values())


def _prepares(split: _Split, inner: Effect, outer: Effect) -> bool:
    changed = inner.needs[split.ending] & outer.origins.keys()
    return bool(changed if split.is_only else changed & inner.advanced - outer.advanced)


def _splits(nodes: Nodes, control: Control, nest: Nest) -> Iterator[_Split]:
    firsts, targets = control.successors()
    order = np.argsort(nest.of_node, kind="stable")
    starts = np.searchsorted(nest.of_node[order], np.arange(len(nest.head) + 1))
    for loop, latches in enumerate(nest.latches(control)):
        members = order[starts[loop] : starts[nest.end[loop]]]
        if not 1 < len(latches) <= _MOST_LATCHES or len(members) > _MOST_NODES:
            continue
        head = int(nest.head[loop])
        onward = {node: targets[firsts[node] : firsts[node + 1]] for node in members.tolist()}
        before = defaultdict(list)
        for node, each in onward.items():
            for after in each:
                before[after].append(node)
        for latch in latches:
            reached = [head, *(other for other in latches if other not in (latch, head))]
            for node in reached:
                reached += [n for n in before[node] if node != head and n not in reached]
            inner, outer = set(reached), sorted(onward.keys() - reached)
            exits = [
                node
                for node in reached
                if control.ending[node] == Ending.CONDITIONAL and len(inner & {*onward[node]}) < 2
            ]
            for node in exits if latch in outer else ():
                if {*onward[node]} & {*outer} and (len(exits) == 1 or node in latches):
                    reached.sort(key=lambda each: (each < head, each))
                    own, rest = (
                        [r for n in ns for r in nodes.rows_of(n)] for ns in (reached, outer)
                    )
                    yield _Split(loop, latch, own, rest, nodes.branch_of(node), len(exits) == 1)
