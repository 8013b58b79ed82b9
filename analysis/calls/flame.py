"""The part of the calling-context tree that is wide enough to draw."""

from dataclasses import dataclass

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.tree import Tree
from blockwatt.analysis.run.profile import FREE
from blockwatt.analysis.run.snapshots import Cost, Metric
from blockwatt.engine.pricing.forest import ROOT, Forest

_DEEPEST = 200


@dataclass(frozen=True)
class Frame:
    """A box of a flame graph: one function, reached by one path."""

    #: Function ids from a root down to this one. It stays the same as a live run grows.
    path: tuple[int, ...]
    name: str
    #: Its image, or the file and line of an interpreted function.
    image: str
    #: Of its own instructions.
    cost: Cost
    inclusive: Cost
    calls: int | None
    #: Costliest first, without those too narrow to show.
    children: tuple["Frame", ...]


def frames(
    graph: Graph,
    metric: Metric,
    root: tuple[int, ...],
    min_share: float,
    other: tuple[Forest, Tree] | None = None,
) -> Frame:
    """From as much of the path `root` as exists, down to frames of `min_share` of that.

    `other` is a tree of the graph's functions, to draw in place of its own.
    """
    forest, tree = other or (graph.call_tree.forest, graph.tree)
    top, path = _follow(forest, tree, root)
    widths = getattr(tree.inclusive, metric)
    total = tree.self_costs.total()
    least = min_share * (getattr(total, metric) if top == ROOT else widths[top])

    # Breadth first, and then backwards: a path can be deeper than Python's stack.
    shown, below = [(top, path)], {}
    for node, path in shown:
        span = forest.children(node) if len(path) < len(shown[0][1]) + _DEEPEST else range(0)
        width = widths[span.start : span.stop]
        wide = np.flatnonzero((width >= least) & (width > 0))
        below[node] = (span.start + wide[np.argsort(-width[wide], kind="stable")]).tolist()
        shown += [(child, (*path, int(tree.function[child]))) for child in below[node]]

    nodes = np.array([node for node, _ in shown if node != ROOT], np.int64)
    costs = zip(tree.self_costs.at(nodes).each(), tree.inclusive.at(nodes).each(), strict=True)
    cost_of = dict(zip(nodes.tolist(), costs, strict=True))
    made: dict[int, Frame] = {}
    for node, path in reversed(shown):
        children = tuple(made.pop(child) for child in below[node])
        if node == ROOT:
            return Frame((), "all", "", FREE, total, None, children)
        name, image = graph.names[path[-1]], graph.home(path[-1])
        calls = int(tree.calls[node]) if graph.has_calls else None
        made[node] = Frame(path, name, image, *cost_of[node], calls, children)
    return made[top]


def _follow(forest: Forest, tree: Tree, path: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
    node = ROOT
    for depth, function in enumerate(path):
        span = forest.children(node)
        found = np.flatnonzero(tree.function[span.start : span.stop] == function)
        if not len(found):
            return node, path[:depth]
        node = span.start + int(found[0])
    return node, path
