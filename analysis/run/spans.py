"""Named stretches of a run: where they lie in device time, and what ran in them."""

import numpy as np

from blockwatt.analysis.run import timeline
from blockwatt.analysis.run.profile import Costs, Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import EVERYTHING, SpanRow
from blockwatt.base.arrays import Array, Ints, pair
from blockwatt.engine.store.read.counts import OPEN, Spans, spans
from blockwatt.engine.store.types import Readable


def read_spans(
    source: Readable, profile: Profile, selection: Selection | None = None
) -> tuple[SpanRow, ...]:
    """In order of their start. The facts must hold the timeline."""
    facts = profile.facts
    selection = selection or Selection(facts, EVERYTHING)
    every = source.read(spans())
    # A live run may have started a thread since the facts were fetched.
    pid = selection.scope.pid
    wanted = np.isin(every.tid, [t.tid for t in facts.threads.values() if pid in (None, t.pid)])
    found = Spans(*(column[wanted] for column in every))
    first, after = found.first_epoch, found.last_epoch.astype(np.int64) + 1
    costs = _costs(profile, selection, found.tid, found.whole_process, first, after)
    knots, numbers = timeline.knots(profile), facts.epochs.number
    starts, ends = (
        knots[2 * np.searchsorted(numbers, epochs)].tolist() for epochs in (first, after)
    )
    return tuple(
        SpanRow(span_id, name, facts.threads[tid].pid, tid, whole, start, end, last == OPEN, cost)
        for span_id, name, tid, whole, _, last, start, end, cost in zip(
            *(column.tolist() for column in found), starts, ends, costs.each(), strict=True
        )
        if cost.instructions or selection.scope.window is None
    )


def _costs(
    profile: Profile, selection: Selection, tid: Array, whole: Array, first: Array, after: Array
) -> Costs:
    facts = profile.facts
    activity, cells = facts.activity, profile.cell_totals(selection)
    if selection.scope.window is not None:
        window = facts.epochs.window[facts.cells.epoch]
        cells = cells.times(window == selection.scope.window)

    def within(cell_owner: Ints, span_owner: Array) -> list[Array]:
        keys = pair(cell_owner, activity.cell_epoch)
        order = np.argsort(keys, kind="stable")
        start, end = (np.searchsorted(keys[order], pair(span_owner, e)) for e in (first, after))
        so_far = (np.append(0, column.cumsum()) for column in cells.at(order))
        return [column[end] - column[start] for column in so_far]

    of_threads = within(activity.cell_tid, tid)
    of_processes = within(facts.pids_of(activity.cell_tid), facts.pids_of(tid))
    return Costs(*(np.where(whole, *both) for both in zip(of_processes, of_threads, strict=True)))
