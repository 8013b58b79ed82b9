"""Reports of the heap."""

from blockwatt.analysis.calls.analysis import CallAnalysis
from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.heap import managed
from blockwatt.analysis.heap.usage import HeapProfile, histogram, summary
from blockwatt.analysis.run.profile import FREE
from blockwatt.analysis.run.question import Answer, Entry, Kind, Question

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
    heap = q.part(HeapProfile)
    entries = [
        Entry(tuple(getattr(row, name) for name in SITES.columns.split()), row.cost)
        for row in heap.rows(graph, q.limit)
    ]
    note = "A row's cost is the allocator's, in those calls and in freeing their blocks."
    return _answer(q, entries, len(heap.sites(graph)), note)


def _sizes(q: Question) -> Answer:
    rows = histogram(q.part(HeapProfile).sites(_graph(q)))
    entries = [
        Entry((row.name, row.up_to_bytes, row.count, row.bytes), FREE) for row in rows if row.count
    ]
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
