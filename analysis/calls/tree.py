"""The calling-context tree by function, priced, and the calls between its nodes."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.calls.forest import ROOT, merged
from blockwatt.analysis.run.profile import Costs
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.base.arrays import Array, Flags, Floats, Ints, add_up, pair, sum_by, unpair
from blockwatt.engine.store.read.calls import CallCounts, ContextCounts, Contexts
from blockwatt.engine.store.read.shapes import NONE


class Tree(NamedTuple):
    #: -1 for a root. Parents come before their children.
    parent: Ints
    function: Ints
    depth: Ints
    self_costs: Costs
    inclusive: Costs
    calls: Ints


class Edges(NamedTuple):
    """One row for each pair of functions, in order of caller and callee."""

    caller: Ints
    callee: Ints
    calls: Ints
    costs: Costs
    recursive: Flags


class Sites(NamedTuple):
    """Edges by the block that called and the block that was called; -1 where there is none."""

    caller: Ints
    callee: Ints
    call_block: Ints
    callee_block: Ints
    calls: Ints
    costs: Costs


class Leaves(NamedTuple):
    """How often each block ran in each node of the tree."""

    node: Ints
    block: Ints
    executions: Ints


class NodeCalls(NamedTuple):
    """Calls between nodes of the tree. Rows may repeat, and add up."""

    caller: Ints
    callee: Ints
    call_block: Array
    callee_block: Array
    calls: Array


class _Links(NamedTuple):
    """Calls, and the ways into a node that were no calls."""

    caller: Ints
    callee: Ints
    call_block: Array
    callee_block: Array
    calls: Ints
    recursive: Flags
    #: The node that was entered, and the part of its cost that goes to this row.
    node: Ints
    part: Floats


class CallTree:
    """Costs are held as one row of floats for each field of `Costs`; counts stay exact to 2^53."""

    def __init__(
        self,
        tables: tuple[Contexts, ContextCounts, CallCounts],
        block_function: Ints,
        block_counts: Ints,
        block_costs: Costs,
    ) -> None:
        contexts, counts, self._calls = tables
        self._callee = block_function[self._calls.callee_block]
        parent, function, leaves = _placed(contexts, counts, block_function, block_counts)
        forest, function, node = merged(parent, function)
        used = np.zeros(len(forest), np.int64)
        used[node[leaves.node]] = 1
        used[node[self._calls.caller_context]] = used[node[self._calls.callee_context]] = 1
        kept = forest.with_descendants(used) > 0
        self.forest, numbers = forest.only(kept)
        self.function: Ints = function[kept]
        self._leaves = leaves._replace(node=numbers[node][leaves.node])
        self._self = self._spread(np.array(block_costs, np.float64))
        self._inclusive = self.forest.with_descendants(self._self)
        #: By context; -1 for one that the selection never reached.
        self.node_of_context: Ints = np.where(kept, numbers, ROOT)[node[: len(contexts.parent)]]
        self._from = numbers[node[self._calls.caller_context]]
        self._to = numbers[node[self._calls.callee_context]]

    @cached_property
    def arrays(self) -> Tree:
        entered = self.function[self._to] == self._callee
        calls = sum_by(self._to[entered], self._calls.calls[entered], len(self.forest))
        costs = map(as_costs, (self._self, self._inclusive))
        return Tree(
            self.forest.parent, self.function, self.forest.depth, next(costs), next(costs), calls
        )

    @property
    def node_calls(self) -> NodeCalls:
        calls = self._calls
        return NodeCalls(self._from, self._to, calls.call_block, calls.callee_block, calls.calls)

    def inclusive(self, group: Ints, groups: int) -> Costs:
        """What ran while any function of a group was on the stack; `group` is by function id."""
        labels = group[self.function]
        outer = self.forest.outermost(labels)
        return as_costs(_sums(labels[outer], self._inclusive[:, outer], groups))

    def calls(self, functions: int) -> Ints:
        return sum_by(self._callee, self._calls.calls, functions)

    @cached_property
    def edges(self) -> Edges:
        links = self._links
        keys, row = np.unique(pair(links.caller, links.callee), return_inverse=True)
        recursive = np.zeros(len(keys), np.bool_)
        recursive[row[links.recursive]] = True
        return Edges(*unpair(keys), *self._totals(row, len(keys)), recursive)

    @cached_property
    def sites(self) -> Sites:
        first, row = self._site_rows
        caller, callee, call_block, callee_block = (
            column[first].astype(np.int64) for column in self._links[:4]
        )
        return Sites(caller, callee, call_block, callee_block, *self._totals(row, len(first)))

    def site_totals(self, values: Array) -> Floats:
        (first, row), links = self._site_rows, self._links
        below = self.forest.with_descendants(self._spread(np.array([values], np.float64)))
        totals: Floats = _sums(row, below[:, links.node] * links.part, len(first))[0]
        return totals

    @cached_property
    def leaves(self) -> Leaves:
        node, block, executions = self._leaves
        keys, sums = add_up(pair(node, block), executions)
        return Leaves(*unpair(keys), sums)

    def _spread(self, totals: Floats) -> Floats:
        """From rows of totals by block to rows by node, in proportion to executions."""
        node, block, executions = self._leaves
        weights = executions.astype(np.float64)
        each = totals / np.maximum(np.bincount(block, weights, totals.shape[1]), 1)
        by_node = [np.bincount(node, row[block] * weights, len(self.forest)) for row in each]
        return np.array(by_node, np.float64)

    @cached_property
    def _site_rows(self) -> tuple[Ints, Ints]:
        """The first link of each site, and the site of each link."""
        links = self._links
        _, edge = np.unique(pair(links.caller, links.callee), return_inverse=True)
        _, ends = np.unique(pair(links.call_block, links.callee_block + 1), return_inverse=True)
        _, first, row = np.unique(pair(edge, ends), return_index=True, return_inverse=True)
        return first, row

    def _totals(self, row: Ints, size: int) -> tuple[Ints, Costs]:
        links = self._links
        costs = _sums(row, self._inclusive[:, links.node] * links.part, size)
        return sum_by(row, links.calls, size), as_costs(costs)

    @cached_property
    def _links(self) -> _Links:
        """Only the way into the outermost run of a function bears its cost."""
        parent, function, to, calls = self.forest.parent, self.function, self._to, self._calls
        outer = self.forest.outermost(function)
        entered = function[to] == self._callee
        fresh = entered & outer[to] & (parent[to] == self._from)
        arrivals = sum_by(to[fresh], calls.calls[fresh], len(parent))
        uncalled = np.flatnonzero(outer & (parent != ROOT) & (arrivals == 0))

        def then(of_calls: Array, of_uncalled: Array | int) -> Array:
            return np.append(of_calls, np.broadcast_to(of_uncalled, uncalled.shape))

        return _Links(
            caller=then(function[self._from], function[parent[uncalled]]),
            callee=then(self._callee, function[uncalled]),
            call_block=then(calls.call_block, NONE),
            callee_block=then(calls.callee_block, NONE),
            calls=then(calls.calls, 0),
            recursive=then(entered & ~fresh, False),
            node=then(to, uncalled),
            part=then(fresh * calls.calls / np.maximum(arrivals[to], 1), 1),
        )


def as_costs(rows: Floats) -> Costs:
    return Costs(np.rint(rows[0]).astype(np.int64), *rows[1:])


def as_cost(figures: Floats) -> Cost:
    instructions, *rest = figures.tolist()
    return Cost(round(instructions), *rest)


def _sums(groups: Ints, rows: Floats, size: int) -> Floats:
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
