"""The functions of one selection, with their costs and the calls between them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from blockwatt.analysis.calls.branches import Branches
from blockwatt.analysis.calls.contexts import CallTables
from blockwatt.analysis.calls.frames import Frames
from blockwatt.analysis.calls.index import FunctionIndex
from blockwatt.analysis.calls.tree import CallTree, Tree
from blockwatt.analysis.run.code import NO_SYMBOL
from blockwatt.analysis.run.profile import Costs, MissCounts, Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.base.arrays import Flags, Ints
from blockwatt.base.errors import BlockwattError
from blockwatt.costs.models.registry import model_named
from blockwatt.engine.store.read.calls import CallCounts, ContextCounts, Contexts
from blockwatt.engine.store.read.heap_and_io import Within


class Graph:
    """Valid until the facts are next refreshed. Arrays are by function id unless they say."""

    def __init__(
        self,
        index: FunctionIndex,
        tables: CallTables,
        profile: Profile,
        selection: Selection,
        byte_offsets: Callable[[], Ints],
    ) -> None:
        self._byte_offsets = byte_offsets
        self.profile, self.selection = profile, selection
        self.has_calls = tables.recorded
        self._tables = tables
        #: Both by block id.
        self.block_function = index.of_blocks()
        self.block_costs = profile.block_totals(selection)
        self.total = self.block_costs.total()
        self.names = index.names.copy()
        self.image_ids = np.array(index.image_ids, np.int64)
        self.image_names = [profile.facts.code.images[image] for image in index.image_ids]
        self.self_costs = self.block_costs.by(self.block_function, len(self.names))

    @cached_property
    def inclusive(self) -> Costs:
        return self.call_tree.inclusive(np.arange(len(self.names)), len(self.names))

    @cached_property
    def calls(self) -> Ints:
        return self.call_tree.calls(len(self.names))

    @cached_property
    def misses(self) -> MissCounts | None:
        """Of each function's own instructions; None if the run simulated no caches."""
        by_block = self.profile.block_misses(self.selection)
        return by_block and by_block.by(self.block_function, len(self.names))

    @cached_property
    def ran(self) -> Ints:
        """The functions that ran, or were on the stack."""
        seen = (self.self_costs.instructions > 0) | (self.calls > 0)
        seen[self.call_tree.function] = True
        return np.flatnonzero(seen)

    @property
    def shown(self) -> Ints:
        """As `ran`. Where images are chosen, the others' functions are only the way to them."""
        if self.selection.blocks is None:
            return self.ran
        return self.ran[np.isin(self.ran, self.block_function[self.selection.blocks])]

    @property
    def tree(self) -> Tree:
        return self.call_tree.arrays

    @cached_property
    def unnamed(self) -> Flags:
        """By function: whether it stands for all of an image's code without a symbol."""
        flags = np.zeros(len(self.names), np.bool_)
        flags[self.block_function[self.profile.facts.code.symbol_id == NO_SYMBOL]] = True
        return flags

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.profile, self.selection, self._byte_offsets)

    @cached_property
    def frames(self) -> Frames:
        return Frames(self.call_tree, self.names, self.image_names, self.block_function)

    @cached_property
    def recorded(self) -> tuple[Contexts, ContextCounts, CallCounts]:
        """The selection's rows of the run's tables, before contexts are merged by function."""
        return self._tables.of(self.selection)

    @property
    def within(self) -> Within:
        """The selection, for the store's readers."""
        scope, blocks = self.selection.scope, len(self.block_function)
        pids = None if scope.pid is None else [scope.pid]
        return Within(blocks, self.frames.context_count, pids, scope.window)

    def notes(self) -> list[str]:
        if not self.has_calls:
            return ["The run has no calls recorded, so inclusive costs and calls are unknown."]
        if not model_named(self.profile.model).apportions:
            return []
        return [
            "Inclusive cycles, time and energy are apportioned: every execution of a block is "
            f"taken to cost the same{' in one thread' * bool(self.profile.rates)}, whoever called "
            "it. Instructions and calls are exact."
        ]

    def function_of_block(self, block_id: int) -> int:
        if not 0 <= block_id < len(self.block_function):
            raise BlockwattError(f"the run has no block {block_id}")
        return int(self.block_function[block_id])

    @cached_property
    def call_tree(self) -> CallTree:
        counts = self.selection.block_counts
        rates = self.profile.rates
        each = rates and rates(self._tables.lanes_of(self.selection), self.recorded[1].block)
        return CallTree(self.recorded, self.block_function, counts, self.block_costs, each)
