"""The calling-context tree by function, priced, and the calls between its nodes."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.arrays import Array, Flags, Floats, Ints, pair, sum_by, unpair
from blockwatt.analysis.calls.forest import ROOT, merged
from blockwatt.analysis.calls.tables import NONE, CallCounts, ContextCounts, Contexts
from blockwatt.analysis.profile import Costs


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
        parent, function, costs = _priced(
            contexts, counts, block_function, block_counts, np.array(block_costs, np.float64)
        )
        forest, function, node = merged(parent, function)
        costs = _sums(node, costs, len(forest))
        used = (costs[0] > 0).astype(np.int64)
        used[node[self._calls.caller_context]] = used[node[self._calls.callee_context]] = 1
        kept = forest.with_descendants(used) > 0
        self.forest, numbers = forest.only(kept)
        self.function: Ints = function[kept]
        self._self = costs[:, kept]
        self._inclusive = self.forest.with_descendants(self._self)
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
        links = self._links
        _, edge = np.unique(pair(links.caller, links.callee), return_inverse=True)
        _, ends = np.unique(pair(links.call_block, links.callee_block + 1), return_inverse=True)
        _, first, row = np.unique(pair(edge, ends), return_index=True, return_inverse=True)
        caller, callee, call_block, callee_block = (
            column[first].astype(np.int64) for column in links[:4]
        )
        return Sites(caller, callee, call_block, callee_block, *self._totals(row, len(first)))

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


def _sums(groups: Ints, rows: Floats, size: int) -> Floats:
    return np.array([np.bincount(groups, row, size) for row in rows], np.float64)


def _priced(
    contexts: Contexts,
    counts: ContextCounts,
    block_function: Ints,
    block_counts: Ints,
    block_costs: Floats,
) -> tuple[Ints, Ints, Floats]:
    """Parent, function and own costs of the contexts, and of two kinds of nodes after them.

    Code that ran outside its context's function is a leaf of that context. Executions whose
    context is not known are roots: contexts are sent less often than counts, or not at all.
    """
    function = block_function[contexts.entry_block]
    node, block = counts.context.astype(np.int64), counts.block.astype(np.int64)
    executions = counts.executions.astype(np.float64)
    own = block_function[block]
    outside = np.flatnonzero(own != function[node])
    leaves, leaf = np.unique(pair(node[outside], own[outside]), return_inverse=True)
    node[outside] = len(function) + leaf
    leaf_parent, leaf_function = unpair(leaves)

    placed = np.bincount(block, executions, len(block_counts))
    each = block_costs / np.maximum(np.maximum(placed, block_counts), 1)
    size = len(function) + len(leaves)
    costs = np.array([np.bincount(node, row[block] * executions, size) for row in each])
    unplaced = np.flatnonzero(block_counts > placed)
    return (
        np.concatenate([contexts.parent, leaf_parent, np.full(len(unplaced), ROOT)]),
        np.concatenate([function, leaf_function, block_function[unplaced]]),
        np.hstack([costs, each[:, unplaced] * (block_counts - placed)[unplaced]]),
    )
