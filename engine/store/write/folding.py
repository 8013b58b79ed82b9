"""Keeps a sample of a run's waits, in such a way that it replays as all of them would.

The run is divided into *periods*. Of a period with too many waits, the first and the last are
kept, and the work between the others is added to the like stretches of the same thread that stay.
A pattern then has fewer rounds, and longer ones. Each thread's work and time asleep stay exact,
and no wait comes to point at something that happened after it.
"""

import numpy as np

from blockwatt.base.arrays import Array, Flags, Floats, Ints, ratios, run_starts
from blockwatt.engine.layouts import WAIT_ROW

#: Beside the emulator's fields: how far the stretches that begin at the wait, and at the place
#: that it follows, have been lengthened.
ROW = np.dtype([*WAIT_ROW, ("scale", "<f8"), ("after_scale", "<f8")])
#: Tried in turn until few enough waits are left: the most periods, how many waits each keeps of
#: any sort, and whether waits on different locks are of different sorts.
_TRIES = ((20, 8, True), (20, 2, False), (5, 1, False), (1, 1, False))
#: A stretch of this part of the run is no part of a pattern.
_LONG = 1 / 2000


def unfolded(data: bytes) -> Array:
    sent = np.frombuffer(data, WAIT_ROW)
    rows = np.ones(len(sent), ROW)
    rows[[name for name, _ in WAIT_ROW]] = sent
    return rows


