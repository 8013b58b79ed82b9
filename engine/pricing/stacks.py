"""Inclusive costs: the calling-context tree by function, and what ran in and below each node."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Floats, Ints, pair, sum_by, unpair
from blockwatt.engine.pricing.forest import ROOT, merged
from blockwatt.engine.store.read.calls import ContextCounts, Contexts


class Leaves(NamedTuple):
    """How often each block ran in each node of the tree."""

    node: Ints
    block: Ints
    executions: Ints


class Stacks:
    """Figures are rows of floats, one for each kind; counts stay exact up to 2^53."""

    def __init__(
        self,
        contexts: Contexts,
        counts: ContextCounts,
        block_function: Ints,
        block_counts: Ints,
        block_totals: Floats,
        *reached: Array,
    ) -> None:
        """A context in and below which nothing ran is left out, unless it is among `reached`."""
        parent, function, leaves = _placed(contexts, counts, block_function, block_counts)
        forest, function, node = merged(parent, function)
        used = np.zeros(len(forest), np.int64)
        for some in (leaves.node, *reached):
            used[node[some]] = 1
        kept = forest.with_descendants(used) > 0
        self.forest, numbers = forest.only(kept)
        #: By node.
        self.function: Ints = function[kept]
        #: By context; ROOT for one that was left out.
        self.node_of_context: Ints = np.where(kept, numbers, ROOT)[node[: len(contexts.parent)]]
        #: Rows may repeat, and add up.
        self.leaves = leaves._replace(node=numbers[node][leaves.node])
        self.own = self.spread(block_totals)
        self.inclusive = self.forest.with_descendants(self.own)

    def spread(self, totals: Floats) -> Floats:
        """From totals by block to totals by node, in proportion to executions."""
        node, block, executions = self.leaves
        weights = executions.astype(np.float64)
        each = totals / np.maximum(np.bincount(block, weights, totals.shape[1]), 1)
        by_node = [np.bincount(node, row[block] * weights, len(self.forest)) for row in each]
        return np.array(by_node, np.float64)

    def inclusive_by(self, group: Ints, groups: int) -> Floats:
        """What ran while any function of a group was on the stack; `group` is by function."""
        labels = group[self.function]
        outer = self.forest.outermost(labels)
        return sums(labels[outer], self.inclusive[:, outer], groups)


def sums(groups: Ints, rows: Floats, size: int) -> Floats:
    return np.array([np.bincount(groups, row, size) for row in rows], np.float64)


def _placed(
    contexts: Contexts, counts: ContextCounts, block_function: Ints, block_counts: Ints
) -> tuple[Ints, Ints, Leaves]:
    """Parent and function of the contexts and of two kinds of nodes after them, and what each ran.

    Code that ran outside its context's function is a leaf of that context. Executions whose
    context is not known are roots: contexts are sent less often than counts, or not at all.
    """
    selected = (block_counts > 0)[counts.block]
    which = slice(None) if selected.all() else selected
    node, block, executions = (column[which].astype(np.int64) for column in counts)
    function, own = block_function[contexts.entry_block], block_function[block]
    outside = np.flatnonzero(own != function[node])
    strays, stray = np.unique(pair(node[outside], own[outside]), return_inverse=True)
    node[outside] = len(function) + stray
    stray_parent, stray_function = unpair(strays)

    missing = block_counts - sum_by(block, executions, len(block_counts))
    unplaced = np.flatnonzero(missing > 0)
    leaves = Leaves(node, block, executions)
    if len(unplaced):
        roots = len(function) + len(strays) + np.arange(len(unplaced))
        leaves = Leaves(*map(np.append, leaves, (roots, unplaced, missing[unplaced])))
    return (
        np.concatenate([contexts.parent, stray_parent, np.full(len(unplaced), ROOT)]),
        np.concatenate([function, stray_function, block_function[unplaced]]),
        leaves,
    )
