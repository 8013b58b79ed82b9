"""Named stretches of a run: where they lie in device time, and what ran in them."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from blockwatt.analysis.run.errors import Estimate
from blockwatt.analysis.run.profile import Costs, MissCounts, Profile, share
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.base.arrays import Array, Floats, Ints, pair, ratios
from blockwatt.engine.store.read.counts import OPEN, Spans, spans
from blockwatt.engine.store.read.coverage import Seen
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.store.types import Readable


@dataclass(frozen=True)
class SpanRow:
    """One instance of a span. Times are on the `elapsed_seconds` axis."""

    span_id: int
    name: str
    pid: int
    tid: int
    start_seconds: float
    end_seconds: float
    #: Whether it had not ended yet.
    open: bool
    #: Of its thread, or of its whole process.
    cost: Cost
    share: float
    #: All that the device used while it lasted.
    elapsed_joules: float
    sampling_error: float | None

    @property
    def length_seconds(self) -> float:
        return self.end_seconds - self.start_seconds


def read_spans(source: Readable, profile: Profile, selection: Selection) -> list[SpanRow]:
    """In order of their start. The facts must hold the timeline."""
    facts = profile.facts
    every = source.read(spans())
    # A live run may have started a thread since the facts were fetched.
    pid = selection.scope.pid
    wanted = np.isin(every.tid, [t.tid for t in facts.threads.values() if pid in (None, t.pid)])
    found = Spans(*(column[wanted] for column in every))
    first, after = found.first_epoch, found.last_epoch.astype(np.int64) + 1
    costs, errors = _costs(profile, selection, found.tid, found.whole_process, first, after)
    starts, ends = _times(profile, found.tid, first, after)
    times = (each.tolist() for each in (starts, ends, profile.energy.spent(starts, ends).elapsed))
    joules = profile.total(selection).joules
    parts = [share(each, joules) for each in costs.joules.tolist()]
    return [
        SpanRow(
            n, name, facts.threads[tid].pid, tid, start, end, last == OPEN, cost, part, used, error
        )
        for n, name, tid, _, _, last, start, end, used, cost, part, error in zip(
            *(column.tolist() for column in found), *times, costs.each(), parts, errors, strict=True
        )
        if cost.instructions or cost.cycles or selection.scope.window is None
    ]


def _times(profile: Profile, tid: Array, first: Array, after: Array) -> tuple[Floats, Floats]:
    """A span's edge is where its thread left the epoch before it, if the thread ran in that.

    Otherwise another thread or the run's end made the edge, and it lies where the epochs meet.
    """
    facts, schedule = profile.facts, profile.schedule
    edges, pieces = schedule.axis.edges, schedule.pieces
    keys = pair(pieces.tid, pieces.epoch)
    order = np.argsort(keys, kind="stable")
    keys, ends = np.append(NONE, keys[order]), np.append(0.0, pieces.end[order])

    def moments(numbers: Array) -> Floats:
        place = np.searchsorted(facts.epochs.number, numbers)
        wanted = pair(tid, (place - 1).clip(0))
        last = np.searchsorted(keys, wanted, "right") - 1
        own = (keys[last] == wanted) & (place > 0) & (numbers <= OPEN) & (not pieces.are_serial)
        return np.where(own, ends[last], edges[place])

    start = moments(first)
    return start, np.maximum(moments(after), start)


def _costs(
    profile: Profile, selection: Selection, tid: Array, whole: Array, first: Array, after: Array
) -> tuple[Costs, list[float | None]]:
    """And the errors of their cycles."""
    facts, estimate = profile.facts, Estimate(profile, selection)
    activity, cells = facts.activity, profile.cell_totals(selection)
    # A cell's misses are not at hand, so it has its share of its lane's, by their cycles.
    lane, by_lane = facts.cells.lane, profile.lane_misses(selection) or MissCounts()
    shares = ratios(cells.cycles, profile.lane_totals(selection).cycles[lane])
    columns = [estimate.cells_at_means, *cells, *estimate.cells]
    columns += [each[lane] * shares for each in by_lane.values()]
    if selection.scope.window is not None:
        window = facts.epochs.window[facts.cells.epoch]
        columns = [column * (window == selection.scope.window) for column in columns]

    def within(cell_owner: Ints, span_owner: Array) -> list[Array]:
        keys = pair(cell_owner, activity.cell_epoch)
        order = np.argsort(keys, kind="stable")
        start, end = (np.searchsorted(keys[order], pair(span_owner, e)) for e in (first, after))
        so_far = (np.append(0, column[order].cumsum()) for column in columns)
        return [column[end] - column[start] for column in so_far]

    of_threads = within(activity.cell_tid, tid)
    of_processes = within(facts.pids_of(activity.cell_tid), facts.pids_of(tid))
    sums = (np.where(whole, *both) for both in zip(of_processes, of_threads, strict=True))
    at_means = next(sums)
    costs, seen = Costs(*islice(sums, len(Costs._fields))), Seen(*islice(sums, len(Seen._fields)))
    misses = MissCounts(zip(by_lane, sums, strict=True))
    errors = estimate.of_groups(seen, costs, misses, scattered=selection.blocks is not None)
    # Nothing says how far a span is from its blocks' means.
    unknown = (at_means > costs.instructions / 2).tolist()
    return costs, [None if lacks else error for error, lacks in zip(errors, unknown, strict=True)]
