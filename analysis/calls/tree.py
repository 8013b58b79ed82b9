"""The calling-context tree by function, priced, and the calls between its nodes."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.run.profile import Costs
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.base.arrays import Array, Flags, Floats, Ints, pair, ratios, sum_by, unpair
from blockwatt.engine.pricing.forest import ROOT
from blockwatt.engine.pricing.stacks import Stacks, sums
from blockwatt.engine.store.read.calls import CallCounts, ContextCounts, Contexts
from blockwatt.engine.store.read.shapes import NONE

#: Of the counts, which are ten times as many as the contexts.
_ROWS_AT_ONCE = 1 << 20


class Tree(NamedTuple):
    #: -1 for a root. Parents come before their children.
    parent: Ints
    function: Ints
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
    """Each block that ran in each node of the tree."""

    node: Ints
    block: Ints
    #: By field of `Costs`, its part of the block's.
    parts: dict[str, Floats]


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
    def __init__(
        self,
        tables: tuple[Contexts, ContextCounts, CallCounts],
        block_function: Ints,
        block_counts: Ints,
        block_costs: Costs,
        rates: Floats | None,
    ) -> None:
        """`rates` has the cycles, seconds and joules of one execution for each row of the counts,
        where they are not the same for all of a block's."""
        contexts, counts, self._calls = tables
        self._callee = block_function[self._calls.callee_block]
        ends = self._calls.caller_context, self._calls.callee_context
        context, block, executions = _with_unplaced(counts, block_counts)
        function = block_function[contexts.entry_block]
        self._stacks = Stacks(
            contexts.parent, function, context, block_function.astype(np.int32)[block], *ends
        )
        self.forest, self.function = self._stacks.forest, self._stacks.function
        #: By context; -1 for one that the selection never reached.
        self.node_of_context = self._stacks.node_of_context
        self._from, self._to = (self.node_of_context[end] for end in ends)
        self._block, self._executions = block, executions
        #: By figure, each row's weight among those of its block.
        self._weights: list[Array] = [self._executions] * len(block_costs)
        totals = np.array(block_costs, np.float64)
        if rates is None:
            self._self = self._spread(totals, self._executions)
        else:
            placed = rates[:, (block_counts > 0)[counts.block]]
            unplaced = block[placed.shape[1] :]
            each = np.hstack([placed, totals[1:, unplaced] / block_counts[unplaced]])
            self._weights[1:] = each.clip(0) * executions
            self._self = np.vstack([*map(self._spread, totals[:, None], self._weights)])
        self._inclusive = self.forest.with_descendants(self._self)

    @cached_property
    def arrays(self) -> Tree:
        entered = self.function[self._to] == self._callee
        calls = sum_by(self._to[entered], self._calls.calls[entered], len(self.forest))
        own, inclusive = as_costs(self._self), as_costs(self._inclusive)
        return Tree(self.forest.parent, self.function, own, inclusive, calls)

    @property
    def node_calls(self) -> NodeCalls:
        calls = self._calls
        return NodeCalls(self._from, self._to, calls.call_block, calls.callee_block, calls.calls)

    def inclusive(self, group: Ints, groups: int) -> Costs:
        """What ran while any function of a group was on the stack; `group` is by function id."""
        return as_costs(self._stacks.inclusive_by(self._inclusive, group, groups))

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
        """For each site, its callee's inclusive part of some totals by block, such as misses."""
        (first, row), links = self._site_rows, self._links
        own = self._spread(np.array([values], np.float64), self._executions)
        below = self.forest.with_descendants(own)
        totals: Floats = sums(row, below[:, links.node] * links.part, len(first))[0]
        return totals

    @cached_property
    def leaves(self) -> Leaves:
        keys, leaf = np.unique(pair(self._stacks.node_of_leaf, self._block), return_inverse=True)
        node, block = unpair(keys)
        # A live run's calls may be ahead of its counts, so those are not the whole here.
        weights = sums(leaf, self._weights, len(keys))
        parts = (ratios(each, np.bincount(block, each)[block]) for each in weights)
        return Leaves(node, block, dict(zip(Costs._fields, parts, strict=True)))

    def _spread(self, totals: Floats, weights: Array) -> Floats:
        """From rows of totals by block to rows by node."""
        node, block = self._stacks.node_of_leaf, self._block
        parts = [slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(block) or 1, _ROWS_AT_ONCE)]
        wholes = sum(np.bincount(block[part], weights[part], totals.shape[1]) for part in parts)
        each = totals / np.where(wholes > 0, wholes, 1)
        spread = np.zeros((len(totals), len(self.forest)))
        for part in parts:
            for sum_row, row in zip(spread, each, strict=True):
                sum_row += np.bincount(node[part], row[block[part]] * weights[part], len(sum_row))
        return spread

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
        costs = sums(row, self._inclusive[:, links.node] * links.part, size)
        return sum_by(row, links.calls, size), as_costs(costs)

    @cached_property
    def _links(self) -> _Links:
        """Only the way into the outermost run of a function bears its cost."""
        parent, function, to, calls = self.forest.parent, self.function, self._to, self._calls
        outer = self.forest.outermost(function)
        entered = function[to] == self._callee
        fresh = entered & outer[to] & (parent[to] == self._from)
        arrivals = sum_by(to[fresh], calls.calls[fresh], len(parent))
        # A coroutine's first function is called from another stack.
        begins = (parent[to] == ROOT) & (self._from != to)
        uncalled = np.flatnonzero(outer & (parent != ROOT) & (arrivals == 0))

        def then(of_calls: Array, of_uncalled: Array | int) -> Array:
            return np.append(of_calls, np.broadcast_to(of_uncalled, uncalled.shape))

        return _Links(
            caller=then(function[self._from], function[parent[uncalled]]),
            callee=then(self._callee, function[uncalled]),
            call_block=then(calls.call_block, NONE),
            callee_block=then(calls.callee_block, NONE),
            calls=then(calls.calls, 0),
            recursive=then(entered & ~fresh & ~begins, False),
            node=then(to, uncalled),
            part=then(fresh * calls.calls / np.maximum(arrivals[to], 1), 1),
        )


def as_costs(rows: Floats) -> Costs:
    return Costs(np.rint(rows[0]).astype(np.int64), *rows[1:])


def as_cost(figures: Floats) -> Cost:
    instructions, *rest = figures.tolist()
    return Cost(round(instructions), *rest)


def _with_unplaced(counts: ContextCounts, block_counts: Ints) -> ContextCounts:
    """Those of the blocks that have counts. Executions whose context is not known get ROOT:
    contexts are sent less often than counts, or not at all."""
    selected = (block_counts > 0)[counts.block]
    which = slice(None) if selected.all() else selected
    placed = ContextCounts(*(column[which] for column in counts))
    missing = block_counts - sum_by(placed.block, placed.executions, len(block_counts))
    blocks = np.flatnonzero(missing > 0)
    rest = np.full(len(blocks), ROOT), blocks, missing[blocks]
    return ContextCounts(*map(np.append, placed, rest)) if len(blocks) else placed
