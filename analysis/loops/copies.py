"""Finds copies of a loop's head.

To save a jump or fill a delay slot, a compiler repeats the head where the loop goes back, and
branches to what follows it. Each run of the copy is an iteration, and it makes no inner loop.
"""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.loops.functions import Control
from blockwatt.analysis.loops.nesting import Nest
from blockwatt.analysis.loops.nodes import Ending, Nodes, Texts
from blockwatt.base.arrays import Ints, joined
from blockwatt.engine.store.read.shapes import NONE

_BRANCHING = (Ending.PLAIN, Ending.JUMP, Ending.CONDITIONAL)


class Copies(NamedTuple):
    #: The node that ends with a copy of its loop's head.
    node: Ints
    #: It begins an iteration only on the way to this node; or with NONE, on any.
    target: Ints


def with_copies(nodes: Nodes, control: Control, nest: Nest, texts: Texts) -> tuple[Nest, Copies]:
    """The nest without the loops that only copies make."""
    found = _copies(nodes, control, nest, texts)
    merged, outer = np.zeros(len(nest.head), np.bool_), nest.parent.copy()
    for loop, latches in enumerate(nest.latches(control)):
        if (parent := outer[loop]) != NONE:
            outer[loop] = parent = outer[parent] if merged[parent] else parent
            are_copies = all((nest.head[parent], latch) in found for latch in latches)
            merged[loop] = are_copies and not nest.dispatches[loop]
    nest = nest.without(merged)
    own = [
        (copy, NONE if control.ending[head] == Ending.CONDITIONAL else target)
        for (head, copy), target in found.items()
        if nest.of_node[head] == nest.of_node[copy] and nest.head[nest.of_node[head]] == head
    ]
    return nest, Copies(*np.array(own, np.int64).reshape(-1, 2).T)


def _copies(nodes: Nodes, control: Control, nest: Nest, texts: Texts) -> dict[tuple[int, int], int]:
    """By a head and a node that ends like it, a node to which both lead."""
    source, target = control.source, control.target
    branching = np.isin(control.ending[source], _BRANCHING)
    from_heads = np.flatnonzero(np.isin(source, nest.head[~nest.dispatches]) & branching)
    others = np.flatnonzero(branching & (control.ending[source] != Ending.PLAIN))
    others = others[np.argsort(target[others], kind="stable")]
    ours, theirs = joined(target[from_heads], target[others])
    head, copy, after = source[from_heads[ours]], source[others[theirs]], target[from_heads[ours]]
    loops = nest.of_node[head]
    inside = (head != copy) & (head != after) & nest.holds(loops, copy) & nest.holds(loops, after)

    forms, alike = nodes.code.instruction_form, []
    for one, other, node in zip(
        *(each[inside].tolist() for each in (head, copy, after)), strict=True
    ):
        own = nodes.work_of(one)
        end = nodes.work_of(other)[-len(own) :]
        if own and np.array_equal(forms[own], forms[end]):
            alike.append((one, other, node, own, end))
    text = texts([row for *_, own, end in alike for row in own + end])
    return {
        (one, other): node
        for one, other, node, own, end in alike
        if [text[row] for row in own] == [text[row] for row in end]
    }
