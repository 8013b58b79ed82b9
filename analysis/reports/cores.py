"""What each core of the board ran, in all and over time."""

from dataclasses import dataclass

import numpy as np

from blockwatt.analysis.reports.kind import Answer, Kind, costs, shares
from blockwatt.analysis.run import timeline
from blockwatt.analysis.run.profile import share
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.analysis.table.model import FLAG, HERTZ, ID, NAME, SECONDS, SHARE, TEXT, Field
from blockwatt.base.arrays import Floats, Ints, sum_by
from blockwatt.engine.pricing.schedule import Pieces, between


@dataclass(frozen=True)
class CoreRow:
    core: int
    cluster: str
    #: The kind of core.
    name: str
    frequency_hz: float
    enabled: bool
    #: With untraced code. The idle time is the rest of the elapsed time.
    busy_seconds: float
    idle_seconds: float
    busy_share: float
    cost: Cost
    share: float


@dataclass(frozen=True)
class Occupancy:
    """Arrays are by core and column, of equal columns of elapsed time."""

    start_seconds: float
    end_seconds: float
    #: The share of the column in which the core worked, and the thread that had the most of that.
    busy: Floats
    tid: Ints


def _pieces(q: Question) -> Pieces:
    """Of the selection's process."""
    pieces, pid = q.profile.schedule.pieces, q.selection.scope.pid
    return pieces if pid is None else pieces.at(q.profile.facts.pids_of(pieces.tid) == pid)


def _cores(q: Question) -> Answer[CoreRow]:
    schedule, pieces, of_total = q.profile.schedule, _pieces(q), shares(q)
    start, end = timeline.span(q.profile, q.selection.scope.window)
    count = len(schedule.cluster_of)
    inside = pieces.end.clip(start, end) - pieces.start.clip(start, end)
    spent = q.profile.piece_totals(q.selection).by(schedule.pieces.core, count)
    busy_by_core, rows = sum_by(pieces.core, inside, count).tolist(), []
    for core, (busy, cost) in enumerate(zip(busy_by_core, spent.each(), strict=True)):
        cluster = schedule.clusters[schedule.cluster_of[core]]
        about = cluster.name, cluster.core.given_name, cluster.core.frequency_hz, cluster.enabled
        times = busy, max(end - start - busy, 0.0), share(busy, end - start)
        rows.append(CoreRow(core, *about, *times, cost, of_total(cost)))
    at_work = share(sum(busy_by_core), end - start)
    usable = sum(row.enabled for row in rows)
    note = f"On average, {at_work:.2f} of {usable} cores were at work."
    return Answer(rows, [note] * (usable > 1), {"parallelism": at_work})


def occupancy(q: Question, columns: int) -> Occupancy:
    start, end = timeline.span(q.profile, q.selection.scope.window)
    edges, pieces = np.linspace(start, end, columns + 1), _pieces(q)
    shape = len(q.profile.schedule.cluster_of), columns
    busy, tid = np.zeros(shape), np.zeros(shape, np.int64)
    for core in np.unique(pieces.core).tolist() if end > start else ():
        own = pieces.at(pieces.core == core)
        busy[core] = between(own.start, own.end, own.end - own.start, edges) / np.diff(edges)
        tid[core] = _busiest(own, edges)
    return Occupancy(start, end, busy.round(9).clip(0, 1), tid)


def _busiest(own: Pieces, edges: Floats) -> Ints:
    """By column, of the pieces of one core."""
    firsts, lasts = np.searchsorted(own.end, edges[:-1], "right"), np.searchsorted(own.start, edges)
    found = np.zeros(len(firsts), np.int64)
    for column in np.flatnonzero(lasts[1:] > firsts).tolist():
        some, (left, right) = slice(firsts[column], lasts[column + 1]), edges[column : column + 2]
        tids, which = np.unique(own.tid[some], return_inverse=True)
        inside = own.end[some].clip(left, right) - own.start[some].clip(left, right)
        found[column] = tids[np.bincount(which, inside).argmax()]
    return found


CORES = Kind(
    _cores,
    (
        Field("core", ID),
        Field(
            "cluster", TEXT, priority=3, label=lambda row: row.cluster * (row.cluster != row.name)
        ),
        Field("name", NAME, "kind"),
        Field("frequency_hz", HERTZ, "clock", 2),
        Field("enabled", FLAG, " ", 1, label=lambda row: "unused" * (not row.enabled)),
        Field("busy_seconds", SECONDS, priority=None),
        Field("idle_seconds", SECONDS, "idle", 4),
        Field("busy_share", SHARE, "busy"),
        *costs(instructions=6, cycles=5),
    ),
)
