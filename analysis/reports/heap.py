"""Reports of the heap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.calls.tree import as_cost
from blockwatt.analysis.heap import managed
from blockwatt.analysis.heap.sites import Site
from blockwatt.analysis.heap.usage import HeapProfile, summary
from blockwatt.analysis.reports.functions import graph_of
from blockwatt.analysis.reports.kind import NO_COSTS, PID, Answer, Kind, Row, costs, shares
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
    site: Site
    #: The allocator's, in these calls and in freeing their blocks.
    cost: Cost
    share: float
    #: Its blocks that were live when the heap was largest.
    peak_count: int | None
    peak_bytes: int | None


@dataclass(frozen=True)
class SizeRow:
    #: Of the sizes above half of this.
    up_to_bytes: int
    count: int
    bytes: int

    @property
    def name(self) -> str:
        power = min((self.up_to_bytes.bit_length() - 1) // 10, 3)
        return f"up to {self.up_to_bytes >> 10 * power} {('B', 'KiB', 'MiB', 'GiB')[power]}"


class Level(NamedTuple):
    name: str
    #: In device time, which is when `live_bytes` held.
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
    heap = q.part(HeapProfile)
    sites, knows_peak = heap.sites(graph), heap.knows_peak(graph)
    for site in sites[: q.limit]:
        function, known = graph.names[site.function_id], site.block_id >= 0
        name = graph.branches.name(site.block_id) if known else function
        pc = graph.branches.pc(site.block_id) if known else None
        image, cost = graph.image_names[site.function_id], as_cost(site.cost)
        peak = [sum(row[n] for row in site.at_peak) if knows_peak else None for n in (1, 2)]
        place = name, site.function_id, function, image, pc
        rows.append(SiteRow(*place, site, cost, share(cost), *peak))
    note = "A row's cost is the allocator's, in those calls and in freeing their blocks."
    return _answer(q, rows, note, matched=len(sites))


def histogram(found: list[Site]) -> list[SizeRow]:
    """Every class from the smallest that was used to the largest."""
    used = {size_class for site in found for size_class in site.sizes}
    sums = np.zeros((2, max(used, default=-1) + 1), np.int64)
    for site in found:
        for size_class, figures in site.sizes.items():
            sums[:, size_class] += figures
    rows = [SizeRow(1 << n, *row) for n, row in enumerate(sums.T.tolist())]
    return rows[min(used, default=0) :]


def _sizes(q: Question) -> Answer[SizeRow]:
    rows = histogram(q.part(HeapProfile).sites(graph_of(q)))
    return _answer(q, [row for row in rows if row.count])


def _levels(q: Question) -> Answer[Level]:
    facts = q.profile.facts
    epoch, pids, *levels = q.part(HeapProfile).levels(q.selection.scope.pid)
    ends = q.profile.schedule.axis.edges[np.searchsorted(facts.epochs.number, epoch, "right")]
    names = [facts.processes[pid].name for pid in pids.tolist()]
    return _answer(q, list(map(Level, names, *(each.tolist() for each in (ends, pids, *levels)))))


def _allocators(q: Question) -> Answer[managed.AllocatorRow]:
    rows = managed.allocator_costs(q.part, graph_of(q))
    return Answer(rows, managed.NOTES if rows else [_NO_RUNTIME])


SITES = Kind(
    _sites,
    (
        Field("name", NAME, "site"),
        Field("function", NAME, priority=None),
        Field("image", PATH, priority=5),
        Field("allocator", NAME, "through", 3, "site.allocator"),
        Field("count", COUNT, of="site.count"),
        Field("bytes", BYTES, of="site.bytes"),
        Field("largest_bytes", BYTES, "largest", 2, "site.largest_bytes"),
        Field("peak_count", COUNT, priority=None),
        Field("peak_bytes", BYTES, "at peak", 1),
        Field("left_count", COUNT, "left", 2, "site.left_count"),
        Field("left_bytes", BYTES, "left B", of="site.left_bytes"),
        *costs(instructions=None, seconds=None, joules=4, share=None),
    ),
    summed=False,
)
SIZES = Kind(
    _sizes,
    (
        Field("name", NAME, "size"),
        Field("up_to_bytes", BYTES, "size", None),
        Field("count", COUNT),
        Field("bytes", BYTES),
        *NO_COSTS,
    ),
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
)
ALLOCATORS = Kind(
    _allocators,
    (
        Field("name", NAME, "caller"),
        Field("image", PATH, priority=None),
        Field("calls", TALLY),
        Field("memory_share", SHARE, priority=None),
        Field("allocator_cycles", AMOUNT, priority=3, of="allocator.cycles"),
        Field("allocator_joules", JOULES, "allocator J", 1, "allocator.joules"),
        Field("collector_cycles", AMOUNT, priority=3, of="collector.cycles"),
        Field("collector_joules", JOULES, "collector J", 1, "collector.joules"),
        *costs(instructions=None, cycles=2, seconds=None),
    ),
)
