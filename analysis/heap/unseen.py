"""Functions of an allocator that are not followed, and may have freed what seems to be left."""

import re

import numpy as np

from blockwatt.analysis.calls.frames import is_system_image
from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.heap.sites import action_of
from blockwatt.base.arrays import sum_by
from blockwatt.engine.cpu.stops import Allocator
from blockwatt.engine.symbols.demangle import without_parameters

_FREEING = re.compile(r"(?i)free|de?alloc|release|destroy|delete|dispose|discard|recycle|reset")
_ASKING = re.compile(r"usable_size|(malloc|good)_size|[sn]allocx")
_MOST_NAMED = 3


def unseen_frees(graph: Graph, left_count: int) -> str:
    """Names those that ran, if any did."""
    # A static program has the C library's own allocator, which has no other ways to free.
    if not left_count or not graph.has_calls or "_int_malloc" in graph.names:
        return ""
    tree, forest = graph.tree, graph.call_tree.forest
    actions = np.array([action_of(name) for name in graph.names])
    defining = graph.ran[actions[graph.ran] == Allocator.NEW].tolist()
    images = graph.image_ids[
        [one for one in defining if not is_system_image(graph.image_names[one])]
    ]
    is_known = actions[tree.function] > 0
    # Neither within a function that is followed, nor on the way to one.
    known_below = forest.with_descendants(is_known.astype(np.int64))
    outside = ~forest.below(is_known) & (known_below == 0)
    image = graph.image_ids[tree.function]
    nodes = np.flatnonzero(outside & np.isin(image, images) & (tree.parent >= 0))
    calls = sum_by(tree.function[nodes], tree.calls[nodes], len(graph.names))
    entered = nodes[image[tree.parent[nodes]] != image[nodes]]
    entries = sum_by(tree.function[entered], tree.calls[entered], len(graph.names))

    def may_free(function: int) -> bool:
        name = without_parameters(graph.names[function])
        is_frequent = entries[function] >= max(left_count / 2, 10) and not _ASKING.search(name)
        return bool(is_frequent or _FREEING.search(name))

    suspects = sorted(filter(may_free, np.flatnonzero(calls).tolist()), key=lambda f: -calls[f])
    named = [f"{graph.names[one]} ({calls[one]:,} calls)" for one in suspects[:_MOST_NAMED]]
    # Rust may inline an allocator that is written in it into the crate that chooses it.
    is_rust = np.array([name.endswith("__rust_alloc") for name in graph.names])[tree.function]
    if (is_rust & (known_below == 1)).any():
        named.append("an inlined GlobalAlloc::dealloc")
    return " or ".join(named)
