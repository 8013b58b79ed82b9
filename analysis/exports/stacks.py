"""The call tree as lists of frames."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

import numpy as np

from blockwatt.analysis.calls.tree import Tree
from blockwatt.analysis.exports.measures import scaled, whole_by
from blockwatt.analysis.exports.subject import Subject
from blockwatt.analysis.run.profile import Costs
from blockwatt.base.arrays import Array, Ints, smallest, sum_by

Frame = TypeVar("Frame")

NO_FUNCTION = -1
_REST = "[more]"


def stacks(tree: Tree, frames: Mapping[int, Frame]) -> Iterator[tuple[int, list[Frame]]]:
    """Each node with its path from the root, depth first. The list changes with the next one.

    `frames` gives what stands for each function.
    """
    children: list[list[int]] = [[] for _ in range(len(tree.parent) + 1)]
    parents, functions, path = tree.parent.tolist(), tree.function.tolist(), list[Frame]()
    for node in np.argsort(tree.inclusive.instructions, kind="stable").tolist():
        children[parents[node]].append(node)
    waiting = [(root, 0) for root in children[-1]]
    while waiting:
        node, depth = waiting.pop()
        path[depth:] = [frames[functions[node]]]
        yield node, path
        waiting += ((child, depth + 1) for child in children[node])


def pruned(subject: Subject) -> tuple[Tree, dict[int, str]]:
    """The tree and its functions' labels. Beyond the `top` costliest nodes, all that a node
    called is one more frame."""
    tree, top = subject.tree, subject.options.top
    if not top or top >= len(tree.parent):
        return tree, {f: subject.labels[f] for f in np.unique(tree.function).tolist()}
    subject.notes.insert(
        0, f"These are {top:,} of {len(tree.parent):,} stacks; {_REST} is the rest."
    )
    # One more entry stands for the parent of the roots.
    wanted = np.zeros(len(tree.parent) + 1, np.bool_)
    wanted[smallest(-scaled(tree.inclusive, subject.options.metric), top)] = wanted[-1] = True
    for node in np.flatnonzero(wanted[:-1]).tolist():
        wanted[node] = wanted[tree.parent[node]]
    kept = np.flatnonzero(wanted[:-1])
    cut = np.flatnonzero(~wanted[:-1] & wanted[tree.parent])
    callers, rest = np.unique(tree.parent[cut], return_inverse=True)
    rest_costs = tree.inclusive.at(cut).by(rest, len(callers))
    numbers = np.append(np.cumsum(wanted[:-1]) - 1, -1)

    def with_rest(costs: Costs) -> Costs:
        columns: Iterator[Array] = map(np.append, costs.at(kept), rest_costs)
        return Costs(*columns)

    smaller = Tree(
        parent=numbers[np.append(tree.parent[kept], callers)],
        function=np.append(tree.function[kept], np.full(len(callers), NO_FUNCTION)),
        self_costs=with_rest(tree.self_costs),
        inclusive=with_rest(tree.inclusive),
        calls=np.append(tree.calls[kept], sum_by(rest, tree.calls[cut], len(callers))),
    )
    labels = subject.labels | {NO_FUNCTION: _REST}
    return smaller, {f: labels[f] for f in np.unique(smaller.function).tolist()}


def weights(tree: Tree, metric: str) -> Ints:
    """Each node's own cost."""
    return whole_by(tree.function, scaled(tree.self_costs, metric))