def folded(rows: Array, room: int) -> Array:
    """About `room` of the rows; more only where threads are so many that each needs its own."""
    points = _Points(rows)
    whole = int(rows["so_far"][-1]) + 1
    own = np.maximum(*points.own_length.reshape(2, -1)) + rows["delay_ns"] / rows["scale"]
    long = np.zeros(len(rows), np.bool_)
    long[np.argsort(-own, kind="stable")[: room // 8]] = True
    long &= own > whole * _LONG
    for periods, least, by_lock in _TRIES:
        # A power of two, so that periods only ever merge.
        shift = (whole // periods).bit_length()
        period = rows["so_far"] >> shift
        sampled = _ends_of_periods(rows, period, room * 5 // 8)
        lock = rows["lock_id"] * by_lock
        waiters = _sorts(period, rows["tid"], rows["kind"], lock)
        wakers = _sorts(period, rows["after_tid"], rows["kind"], lock)
        kept = sampled | long | _rare(waiters, sampled, least) | _rare(wakers, sampled, least)
        if kept.sum() <= room:
            break
    source = _sources(rows, sampled, kept, shift)
    followed = np.zeros(len(rows), np.bool_)
    followed[source] = True
    wakers = _sorts(rows["after_so_far"] >> shift, rows["after_tid"], rows["kind"], lock)
    sorts = np.append(waiters, len(rows) + wakers)
    alone = np.flatnonzero(np.tile(long, 2) & (points.own_length > whole * _LONG))
    sorts[alone] = 2 * len(rows) + alone
    work, scale = (one.reshape(2, -1) for one in points.moved(sorts, np.append(kept, followed)))

    found = rows[kept]
    found["work"], found["scale"] = work[0, kept], scale[0, kept]
    found["after_work"], found["after_scale"] = work[1, source], scale[1, source]
    found["after_so_far"] = rows["after_so_far"][source]
    sorts = np.where(long, len(rows) + np.arange(len(rows)), waiters)
    for name in ("delay_ns", "idle_ns"):
        shares = _shared_out(rows[name], rows[name] / rows["scale"], sorts, kept)[kept]
        found[name] = np.diff(shares.cumsum().round(), prepend=0)
    return found


class _Points:
    """Where stretches begin: first at each wait, and then at each place that a wait follows."""

    def __init__(self, rows: Array) -> None:
        tid = np.append(rows["tid"], rows["after_tid"])
        self._work = np.append(rows["work"], rows["after_work"])
        waits = np.arange(len(tid)) < len(rows)
        self._order = order = np.lexsort((waits, self._work, tid))
        self._length = np.zeros(len(tid))
        self._length[order[:-1]] = np.diff(self._work[order]) * (np.diff(tid[order]) == 0)
        #: As it was recorded.
        self.own_length = self._length / np.append(rows["scale"], rows["after_scale"])

    def moved(self, sorts: Ints, kept: Flags) -> tuple[Ints, Floats]:
        """The new place of each, and the scale of its stretch."""
        length = _shared_out(self._length, self.own_length, sorts, kept)
        growth = (length - self._length)[self._order]
        work = self._work.copy()
        work[self._order] += (growth.cumsum() - growth).round().astype(np.int64)
        return work, np.maximum(ratios(length, self.own_length), 1.0)


def _shared_out(amounts: Array, weights: Floats, sorts: Ints, kept: Flags) -> Floats:
    """Each sort's amounts go to those of it that are kept. With none, they stay where they are."""
    weights = (weights + 1e-6) * kept
    total_weight = np.bincount(sorts, weights)[sorts]
    shares = np.bincount(sorts, amounts)[sorts] * ratios(weights, total_weight)
    return np.where(total_weight > 0, shares, amounts)


def _sorts(*columns: Array) -> Ints:
    """Numbers from 0 for the distinct rows of these columns."""
    order = np.lexsort(columns)
    changes = np.any([np.diff(column[order]) != 0 for column in columns], axis=0)
    found = np.zeros(len(order), np.int64)
    found[order[1:]] = changes.cumsum()
    return found


def _ends_of_periods(rows: Array, period: Ints, room: int) -> Flags:
    """What is left out begins with the same wait as what follows it, so that it is whole rounds."""
    starts = run_starts(period)
    sizes = np.diff(starts, append=len(rows))
    rising = np.sort(sizes)
    most = int(((room - (rising.cumsum() - rising)) // np.arange(len(sizes), 0, -1)).max())
    edges, sampled = _sorts(rows["tid"], rows["after_tid"], rows["kind"]), np.ones(len(rows), bool)
    for start, size in zip(starts.tolist(), sizes.tolist(), strict=True):
        if size > most:
            first, last = start + most // 2, start + size - most // 2
            alike = np.flatnonzero(edges[last : start + size] == edges[first])
            sampled[first : last + (alike[0] if len(alike) else 0)] = False
    return sampled


def _rare(sorts: Ints, sampled: Flags, least: int) -> Flags:
    """The first few of each sort that the sample lacks."""
    order = np.argsort(sorts, kind="stable")
    rank = np.empty(len(sorts), np.int64)
    rank[order] = np.arange(len(sorts)) - np.searchsorted(sorts[order], sorts[order])
    found: Flags = (rank < least) & (np.bincount(sorts, sampled)[sorts] == 0)
    return found


def _sources(rows: Array, sampled: Flags, kept: Flags, shift: int) -> Ints:
    """For each wait that is kept, the row whose followed place it follows now.

    One that reaches back into what is left out reaches as many steps back into what is kept. A
    pipe then holds as many rounds as it did.
    """
    source = np.flatnonzero(kept)
    when, released = rows["so_far"], rows["after_so_far"]
    is_lost = ~sampled[np.searchsorted(when, released).clip(max=len(rows) - 1)]
    edges = _sorts(rows["tid"], rows["after_tid"], rows["kind"])
    moments, ranks = np.unique(np.append(when, released), return_inverse=True)
    waited_at, released_at = edges * len(moments) + ranks.reshape(2, -1)
    every = np.sort(released_at)
    left = np.flatnonzero(~is_lost)
    left = left[np.argsort(released_at[left], kind="stable")]
    places = np.flatnonzero((is_lost & sampled & (rows["after_tid"] > 0))[source])
    if not len(left):
        return source
    own = source[places]
    steps = np.searchsorted(every, waited_at[own], "right") - np.searchsorted(
        every, released_at[own]
    )
    other = left[(np.searchsorted(released_at[left], waited_at[own], "right") - steps).clip(0)]
    fits = (edges[other] == edges[own]) & ~kept[other] & (released[other] <= when[own])
    fits &= released[own] - released[other] < 2 << shift
    source[places[fits]] = other[fits]
    return source
