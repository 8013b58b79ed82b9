"""What the lines that call inlined functions come to."""

from collections import defaultdict

import numpy as np

from blockwatt.analysis.calls.inlined_graph import InlinedGraph
from blockwatt.analysis.source.lines import Executed
from blockwatt.analysis.source.listing import Sums
from blockwatt.base.arrays import Floats, pair


def inlined_calls(
    graph: InlinedGraph, function_id: int, found: Executed
) -> dict[tuple[str, int], Floats]:
    """By file and line within that function, the figures of a `Cost`: of the code on other lines
    that was inlined there, and of all that it called."""
    inlines, sites, paths = graph.inlines, graph.sites_of(found.row), [*found.files, None]
    _, place = np.unique(pair(found.file, found.line), return_inverse=True)
    sums = Sums.of(graph, found, pair(sites, place))
    figures = np.add(sums.costs, sums.called).T
    costs: defaultdict[tuple[str, int], Floats] = defaultdict(lambda: np.zeros(figures.shape[1]))
    for entry, cost in zip(sums.first.tolist(), figures, strict=True):
        lines = set()
        for site in inlines.outwards(int(sites[entry])):
            if inlines.function[site] == function_id:
                break
            lines.add((inlines.sites[site].call_file, inlines.sites[site].call_line))
        for file, line in lines - {(paths[found.file[entry]], found.line[entry])}:
            if file and line:
                costs[file, line] += cost
    return costs
