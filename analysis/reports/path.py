"""The critical path: the work and the waits that, end to end, make the elapsed time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.reports.functions import graph_of
from blockwatt.analysis.reports.kind import PID, TID, Answer, Kind, added, costs, shares
from blockwatt.analysis.run import timeline
from blockwatt.analysis.run.profile import FREE, Costs, share
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.analysis.table.model import (
    COUNT,
    ID,
    MOMENT,
    NAME,
    PATH,
    SECONDS,
    SHARE,
    TEXT,
    Field,
)
from blockwatt.base.arrays import Array, Floats, Ints, pair, ranges, ratios, sum_by, unpair
from blockwatt.engine.pricing.schedule import Path, Pieces

_UNTRACED, _BANDWIDTH = "[untraced]", "[waiting for memory bandwidth]"
_WAITS = {
    "core": "[waiting for a core]",
    "sleep": "[sleeping]",
    "timeout": "[waiting for a timeout]",
    "outside": "[waiting for input]",
}
#: Less than this share of the elapsed time is rounding.
_NOTHING = 1e-9


@dataclass(frozen=True)
class Share:
    """A function, or a kind of wait, in one process."""

    name: str
    image: str | None
    function_id: int | None
    pid: int | None
    #: The thread that has the most of it, and how many have some.
    tid: int | None
    threads: int
    path_seconds: float
    path_share: float
    cost: Cost
    share: float


class _Part(NamedTuple):
    """Of a `Share`: one thread's."""

    tid: int
    name: str
    function_id: int | None
    seconds: float
    cost: Cost = FREE


@dataclass(frozen=True)
class Step:
    """One thread on one core, and the wait that came before."""

    step: int
    pid: int | None
    tid: int | None
    name: str
    core: int
    start_seconds: float
    end_seconds: float
    waited_for: str
    waited_seconds: float
    after_tid: int | None
    cost: Cost
    share: float


def _steps_within(q: Question) -> tuple[Ints, Path]:
    """Those of the selection's process, cut to its window; and their places in the whole path."""
    path, scope = q.profile.schedule.path, q.selection.scope
    first, last = timeline.span(q.profile, scope.window)
    start, end = path.start.clip(first, last), path.end.clip(first, last)
    waited = start - (path.start - path.waited_seconds).clip(first, last)
    chosen = (end > start) | (waited > 0)
    if scope.pid is not None:
        chosen &= q.profile.facts.pids_of(path.tid) == scope.pid
    cut = path._replace(start=start, end=end, waited_seconds=waited)
    return np.flatnonzero(chosen), Path(*(column[chosen] for column in cut))


def _overlaps(steps: Path, pieces: Pieces) -> tuple[Ints, Ints, Floats]:
    """Each step and piece of one thread that overlap, and the share of the piece that does."""
    first = np.searchsorted(steps.end, pieces.start, "right")
    spanned = (np.searchsorted(steps.start, pieces.end) - first).clip(0)
    piece, step = ranges(first, spanned)
    same = steps.tid[step] == pieces.tid[piece]
    step, piece = step[same], piece[same]
    start, end = pieces.start[piece], pieces.end[piece]
    inside = np.minimum(end, steps.end[step]) - np.maximum(start, steps.start[step])
    return step, piece, ratios(inside, end - start)


def _parts(whole: Costs, which: Ints, part: Floats, groups: Ints, size: int) -> Costs:
    count, *rest = (sum_by(groups, column[which] * part, size) for column in whole)
    return Costs(np.rint(count).astype(np.int64), *rest)


def _thread(q: Question, tid: int) -> tuple[int | None, int | None, str]:
    """PID, TID and name. An old run does not say which thread ran untraced."""
    thread = q.profile.facts.threads.get(tid)
    return (thread.pid, tid, thread.name) if thread else (None, None, "")


def _steps(q: Question) -> Answer[Step]:
    (numbers, steps), of_total = _steps_within(q), shares(q)
    step, piece, part = _overlaps(steps, q.profile.schedule.pieces)
    spent = _parts(q.profile.piece_totals(q.selection), piece, part, step, len(numbers))
    rows = [
        Step(
            int(numbers[at]) + 1,
            *_thread(q, int(steps.tid[at])),
            int(steps.core[at]),
            float(steps.start[at]),
            float(steps.end[at]),
            str(steps.waited_for[at]),
            float(steps.waited_seconds[at]),
            int(steps.after_tid[at]) if steps.after_tid[at] > 0 else None,
            cost,
            of_total(cost),
        )
        for at, cost in enumerate(spent.at(slice(q.limit)).each())
    ]
    return Answer(rows, matched=len(numbers))


