"""Inclusive costs: the calling-context tree by function, and what ran in and below each node."""

from collections.abc import Iterable

import numpy as np

from blockwatt.base.arrays import Array, Floats, Ints, pair, unpair
from blockwatt.engine.pricing.forest import ROOT, merged


class Stacks:
    """Figures are rows of floats, one for each kind; counts stay exact up to 2^53."""

    def __init__(
        self, parent: Ints, function: Ints, ran_in: Array, ran: Array, *reached: Array
    ) -> None:
        """From each context's parent and function, and the context and function of each leaf.

        A leaf is some code that ran. Outside its context's function, it gets a node below that
        context, or a root if its context is ROOT. A context in and below which nothing ran is left
        out, unless it is among `reached`.
        """
        # There may be tens of millions of leaves, so what goes by them has 32 bits.
        contexts, place = len(parent), ran_in.astype(np.int32)
        outside = np.flatnonzero(ran != np.append(function, -1).astype(np.int32)[place])
        strays, stray = np.unique(pair(place[outside], ran[outside]), return_inverse=True)
        place[outside] = contexts + stray
        forest, labels, node = merged(*map(np.append, (parent, function), unpair(strays)))
        used = np.zeros(len(node), np.bool_)
        for some in (place, *reached):
            used[some] = True
        kept = forest.with_descendants(np.bincount(node[used], minlength=len(forest))) > 0
        self.forest, numbers = forest.only(kept)
        #: By node.
        self.function: Ints = labels[kept]
        #: ROOT for one that was left out.
        self.node_of_context: Ints = np.where(kept, numbers, ROOT)[node[:contexts]]
        self.node_of_leaf: Array = numbers[node].astype(np.int32)[place]

    def inclusive_by(self, below: Floats, group: Ints, groups: int) -> Floats:
        """What ran while any function of a group was on the stack; `group` is by function.

        `below` has each node's figures with those of its descendants.
        """
        labels = group[self.function]
        outer = self.forest.outermost(labels)
        return sums(labels[outer], below[:, outer], groups)


def sums(groups: Ints, rows: Iterable[Floats], size: int) -> Floats:
    return np.array([np.bincount(groups, row, size) for row in rows], np.float64)
