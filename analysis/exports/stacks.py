"""The call tree as lists of frames."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

import numpy as np

from blockwatt.analysis.arrays import Ints
from blockwatt.analysis.calls.tree import Tree
from blockwatt.analysis.exports.measures import scaled, whole_by

Frame = TypeVar("Frame")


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


def weights(tree: Tree, metric: str) -> Ints:
    """Each node's own cost."""
    return whole_by(tree.function, scaled(tree.self_costs, metric))
