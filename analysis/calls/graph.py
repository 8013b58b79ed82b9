"""The functions of one selection: the flat profile, callers and callees, and the flame graph."""

from collections.abc import Callable
from functools import cached_property
from posixpath import basename

import numpy as np

from blockwatt.analysis.calls import flame
from blockwatt.analysis.calls.branches import Branches
from blockwatt.analysis.calls.contexts import CallTables
from blockwatt.analysis.calls.frames import Frames
from blockwatt.analysis.calls.index import FunctionIndex
from blockwatt.analysis.calls.snapshots import (
    CallRow,
    Frame,
    FunctionRow,
    Functions,
    ImageRow,
    Neighbours,
)
from blockwatt.analysis.calls.tree import CallTree, Edges, Leaves, Sites, Tree
from blockwatt.analysis.run.code import NO_SYMBOL
from blockwatt.analysis.run.profile import Costs, MissCounts, Profile, share
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Cost, Metric
from blockwatt.base.arrays import Array, Flags, Floats, Ints, smallest, sum_by
from blockwatt.base.errors import BlockwattError
from blockwatt.base.events import EVENTS_BY_NAME
from blockwatt.costs.models.registry import model_named
from blockwatt.engine.store.read.calls import CallCounts, ContextCounts, Contexts
from blockwatt.engine.store.read.heap_and_io import Within