def _functions(q: Question, on_path: Floats) -> Iterator[_Part]:
    """Given the share of each piece that is on the path."""
    profile, graph = q.profile, graph_of(q)
    cells, pieces = profile.facts.cells, profile.schedule.pieces
    activity, size = cells.activity, len(cells.tid)
    traced = np.flatnonzero(pieces.traced & (on_path > 0))
    cell = cells.find(pieces.epoch[traced], pieces.tid[traced])
    whole = Costs(pieces.instructions, pieces.cycles, pieces.seconds, pieces.joules)
    by_cell = _parts(whole, traced, on_path[traced], cell, size + 1)
    row_cell = np.repeat(np.arange(size), np.diff(activity.starts, append=len(activity.count)))
    rows = np.flatnonzero(by_cell.seconds[row_cell] > 0)
    if q.selection.blocks is not None:
        rows = rows[q.selection.blocks[activity.block[rows]]]
    row_cell, block = row_cell[rows], activity.block[rows]
    which, function, part = graph.functions_of(cells.tid[row_cell], block)
    keys, group = np.unique(pair(cells.tid[row_cell[which]], function), return_inverse=True)

    def summed(each: Array, of_cells: Array) -> Floats:
        scale = ratios(of_cells[:-1], activity.totals(each))
        spent = each[block] * activity.count[rows] * scale[row_cell]
        return sum_by(group, spent[which] * part, len(keys))

    count, *rest = map(summed, profile.blocks, by_cell)
    spent = Costs(np.rint(count).astype(np.int64), *rest)
    tids, functions = (column.tolist() for column in unpair(keys))
    for tid, function, cost in zip(tids, functions, spent.each(), strict=True):
        yield _Part(tid, graph.names[function], function, cost.seconds, cost)


def _other_times(steps: Path, pieces: Pieces, on_path: Floats) -> Iterator[_Part]:
    """The seconds of the path that are no function's."""
    untraced = pieces.busy_seconds * ~pieces.traced
    held_up = pieces.end - pieces.start - pieces.busy_seconds
    times = [
        (_UNTRACED, pieces.tid, untraced * on_path),
        (_BANDWIDTH, pieces.tid, held_up * on_path),
    ]
    for kind in set(steps.waited_for.tolist()):
        name = _WAITS.get(kind or "core", f"[waiting: {kind}]")
        times.append((name, steps.tid, steps.waited_seconds * (steps.waited_for == kind)))
    least = _NOTHING * steps.end.max(initial=0)
    for name, of_threads, seconds in times:
        tids, thread = np.unique(of_threads, return_inverse=True)
        sums = sum_by(thread, seconds, len(tids))
        for at in np.flatnonzero(sums > least).tolist():
            yield _Part(int(tids[at]), name, None, float(sums[at]))


def _shares(q: Question) -> Answer[Share]:
    (_, steps), pieces, graph = _steps_within(q), q.profile.schedule.pieces, graph_of(q)
    _, piece, part = _overlaps(steps, pieces)
    on_path, of_total = sum_by(piece, part, len(pieces.tid)), shares(q)
    first, last = timeline.span(q.profile, q.selection.scope.window)
    groups: defaultdict[tuple[int | None, str, int | None], list[_Part]] = defaultdict(list)
    for each in (*_functions(q, on_path), *_other_times(steps, pieces, on_path)):
        groups[_thread(q, each.tid)[0], each.name, each.function_id].append(each)
    rows = []
    for (pid, name, function), parts in groups.items():
        image = None if function is None else graph.image_names[function]
        _, tid, _ = _thread(q, max(parts, key=lambda each: each.seconds).tid)
        seconds, cost = sum(each.seconds for each in parts), added([each.cost for each in parts])
        threads, times = len({each.tid for each in parts}), (seconds, share(seconds, last - first))
        rows.append(Share(name, image, function, pid, tid, threads, *times, cost, of_total(cost)))
    note = (
        "The critical path is the work and the waits that, end to end, make the elapsed time. "
        "A thread's part of it is apportioned among the functions that it ran in the same epoch."
    )
    return Answer(sorted(rows, key=lambda each: (-each.path_seconds, each.name)), [note])


SHARES = Kind(
    _shares,
    (
        Field("name", NAME, "function or wait"),
        Field("image", PATH, priority=3),
        replace(PID, priority=2),
        replace(TID, heading="chiefly TID", priority=1),
        Field("threads", COUNT),
        Field("path_seconds", SECONDS, "on path"),
        Field("path_share", SHARE, "of elapsed"),
        *costs(instructions=None, cycles=None, seconds=None, joules=4, share=None),
    ),
    summed=False,
)
STEPS = Kind(
    _steps,
    (
        Field("step", ID),
        Field("name", NAME, "thread"),
        replace(PID, priority=2),
        TID,
        Field("core", ID, priority=1),
        Field("start_seconds", MOMENT, "from"),
        Field("end_seconds", SECONDS, priority=None),
        Field("waited_for", TEXT, "after"),
        Field("after_tid", ID, "of TID"),
        Field("waited_seconds", SECONDS, "waited"),
        *costs(instructions=None, cycles=None, joules=3, share=None),
    ),
    summed=False,
)
