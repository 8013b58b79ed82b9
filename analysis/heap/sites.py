"""Allocations by the place that asked for them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from blockwatt.analysis.calls.frames import Caller
from blockwatt.analysis.calls.graph import Graph
from blockwatt.base.arrays import Array, Floats, Ints
from blockwatt.engine.counting.allocators import ALLOCATORS
from blockwatt.engine.cpu.stops import Allocator
from blockwatt.engine.store.read.heap_and_io import Allocations, AtPeak, Frees
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.symbols.demangle import without_parameters

#: A function with such a name only passes its caller's request on.
_WRAPPER = re.compile(
    r"(?i:alloc)(ate|ator|Zero|Raw\w*|Size|Aligned|_\w+|array)?\d*(\W.*)?$"
    r"|(?i:strn?dup|memdup|memalign)$|^(strn?dup|getline|getdelim|v?asprintf|realpath|fopen)"
)
_ALIAS = re.compile(r"^(__libc_|__rustc(\[\w+\])?::)")


@dataclass
class Site:
    """Sizes and lifetimes are by the classes of the run's tables."""

    function_id: int
    #: The block that made the call; -1 if that is not known.
    block_id: int
    #: The function that it called.
    allocator: str
    count: int = 0
    bytes: int = 0
    largest_bytes: int = 0
    frees: int = 0
    freed_bytes: int = 0
    #: What was live at the peak: the allocator's node, blocks and bytes.
    at_peak: list[tuple[int, int, int]] = field(default_factory=list)
    #: Instructions, cycles, seconds and joules of the allocator, in these calls and their frees.
    cost: Floats = field(default_factory=lambda: np.zeros(4))
    #: Counts and bytes.
    sizes: defaultdict[int, Ints] = field(
        default_factory=lambda: defaultdict(lambda: np.zeros(2, np.int64))
    )
    lifetimes: Counter[int] = field(default_factory=Counter)

    @property
    def left_count(self) -> int:
        return self.count - self.frees

    @property
    def left_bytes(self) -> int:
        return self.bytes - self.freed_bytes


def action_of(function: str) -> int:
    """The `Allocator` of a function as reports name it, or 0."""
    if function.startswith(("operator new", "operator delete")):
        return Allocator.NEW if function.startswith("operator new") else Allocator.FREE
    return ALLOCATORS.get(_ALIAS.sub("", function), 0) & Allocator.BITS


def is_wrapper(graph: Graph, function: int) -> bool:
    return graph.frames.is_system(function) or is_wrappers_name(graph.names[function])


def is_wrappers_name(name: str) -> bool:
    return bool(_WRAPPER.search(without_parameters(name)))


def site_namer(graph: Graph) -> Callable[[int, int], Caller]:
    """Gives the code that asked for memory, from the allocator's node and its caller's block."""
    passed = cache(partial(is_wrapper, graph))

    def caller_of(node: int, block: int) -> Caller:
        if node == NONE:
            return Caller(graph.function_of_block(max(block, 0)), block, node)
        return graph.frames.caller(node, passed, block)

    return caller_of


def site_key(graph: Graph, caller: Caller) -> Hashable:
    return caller.function, graph.branches.key(caller.block) if caller.block != NONE else None


def sites(graph: Graph, allocations: Allocations, frees: Frees, peak: AtPeak) -> list[Site]:
    """From rows whose blocks the graph knows. The most bytes first."""
    frames, tree = graph.frames, graph.tree
    inclusive = np.array(tree.inclusive, np.float64)
    # The extra column is for allocations that have no node.
    each = np.append(inclusive / np.maximum(frames.arrivals, 1), np.zeros((4, 1)), axis=1)
    each_free = _cost_of_frees(graph) / max(int(frees.frees.sum()), 1)
    found: dict[Hashable, Site] = {}
    caller_of = site_namer(graph)

    @cache
    def site_of(node: int, block: int) -> Site:
        caller = caller_of(node, block)
        allocator = "" if node == NONE else frames.name(caller.callee_node)
        site = Site(caller.function, caller.block, allocator)
        return found.setdefault(site_key(graph, caller), site)

    def placed(context: Array, *rest: Array) -> Iterator[tuple[int, ...]]:
        return zip(*(column.tolist() for column in (frames.nodes(context), *rest)), strict=True)

    for node, block, size_class, count, size, largest in placed(*allocations):
        site = site_of(node, block)
        site.count += count
        site.bytes += size
        site.largest_bytes = max(site.largest_bytes, largest)
        site.sizes[size_class] += (count, size)
        site.cost += count * each[:, node]
    for node, block, lifetime_class, count, size in placed(*frees):
        site = site_of(node, block)
        site.frees += count
        site.freed_bytes += size
        site.lifetimes[lifetime_class] += count
        site.cost += count * each_free
    for node, block, count, size in placed(*peak):
        site_of(node, block).at_peak.append((node, count, size))
    return sorted(found.values(), key=lambda site: (-site.bytes, -site.count))


def _cost_of_frees(graph: Graph) -> Floats:
    tree = graph.tree
    frees = np.array([action_of(name) == Allocator.FREE for name in graph.names], np.bool_)
    outermost = graph.frames.outermost(frees[tree.function])
    total: Floats = np.array(tree.inclusive, np.float64)[:, outermost].sum(axis=1)
    return total
