"""What each block's calls cost, within stripped code too."""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.tree import CallTree, Sites
from blockwatt.analysis.loops.nodes import Nodes
from blockwatt.analysis.run.code import NO_SYMBOL
from blockwatt.analysis.run.profile import Costs
from blockwatt.base.arrays import Flags, Floats, sum_by
from blockwatt.engine.store.read.shapes import NONE


class Callees(NamedTuple):
    """By block."""

    costs: Costs
    #: The part of those that is its own system calls and page faults.
    kernel_cycles: Floats
    #: The inclusive cost of its function.
    most: Costs


def callees_of(graph: Graph, nodes: Nodes) -> Callees:
    """The graph takes an image's unnamed code for one function, so its calls there cost nothing.
    Here such a block belongs to the function that was called when it ran."""
    found = _of(nodes, graph.call_tree.sites, graph.inclusive.at(graph.block_function))
    unnamed = (nodes.code.symbol_id == NO_SYMBOL) & nodes.real
    if unnamed.any():
        (contexts, counts, _), entry = graph.recorded, np.arange(len(unnamed))
        entry[counts.block] = contexts.entry_block[counts.context]
        entry[contexts.entry_block] = contexts.entry_block
        pieces = len(graph.names) + nodes.first[entry]
        function = np.where(unnamed & unnamed[entry], pieces, graph.block_function)
        size = function.max() + 1
        tree = CallTree(graph.recorded, function, graph.block_counts, graph.block_costs, None)
        apart = _of(nodes, tree.sites, tree.inclusive(np.arange(size), size).at(function))
        found = Callees(
            _either(unnamed, apart.costs, found.costs),
            found.kernel_cycles,
            _either(unnamed, apart.most, found.most),
        )
    return found._replace(costs=Costs(*map(np.add, found.costs, _stubs(graph, nodes))))


def _of(nodes: Nodes, sites: Sites, most: Costs) -> Callees:
    known, size = sites.call_block != NONE, len(nodes.code)
    blocks, costs = sites.call_block[known], sites.costs.at(known)
    in_kernel = np.isin(sites.callee_block[known], list(nodes.code.kernel))
    return Callees(costs.by(blocks, size), sum_by(blocks, costs.cycles * in_kernel, size), most)


def _stubs(graph: Graph, nodes: Nodes) -> Costs:
    """Those of the PLT, which the tree has beside the callees."""
    is_stub = np.array([name.endswith("@plt") for name in graph.names], np.bool_)
    stubs = nodes.block_at[nodes.target]
    times = graph.block_counts * (is_stub[graph.block_function[stubs]] & (nodes.target != NONE))
    return graph.profile.blocks.at(stubs).times(times)


def _either(which: Flags, chosen: Costs, other: Costs) -> Costs:
    return Costs(*(np.where(which, *both) for both in zip(chosen, other, strict=True)))
