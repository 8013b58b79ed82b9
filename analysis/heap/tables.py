"""Reports of the heap."""

import numpy as np

from blockwatt.analysis.calls.analysis import CallAnalysis
from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.heap import managed
from blockwatt.analysis.heap.profile import HeapProfile, histogram, summary
from blockwatt.analysis.profile import FREE
from blockwatt.analysis.question import Answer, Entry, Kind, Question

_NO_RUNTIME = "No allocator of HotSpot, ART or Dalvik ran with calls recorded; see --by heap."


def _graph(q: Question) -> Graph:
    return q.part(CallAnalysis).graph(q.profile, q.selection)


def _answer(q: Question, entries: list[Entry], available: int, *notes: str) -> Answer:
    heap, graph = q.part(HeapProfile), _graph(q)
    totals = heap.totals(graph)
    own = [summary(totals), *notes] if heap.recorded else []
    figures = vars(totals) if heap.recorded else dict.fromkeys(vars(totals))
    return Answer(entries, available, own + heap.notes(graph), figures)


def _sites(q: Question) -> Answer:
    graph = _graph(q)
    found = q.part(HeapProfile).sites(graph)
    shown = found[: q.limit]
    names = q.profile.facts.code.names(np.array([site.block_id for site in shown], np.int64))
    entries = [
        Entry(
            (
                *(name, graph.names[site.function_id], graph.image_names[site.function_id]),
                *(site.allocator, site.count, site.bytes, site.largest_bytes),
                *(site.left_count, site.left_bytes),
            ),
            site.allocator_cost,
        )
        for name, site in zip(names, shown, strict=True)
    ]
    note = "A row's cost is the allocator's, in those calls and in freeing their blocks."
    return _answer(q, entries, len(found), note)


def _sizes(q: Question) -> Answer:
    rows = histogram(q.part(HeapProfile).sites(_graph(q)))
    entries = [Entry((row.name, row.up_to_bytes, row.count, row.bytes), FREE) for row in rows]
    return _answer(q, entries, len(entries))


def _levels(q: Question) -> Answer:
    levels, processes = (
        q.part(HeapProfile).levels(q.profile, q.selection.scope.pid),
        q.profile.facts.processes,
    )
    entries = [
        Entry((processes[pid].name, pid, seconds, live, peak), FREE)
        for seconds, pid, live, peak in zip(*(column.tolist() for column in levels), strict=True)
    ]
    return _answer(q, entries, len(entries))


def _allocators(q: Question) -> Answer:
    entries = [
        Entry(
            (
                *(row.name, row.image, row.calls, row.memory_share),
                *(row.allocator.cycles, row.allocator.joules),
                *(row.collector.cycles, row.collector.joules),
            ),
            row.cost,
        )
        for row in managed.allocator_costs(q.part, _graph(q))
    ]
    return Answer(entries, len(entries), managed.NOTES if entries else [_NO_RUNTIME])


SITES = Kind(
    _sites,
    "name function image allocator count bytes largest_bytes left_count left_bytes",
    "count bytes largest_bytes? left_count? left_bytes cycles allocator? name",
)
SIZES = Kind(_sizes, "name up_to_bytes count bytes", "count bytes name")
LEVELS = Kind(
    _levels,
    "name pid end_seconds live_bytes peak_bytes",
    "end_seconds live_bytes peak_bytes pid name",
    timeline=True,
)
ALLOCATORS = Kind(
    _allocators,
    "name image calls memory_share allocator_cycles allocator_joules collector_cycles "
    "collector_joules",
    "share joules calls allocator_cycles? collector_cycles? name",
)
