"""Reports of the heap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from blockwatt.analysis.calls.tree import as_cost
from blockwatt.analysis.heap import managed
from blockwatt.analysis.heap.usage import HeapProfile, SizeRow, histogram, summary
from blockwatt.analysis.reports.functions import graph_of
from blockwatt.analysis.reports.kind import (
    NO_COSTS,
    PID,
    Answer,
    Kind,
    Row,
    costs,
    shares,
)
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.analysis.table.model import (
    AMOUNT,
    BYTES,
    COUNT,
    JOULES,
    NAME,
    PATH,
    SECONDS,
    SHARE,
    TALLY,
    Field,
)

_NO_RUNTIME = "No allocator of HotSpot, ART or Dalvik ran with calls recorded; see --by heap."


@dataclass(frozen=True)
class SiteRow:
    #: The function, and the offset of the call in it.
    name: str
    function_id: int
    function: str
    image: str
    pc: int | None
    #: The function that it called.
    allocator: str
    count: int
    bytes: int
    largest_bytes: int
    left_count: int
    left_bytes: int
    #: The allocator's, in these calls and in freeing their blocks.
    cost: Cost
    share: float


class Level(NamedTuple):
    name: str
    end_seconds: float
    pid: int
    live_bytes: int
    peak_bytes: int


def _answer(q: Question, rows: Sequence[Row], *notes: str, matched: int = 0) -> Answer[Row]:
    heap, graph = q.part(HeapProfile), graph_of(q)
    totals = heap.totals(graph)
    own = [summary(totals), *notes] if heap.recorded else []
    figures = vars(totals) if heap.recorded else dict.fromkeys(vars(totals))
    return Answer(rows, own + heap.notes(graph), figures, matched)


def _sites(q: Question) -> Answer[SiteRow]:
    graph, share, rows = graph_of(q), shares(q), []
    sites = q.part(HeapProfile).sites(graph)
    for site in sites[: q.limit]:
        function, known = graph.names[site.function_id], site.block_id >= 0
        rows.append(
            SiteRow(
                graph.branches.name(site.block_id) if known else function,
                site.function_id,
                function,
                graph.image_names[site.function_id],
                graph.branches.pc(site.block_id) if known else None,
                site.allocator,
                site.count,
                site.bytes,
                site.largest_bytes,
                site.left_count,
                site.left_bytes,
                cost := as_cost(site.cost),
                share(cost),
            )
        )
    note = "A row's cost is the allocator's, in those calls and in freeing their blocks."
    return _answer(q, rows, note, matched=len(sites))


def _sizes(q: Question) -> Answer[SizeRow]:
    rows = histogram(q.part(HeapProfile).sites(graph_of(q)))
    return _answer(q, [row for row in rows if row.count])


def _levels(q: Question) -> Answer[Level]:
    levels = q.part(HeapProfile).levels(q.profile, q.selection.scope.pid)
    names = [q.profile.facts.processes[pid].name for pid in levels.pid.tolist()]
    return _answer(q, list(map(Level, names, *(column.tolist() for column in levels))))


def _allocators(q: Question) -> Answer[managed.AllocatorRow]:
    rows = managed.allocator_costs(q.part, graph_of(q))
    return Answer(rows, managed.NOTES if rows else [_NO_RUNTIME])


_AMOUNTS = Field("count", COUNT), Field("bytes", BYTES)
SITES = Kind(
    _sites,
    (
        Field("name", NAME, "site"),
        Field("function", NAME, priority=None),
        Field("image", PATH, priority=5),
        Field("allocator", NAME, "through", 3),
        *_AMOUNTS,
        Field("largest_bytes", BYTES, "largest", 1),
        Field("left_count", COUNT, "left", 2),
        Field("left_bytes", BYTES, "left B"),
        *costs(instructions=None, seconds=None, joules=4, share=None),
    ),
    summed=False,
)
SIZES = Kind(
    _sizes,
    (Field("name", NAME, "size"), Field("up_to_bytes", BYTES, "size", None), *_AMOUNTS, *NO_COSTS),
    summed=False,
)
LEVELS = Kind(
    _levels,
    (
        Field("name", NAME, "process"),
        PID,
        Field("end_seconds", SECONDS, "at"),
        Field("live_bytes", BYTES, "live"),
        Field("peak_bytes", BYTES, "peak"),
        *NO_COSTS,
    ),
    summed=False,
    timeline=True,
)
ALLOCATORS = Kind(
    _allocators,
    (
        Field("name", NAME, "caller"),
        Field("image", PATH, priority=None),
        Field("calls", TALLY),
        Field("memory_share", SHARE, priority=None),
        Field("allocator_cycles", AMOUNT, priority=None, of="allocator.cycles"),
        Field("allocator_joules", JOULES, "allocator", 1, "allocator.joules"),
        Field("collector_cycles", AMOUNT, priority=None, of="collector.cycles"),
        Field("collector_joules", JOULES, "collector", 1, "collector.joules"),
        *costs(instructions=None, cycles=2, seconds=None),
    ),
)
