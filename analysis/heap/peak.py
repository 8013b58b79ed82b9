"""What was live when the heap was largest, by the path of calls that allocated it."""

from collections.abc import Iterable

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.tree import Tree
from blockwatt.analysis.heap.sites import Site
from blockwatt.analysis.run.profile import Costs
from blockwatt.base.arrays import Ints, sum_by
from blockwatt.engine.pricing.forest import Forest
from blockwatt.engine.pricing.stacks import Stacks
from blockwatt.engine.store.read.shapes import NONE


def peak_tree(graph: Graph, sites: Iterable[Site]) -> tuple[Forest, Tree]:
    """A call tree with bytes for its instructions, and inclusive blocks for its calls.

    A path ends at the allocator's caller. One that is not known has only the site's function.
    """
    plain = graph.call_tree
    rows = [(site.function_id, *row) for site in sites for row in site.at_peak]
    function, allocator, blocks, sizes = np.array(rows, np.int64).reshape(-1, 4).T
    node = np.append(plain.forest.parent, NONE)[allocator]
    function[node != NONE] = plain.function[node[node != NONE]]
    stacks = Stacks(plain.forest.parent, plain.function, node, function)
    forest = stacks.forest
    own, counts = (sum_by(stacks.node_of_leaf, each, len(forest)) for each in (sizes, blocks))

    def costs(size: Ints) -> Costs:
        return Costs(size, *np.zeros((len(Costs._fields) - 1, len(size))))

    inclusive, calls = forest.with_descendants(own), forest.with_descendants(counts)
    return forest, Tree(forest.parent, stacks.function, costs(own), costs(inclusive), calls)
