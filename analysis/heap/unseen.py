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
_PREFIXED = re.compile(r"(je|_rjem|mi|tc)_")
_MOST_NAMED = 3


def unseen_frees(graph: Graph, left_count: int) -> str:
    """Names those that ran, if any did."""
    if not left_count or not graph.has_calls:
        return ""
    tree, forest = graph.tree, graph.call_tree.forest
    action = np.array([action_of(name) for name in graph.names])[tree.function]
    known_below = forest.with_descendants((action > 0).astype(np.int64))
    # Those that find the memory themselves, and do not only pass the request on.
    own = np.unique(tree.function[(action == Allocator.NEW) & (known_below == 1)]).tolist()
    # The C library's allocator has no other way to free, in a static program either.
    glibc = [graph.image_ids[at] for at, name in enumerate(graph.names) if name == "_int_malloc"]
    images = [
        graph.image_ids[one]
        for one in own
        if not is_system_image(graph.image_names[one])
        and (graph.image_ids[one] not in glibc or _PREFIXED.match(graph.names[one]))
    ]
    # Neither within a function that is followed, nor on the way to one.
    outside = ~forest.below(action > 0) & (known_below == 0)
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
    if any(graph.names[one].endswith("__rust_alloc") for one in own):
        named.append("an inlined GlobalAlloc::dealloc")
    return " or ".join(named)
