"""What a managed runtime's allocator and collector cost, by the method that allocated."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.tree import as_cost
from blockwatt.analysis.layers.rules import ALLOCATOR, COLLECTOR, COMPILED, INTERPRETER
from blockwatt.analysis.layers.split import Layers
from blockwatt.analysis.run.profile import share
from blockwatt.analysis.run.question import Parts
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.base.arrays import Flags, Floats, Ints, ratios, sum_by

NOTES = (
    "Allocation that compiled code or the interpreter does inline is not seen: these are the calls "
    "of the runtime, as for a new buffer or a large object.",
    "The collector's cost is shared among the callers by the memory that they asked for, as far as "
    "their calls tell it.",
)
#: Unlike a runtime's stubs, a method has a class.
_METHOD = re.compile(r"[\w$>][.;][\w$<]")
#: HotSpot calls this for each new buffer of a thread's, whoever then allocates from it.
_REFILL = re.compile(r"ThreadLocalAllocBuffer::fill\(")


@dataclass(frozen=True)
class AllocatorRow:
    #: The nearest managed code on the stack, or else the allocator's own caller.
    function_id: int
    name: str
    image: str
    #: Whether that is a method with a name.
    compiled: bool
    #: The block that called most.
    block_id: int
    pc: int
    calls: int
    #: Of what was allocated: by HotSpot's new buffers, or else by calls.
    memory_share: float
    allocator: Cost
    collector: Cost
    #: Both together.
    cost: Cost
    share: float


def allocator_costs(part: Parts, graph: Graph) -> list[AllocatorRow]:
    """The costliest first; none where no known runtime ran."""
    split = part(Layers).split(graph.profile, graph.selection)
    if not split.runtimes or not graph.has_calls:
        return []

    def functions_of(layer: str) -> Flags:
        own = sum_by(graph.block_function, split.block_costs(layer).instructions, len(graph.names))
        return 2 * own > graph.self_costs.instructions

    named = np.array([bool(_METHOD.search(name)) for name in graph.names], np.bool_)
    # A method may have run in the interpreter too, and for longer.
    followed = np.isin(np.arange(len(graph.names)), list(graph.sources))
    compiled = (functions_of(COMPILED) | followed) & named
    # All of an image's code without symbols is one function, which is in no one layer.
    allocating, collecting = (
        (functions_of(name) & ~graph.unnamed)[graph.tree.function]
        for name in (ALLOCATOR, COLLECTOR)
    )
    # The collector calls the allocator too, to give memory back.
    entries = graph.frames.outermost(allocating | collecting) & allocating
    by_block = _by_caller(graph, np.flatnonzero(entries), compiled | functions_of(INTERPRETER))
    sums: defaultdict[int, Floats] = defaultdict(lambda: np.zeros(3))
    busiest: dict[int, int] = {}
    for block, figures in sorted(by_block.items(), key=lambda item: -item[1][0]):
        sums[graph.function_of_block(block)] += figures
        busiest.setdefault(graph.function_of_block(block), block)
    whole = sum(sums.values(), np.zeros(3))
    allocator, collector = (
        np.array(split.block_costs(layer), np.float64).sum(axis=1)
        for layer in (ALLOCATOR, COLLECTOR)
    )
    rows = []
    for function, figures in sums.items():
        calls, joules, buffers = ratios(figures, whole).tolist()
        memory = buffers if whole[2] else calls
        own, collected = allocator * joules, collector * memory
        rows.append(
            AllocatorRow(
                function,
                graph.names[function],
                graph.image_names[function],
                bool(compiled[function]),
                busiest[function],
                graph.branches.pc(busiest[function]),
                round(figures[0]),
                memory,
                as_cost(own),
                as_cost(collected),
                as_cost(own + collected),
                share(own[3] + collected[3], graph.total.joules),
            )
        )
    return sorted(rows, key=lambda row: -row.cost.joules)


def _by_caller(graph: Graph, entries: Ints, managed: Flags) -> dict[int, Floats]:
    """Calls, joules and new buffers of the allocator, by the block that is answerable.

    A method that was jumped into has no node of its own, so it is known by the calling block.
    """
    tree, calls = graph.tree, graph.frames.ways_in
    refills = np.array([bool(_REFILL.match(name)) for name in graph.names], np.bool_)
    buffers = graph.frames.forest.with_descendants(tree.calls * refills[tree.function])
    ways_in: defaultdict[int, Counter[int]] = defaultdict(Counter)
    columns = calls.callee, calls.call_block, calls.calls
    for node, block, count in zip(*(column.tolist() for column in columns), strict=True):
        ways_in[node][block] += count
    found: defaultdict[int, Floats] = defaultdict(lambda: np.zeros(3))
    for entry in [entry for entry in entries.tolist() if entry in ways_in]:
        left = np.array([ways_in[entry].total(), tree.inclusive.joules[entry], buffers[entry]])
        for node in graph.frames.upwards(entry):
            ways, each = ways_in[node], left / max(ways_in[node].total(), 1)
            for block in (block for block in ways if managed[graph.block_function[block]]):
                found[block] += each * ways[block]
                left = left - each * ways[block]
        if left[0] >= 0.5:
            found[graph.frames.call_block(entry)] += left.clip(0)
    return found
