"""Whole-array operations on trees that are given as each node's parent."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from blockwatt.base.arrays import Array, Flags, Ints, no_ints, pair, run_starts, unpair

ROOT = -1


class Forest:
    """Nodes are in order of depth, and then of parent, so that siblings stand together."""

    def __init__(self, parent: Ints, depth: Ints) -> None:
        self.parent = parent
        self.depth = depth

    def __len__(self) -> int:
        return len(self.parent)

    def with_descendants(self, values: Array) -> Array:
        """For each node, the sum over its subtree. Nodes run along the last axis."""
        sums = values.copy()
        for start, end in reversed(self._levels[1:]):
            firsts = run_starts(self.parent[start:end])
            below = np.add.reduceat(sums[..., start:end], firsts, axis=-1)
            sums[..., self.parent[start + firsts]] += below
        return sums

    def below(self, chosen: Flags) -> Flags:
        """The chosen nodes, and their descendants."""
        flags = chosen.copy()
        for start, end in self._levels[1:]:
            flags[start:end] |= flags[self.parent[start:end]]
        return flags

    def children(self, node: int) -> range:
        """Those of ROOT are the roots."""
        return range(*np.searchsorted(self.parent, (node, node + 1)).tolist())

    def outermost(self, labels: Ints) -> Flags:
        """Which nodes have no ancestor with their label."""
        first, end = self._spans
        order = np.argsort(pair(labels, first))
        # A later label's keys are all greater, so one running maximum serves every label.
        reach = np.maximum.accumulate(pair(labels, end)[order])
        flags = np.ones(len(self), np.bool_)
        flags[order[1:]] = pair(labels, first)[order[1:]] >= reach[:-1]
        return flags

    def only(self, kept: Flags) -> tuple["Forest", Ints]:
        """Without the other nodes, and each node's new number. A kept node's parent is kept."""
        numbers = np.cumsum(kept) - 1
        return Forest(np.append(numbers, ROOT)[self.parent[kept]], self.depth[kept]), numbers

    @cached_property
    def _levels(self) -> list[tuple[int, int]]:
        return list(pairwise([*run_starts(self.depth).tolist(), len(self)]))

    @cached_property
    def _spans(self) -> tuple[Ints, Ints]:
        """Where each subtree begins and ends in a depth-first walk."""
        sizes = self.with_descendants(np.ones(len(self), np.int64))
        before = np.cumsum(sizes) - sizes
        firsts = run_starts(self.parent)
        # What the earlier siblings take up, and the parent itself.
        first = before - np.repeat(before[firsts], np.diff(firsts, append=len(self)))
        for start, end in self._levels[1:]:
            first[start:end] += first[self.parent[start:end]] + 1
        return first, first + sizes


def merged(parent: Ints, labels: Ints) -> tuple[Forest, Ints, Ints]:
    """Join siblings of one label, and fold a node into a parent of its own label.

    Returns the forest, its labels, and where each of the given nodes went.
    """
    nodes = np.arange(len(parent))
    folds = (parent != ROOT) & (labels[parent] == labels)
    top = np.where(folds, parent, nodes)
    while not np.array_equal(higher := top[top], top):
        top = higher
    parent = np.append(top, ROOT)[parent]

    # The extra entry is the one that ROOT selects.
    target = np.full(len(parent) + 1, ROOT)
    keys, depths, count = [no_ints()], [no_ints()], 0
    for depth, level in enumerate(_by_depth(parent, nodes[~folds])):
        level_keys = pair(target[parent[level]], labels[level])
        distinct, which = np.unique(level_keys, return_inverse=True)
        target[level] = count + which
        count += len(distinct)
        keys.append(distinct)
        depths.append(np.full(len(distinct), depth))
    new_parent, new_labels = unpair(np.concatenate(keys))
    return Forest(new_parent, np.concatenate(depths)), new_labels, target[top]


def _by_depth(parent: Ints, nodes: Ints) -> Iterator[Ints]:
    depth = np.append(parent != ROOT, False).astype(np.int64)
    above = np.append(parent, ROOT)
    while above.max() != ROOT:
        depth += depth[above]
        above = above[above]
    nodes = nodes[np.argsort(depth[nodes], kind="stable")]
    for start, end in pairwise([*run_starts(depth[nodes]).tolist(), len(nodes)]):
        yield nodes[start:end]