_MOST_LISTED = 4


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
        self._image_ids = np.array(index.image_ids, np.int64)
        self.image_names = [profile.facts.code.images[image] for image in index.image_ids]
        self.self_costs = self.block_costs.by(self.block_function, len(self.names))

    @cached_property
    def inclusive(self) -> Costs:
        return self._calls.inclusive(np.arange(len(self.names)), len(self.names))

    @cached_property
    def calls(self) -> Ints:
        return self._calls.calls(len(self.names))

    @cached_property
    def misses(self) -> MissCounts | None:
        """Of each function's own instructions; None if the run simulated no caches."""
        by_block = self.profile.block_misses(self.selection)
        return by_block and by_block.by(self.block_function, len(self.names))

    @cached_property
    def ran(self) -> Ints:
        """The functions that ran, or were on the stack."""
        seen = (self.self_costs.instructions > 0) | (self.calls > 0)
        seen[self._calls.function] = True
        return np.flatnonzero(seen)

    @property
    def tree(self) -> Tree:
        return self._calls.arrays

    @property
    def edges(self) -> Edges:
        return self._calls.edges

    @property
    def sites(self) -> Sites:
        return self._calls.sites

    @property
    def leaves(self) -> Leaves:
        return self._calls.leaves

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
        return Frames(self._calls, self.names, self.image_names, self.block_function)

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

    def site_totals(self, values: Array) -> Floats:
        """For each site, its callee's inclusive part of some totals by block, such as misses."""
        return self._calls.site_totals(values)

    def notes(self) -> list[str]:
        if not self.has_calls:
            return ["The run has no calls recorded, so inclusive costs and calls are unknown."]
        if not model_named(self.profile.model).apportions:
            return []
        return [
            "Inclusive cycles, time and energy are apportioned: every execution of a block is "
            "taken to cost the same, whoever called it. Instructions and calls are exact."
        ]

    def functions(
        self,
        *,
        order: str = "self",
        metric: Metric = "joules",
        text: str = "",
        limit: int | None = None,
        keep: int | None = None,
    ) -> Functions:
        """`order` is self, inclusive, calls, name, or an event's name.

        `text` filters by name or image. The function `keep` outlasts `limit`.
        """
        ids = self.ran
        if text := text.strip().casefold():
            names, images = self.names, self.image_names
            ids = self._where(lambda i: text in names[i].casefold() or text in images[i].casefold())
        ids = self._in_images(ids)
        chosen = ids[smallest(self._sort_keys(ids, order, metric), limit)]
        if keep is not None and keep in ids and keep not in chosen:
            chosen = np.append(chosen, keep)
        return Functions(self._rows(chosen), len(ids))

    def function(self, function_id: int) -> FunctionRow:
        if not 0 <= function_id < len(self.names):
            raise BlockwattError(f"the run has no function {function_id}")
        return self._rows(np.array([function_id]))[0]

    def function_of_block(self, block_id: int) -> int:
        if not 0 <= block_id < len(self.block_function):
            raise BlockwattError(f"the run has no block {block_id}")
        return int(self.block_function[block_id])

    def find(self, name: str) -> int:
        """By NAME or IMAGE:NAME; a C++ name needs no parameters. Of several of one name in one
        image, such as static functions, the costliest."""
        name, names, images = name.strip(), self.names, self.image_names

        def is_named(i: int, shown: str) -> bool:
            return name in (shown, f"{images[i]}:{shown}", f"{basename(images[i])}:{shown}")

        ids = self._where(lambda i: is_named(i, names[i]))
        if not len(ids):
            ids = self._where(lambda i: is_named(i, without_parameters(names[i])))
        full = list(dict.fromkeys(f"{images[i]}:{names[i]}" for i in ids.tolist()))
        if len(full) == 1:
            return int(ids[np.argmax(self.inclusive.joules[ids])])
        if full:
            raise BlockwattError(f"{name!r} names several functions; choose from {_some(full)}")
        alike = self.functions(text=name, limit=_MOST_LISTED + 1).rows if name else ()
        hint = f"did you mean {_some([row.name for row in alike])}?" if alike else None
        raise BlockwattError(f"no function {name!r} ran; {hint or 'see `report --by function`'}")

    def neighbours(self, function_id: int) -> Neighbours:
        function, edges = self.function(function_id), self.edges
        return Neighbours(
            function,
            callers=self._call_rows(np.flatnonzero(edges.callee == function_id), edges.caller),
            callees=self._call_rows(np.flatnonzero(edges.caller == function_id), edges.callee),
        )

    def images(self) -> tuple[ImageRow, ...]:
        image, names = self._image_ids, self.profile.facts.code.images
        size = max(names, default=0) + 1
        own, inclusive = self.self_costs.by(image, size), self._calls.inclusive(image, size)
        functions = np.bincount(image[self.self_costs.instructions > 0], minlength=size)
        edges = self.edges
        crossing = image[edges.caller] != image[edges.callee]
        calls = sum_by(image[edges.callee[crossing]], edges.calls[crossing], size)
        ids = np.unique(image[self._in_images(self.ran)])
        ids = ids[smallest(-own.joules[ids], None)]
        figures = self._figures(own.at(ids), inclusive.at(ids), calls[ids])
        return tuple(
            ImageRow(names[i], int(functions[i]), *row)
            for i, row in zip(ids.tolist(), figures, strict=True)
        )

    def flame(
        self,
        *,
        metric: Metric = "joules",
        root: tuple[int, ...] = (),
        min_share: float = 0.002,
        max_depth: int = 200,
    ) -> Frame:
        """From as much of the path `root` as exists, down to frames of `min_share` of that."""
        labels = flame.Labels(self.names, self.image_names, self.has_calls)
        return flame.frames(
            self._calls.forest, self.tree, labels, metric, root, min_share, max_depth
        )

    @cached_property
    def _calls(self) -> CallTree:
        counts = self.selection.block_counts
        return CallTree(self.recorded, self.block_function, counts, self.block_costs)

    def _in_images(self, ids: Ints) -> Ints:
        """Where images are chosen, the others' functions are only the way to them."""
        if self.selection.blocks is None:
            return ids
        return ids[np.isin(ids, self.block_function[self.selection.blocks])]

    def _where(self, wanted: Callable[[int], bool]) -> Ints:
        return np.fromiter(filter(wanted, self.ran.tolist()), np.int64)

    def _sort_keys(self, ids: Ints, order: str, metric: Metric) -> Array:
        if order == "name":
            names = [self.names[i].casefold() for i in ids.tolist()]
            return np.argsort(np.array(sorted(range(len(ids)), key=names.__getitem__), np.int64))
        if order == "calls" and self.has_calls:
            return -self.calls[ids]
        if order in EVENTS_BY_NAME and self.misses:
            return -self.misses[order][ids] if order in self.misses else np.zeros(len(ids))
        costs: Array = getattr(self.inclusive if order == "inclusive" else self.self_costs, metric)
        return -costs[ids]

    def _rows(self, ids: Ints) -> tuple[FunctionRow, ...]:
        figures = self._figures(self.self_costs.at(ids), self.inclusive.at(ids), self.calls[ids])
        misses = self.misses.at(ids).each() if self.misses else [None] * len(ids)
        return tuple(
            FunctionRow(i, self.names[i], self.image_names[i], *row, missed)
            for i, row, missed in zip(ids.tolist(), figures, misses, strict=True)
        )

    def _figures(
        self, own: Costs, inclusive: Costs, calls: Ints
    ) -> list[tuple[Cost, float, Cost | None, float | None, int | None]]:
        if not self.has_calls:
            return [(cost, self._share(cost), None, None, None) for cost in own.each()]
        rows = zip(own.each(), inclusive.each(), calls.tolist(), strict=True)
        return [(cost, self._share(cost), whole, self._share(whole), n) for cost, whole, n in rows]

    def _call_rows(self, rows: Ints, other_end: Ints) -> tuple[CallRow, ...]:
        edges = self.edges
        rows = rows[np.lexsort((-edges.calls[rows], -edges.costs.joules[rows]))]
        return tuple(
            CallRow(i, self.names[i], self.image_names[i], calls, cost, self._share(cost), again)
            for i, calls, cost, again in zip(
                other_end[rows].tolist(),
                edges.calls[rows].tolist(),
                edges.costs.at(rows).each(),
                edges.recursive[rows].tolist(),
                strict=True,
            )
        )

    def _share(self, cost: Cost) -> float:
        # Sums taken in different orders can differ in their last digit.
        return min(share(cost.joules, self.total.joules), 1.0)


def without_parameters(name: str) -> str:
    """`a::f` of `a::f(void (*)(int)) const`."""
    depth = 0
    for index in range(name.rfind(")"), 0, -1):
        depth += (name[index] == ")") - (name[index] == "(")
        if depth == 0:
            return name[:index]
    return name


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
