"""The source lines of generated code: from a jitdump, or those of the method that it is of."""

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.base.arrays import Ints, joined, pair
from blockwatt.engine.store.read.generated import generated_lines

FIRST_LINES = "The lines within a Java method are not followed, so all its cost is at its first."


def of_methods(graph: Graph, function: Ints) -> tuple[Ints, list[str], Ints]:
    """Those of these functions that are methods with a line: places in the array, files, lines."""
    known = [
        f for f, (file, line) in graph.sources.items() if line and file != graph.image_names[f]
    ]
    rows = np.flatnonzero(np.isin(function, known))
    places = [graph.sources[f] for f in function[rows].tolist()]
    return rows, [file for file, _ in places], np.array([line for _, line in places], np.int64)


def listed(graph: Graph, block: Ints, byte_offset: Ints) -> tuple[Ints, list[str], Ints]:
    """Likewise, those of these instructions to which their runtime gave a line."""
    known = graph.profile.facts.source.read(generated_lines())
    keys = pair(known.block, known.byte_offset)
    order = np.argsort(keys)
    rows, place = joined(pair(block, byte_offset), keys[order])
    return rows, known.file[order[place]].tolist(), known.line[order[place]]
