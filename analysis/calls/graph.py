"""The functions of one selection, with their costs and the calls between them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from blockwatt.analysis.calls.branches import Branches
from blockwatt.analysis.calls.contexts import CallTables
from blockwatt.analysis.calls.frames import Frames
from blockwatt.analysis.calls.index import FunctionIndex
from blockwatt.analysis.calls.interpreted import Attribution
from blockwatt.analysis.calls.tree import CallTree, Tree
from blockwatt.analysis.run.code import NO_SYMBOL
from blockwatt.analysis.run.profile import Blame, Costs, MissCounts, Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.base.arrays import Array, Flags, Floats, Ints
from blockwatt.base.errors import BlockwattError
from blockwatt.costs.models.registry import model_named
from blockwatt.engine.pricing.interpreted import Owners
from blockwatt.engine.store.read.calls import CallCounts, ContextCounts, Contexts
from blockwatt.engine.store.read.heap_and_io import Within
from blockwatt.engine.store.read.interpreted import LineCounts


class Graph:
    """Valid until the facts are next refreshed. Arrays are by function id unless they say.

    Unless it is `native`, an interpreter's work for a function is that function's own. Its figures
    by block then differ from the profile's: see `Attribution`.
    """

    def __init__(
        self,
        index: FunctionIndex,
        tables: CallTables,
        profile: Profile,
        selection: Selection,
        byte_offsets: Callable[[], Ints],
        native: bool,
    ) -> None:
        self.made_of = index, tables, profile, selection, byte_offsets, native
        self._byte_offsets = byte_offsets
        self.profile, self.selection = profile, selection
        self.has_calls = tables.recorded
        self._tables = tables
        self.interpreted = tables.interpreted
        #: All three by block id.
        self.block_function = index.of_blocks()
        self.block_counts = selection.block_counts
        self.block_costs = profile.block_totals(selection)
        self.total = self.block_costs.total()
        self._attribution = None
        if not native:
            owners = Owners.find(self.recorded[0], self.is_interpreted, self.is_interpreter)
            moved = self._attribution = Attribution(
                owners, self.recorded, self.block_counts, self.block_costs, self._rates()
            )
            self.block_counts, self.block_costs = moved.block_counts, moved.block_costs
        self.piece_count = len(self.block_function)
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
        return self.block_misses and self.block_misses.by(self.block_function, len(self.names))

    @cached_property
    def block_misses(self) -> MissCounts | None:
        found = self.profile.block_misses(self.selection)
        return self._attribution.misses(found) if found and self._attribution else found

    def attributed(self, by_block: Array) -> Array:
        """Totals of the profile's blocks, as those of the graph's."""
        return self._attribution.moved(by_block) if self._attribution else by_block

    def blame(self, function_id: int | Ints | None = None) -> Blame:
        """Of the blocks that have costs, or of some functions'."""
        wanted = self.block_counts > 0
        if function_id is not None:
            wanted &= np.isin(self.block_function, function_id)
        moved = self._attribution
        blocks = None if function_id is None else moved.sources(wanted) if moved else wanted
        found = self.profile.blame(self.selection, blocks)
        return moved.blame(found, wanted) if moved else found

    def pieces_of(self, blocks: Ints, rows: Ints) -> Ints:
        """What the tree's leaves are, for the entries of a `Blame`."""
        return blocks

    def functions_at(self, blocks: Ints, rows: Ints) -> Ints:
        """Of the entries of a `Blame`."""
        return self.block_function[blocks]

    @cached_property
    def inlined(self) -> Flags:
        """Whether some of its code is shown apart from the function that it was inlined into."""
        return np.zeros(len(self.names), np.bool_)

    def functions_of(self, tid: Ints, block: Ints) -> tuple[Ints, Ints, Floats]:
        """For whom blocks ran in threads: places in these arrays, functions, and their parts."""
        if not self._attribution:
            return np.arange(len(block)), self.block_function[block], np.ones(len(block))
        threads = self._tables.lanes_of(self.selection).tid
        which, owner, part = self._attribution.in_threads(threads, tid, block)
        return which, self.block_function[owner], part

    @cached_property
    def is_interpreted(self) -> Flags:
        """By block: whether it stands for an interpreted function."""
        return self.interpreted.is_function(len(self.block_function))

    @cached_property
    def is_interpreter(self) -> Flags:
        """By block."""
        code = self.profile.facts.code
        return self.interpreted.is_interpreter(code.image_id, code.file_offset)

    @cached_property
    def sources(self) -> dict[int, tuple[str, int]]:
        """The file and the first line, or 0, of each function that was interpreted."""
        places = self.interpreted.functions
        # A function's own block comes before those of its lines.
        blocks = np.flatnonzero(self.is_interpreted)[::-1]
        functions = self.block_function[blocks].tolist()
        return {f: places[block] for f, block in zip(functions, blocks.tolist(), strict=True)}

    def home(self, function: int) -> str:
        """Its source file and line if it was interpreted, or else its image."""
        file, line = self.sources.get(function, (self.image_names[function], 0))
        return f"{file}:{line}" if line else file

    def line_counts(self) -> LineCounts:
        return self._tables.lines_of(self.selection)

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
        chosen = self.selection.blocks | (self.block_counts > 0)
        return self.ran[np.isin(self.ran, self.block_function[chosen])]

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
        return Branches(self.profile, self.selection, self._byte_offsets, self.is_interpreted)

    @cached_property
    def frames(self) -> Frames:
        blocks = self.block_function, self.is_interpreted, self.is_interpreter
        return Frames(self.call_tree, self.names, self.image_names, *blocks)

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
        which = "Interpreted functions' and inclusive" if self._attribution else "Inclusive"
        return [
            f"{which} cycles, time and energy are apportioned: every execution of a block is "
            f"taken to cost the same{' in one thread' * bool(self.profile.rates)}, whoever called "
            "it. Instructions and calls are exact."
        ]

    def function_of_block(self, block_id: int) -> int:
        if not 0 <= block_id < len(self.block_function):
            raise BlockwattError(f"the run has no block {block_id}")
        return int(self.block_function[block_id])

    @cached_property
    def call_tree(self) -> CallTree:
        moved = self._attribution
        tables, rates = (moved.tables, moved.rates) if moved else (self.recorded, self._rates())
        return CallTree(tables, self.block_function, self.block_counts, self.block_costs, rates)

    def _rates(self) -> Floats | None:
        rates = self.profile.rates
        return rates and rates(self._tables.lanes_of(self.selection), self.recorded[1].block)
