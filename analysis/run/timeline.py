"""Device time: where the traced windows lie in it, and power along it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.base.arrays import Floats, run_starts, sum_by
from blockwatt.engine.pricing.schedule import between
from blockwatt.engine.store.read.counts import UNTRACED


class Stretch(NamedTuple):
    """A traced window, or a gap between two."""

    window: int
    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class Series:
    #: None for the sum of the processes that have no series of their own.
    pid: int | None
    name: str
    #: Mean power in each column; never NaN.
    watts: tuple[float, ...]


@dataclass(frozen=True)
class Timeline:
    """Power in equal columns from `start_seconds` to `end_seconds` of elapsed device time."""

    start_seconds: float
    end_seconds: float
    #: The middle of each column.
    seconds: tuple[float, ...]
    #: Costliest first.
    series: tuple[Series, ...]
    #: What the device draws beside the code; zeroes for a process or an image.
    idle_watts: tuple[float, ...]
    #: With those two, and untraced code. Its area is the selection's elapsed energy.
    total_watts: tuple[float, ...]
    #: Whether tracing was off for most of each column.
    untraced: tuple[bool, ...]
    #: Start and end of each untraced stretch, whose length is an estimate.
    gaps: tuple[tuple[float, float], ...]


def stretches(profile: Profile) -> list[Stretch]:
    window, axis = profile.facts.epochs.window, profile.schedule.axis
    starts = run_starts(window)
    edges = axis.edges[np.append(starts, len(window))].tolist()
    return list(map(Stretch, window[starts].tolist(), edges, edges[1:]))


def windows(profile: Profile, window: int | None) -> list[Stretch]:
    """The traced stretches, or just that one."""
    return [s for s in stretches(profile) if s.window != UNTRACED and window in (None, s.window)]


def span(profile: Profile, window: int | None) -> tuple[float, float]:
    """The start and end of one window, or of the run."""
    chosen = [stretch for stretch in stretches(profile) if window in (None, stretch.window)]
    return (chosen[0].start_seconds, chosen[-1].end_seconds) if chosen else (0.0, 0.0)


def timeline(profile: Profile, selection: Selection, columns: int, series: int) -> Timeline:
    """The costliest `series` processes have a series each, and the rest share one more."""
    start, end = span(profile, selection.scope.window)
    edges = np.linspace(start, end, max(columns, 1) + 1)
    width = edges[1] - edges[0]
    pieces = profile.schedule.pieces

    def watts(piece_joules: Floats) -> Floats:
        some = np.flatnonzero(piece_joules)
        # A window's threads may pass its edges a little apart. It keeps all their energy.
        bounds = np.concatenate([[-np.inf], edges[1:-1], [np.inf]])
        joules = between(pieces.start[some], pieces.end[some], piece_joules[some], bounds)
        return joules / float(width) if width else joules

    lines = [(pid, name, watts(joules)) for pid, name, joules in _lines(profile, selection, series)]
    code = sum((line for *_, line in lines), np.zeros(len(edges) - 1))
    idle, untraced = np.zeros((2, len(code)))
    if width and not selection.scope.is_some_code:
        untraced = watts(pieces.untraced_joules * (selection.scope.window is None))
        spent = profile.energy.spent(edges[:-1], edges[1:], code * width, untraced * width)
        idle = spent.idle / width
    gaps = tuple(
        (gap.start_seconds, gap.end_seconds)
        for gap in stretches(profile)
        if gap.window == UNTRACED and selection.scope.window is None
    )
    dark = np.zeros(len(edges) - 1)
    for gap in gaps:
        dark += np.diff(edges.clip(*gap))
    return Timeline(
        start_seconds=start,
        end_seconds=end,
        seconds=tuple((edges[:-1] + width / 2).tolist()),
        series=tuple(Series(pid, name, tuple(line.tolist())) for pid, name, line in lines),
        idle_watts=tuple(idle.tolist()),
        total_watts=tuple((code + untraced + idle).tolist()),
        untraced=tuple((dark > width / 2).tolist()),
        gaps=gaps,
    )


def _lines(
    profile: Profile, selection: Selection, most: int
) -> list[tuple[int | None, str, Floats]]:
    """PID, name and joules by piece of each series."""
    facts = profile.facts
    pids, groups = np.unique(selection.lane_pid[selection.lanes], return_inverse=True)
    energies = sum_by(groups, profile.lane_totals(selection).joules[selection.lanes], len(pids))
    ranked = pids[np.argsort(-energies, kind="stable")].tolist()
    joules = profile.piece_totals(selection).joules
    piece_pid = facts.pids_of(profile.schedule.pieces.tid)

    def by_piece(pids: list[int]) -> Floats:
        return joules * np.isin(piece_pid, pids)

    lines: list[tuple[int | None, str, Floats]] = [
        (pid, facts.processes[pid].name, by_piece([pid])) for pid in ranked[:most]
    ]
    if rest := ranked[most:]:
        lines.append((None, f"{len(rest)} more", by_piece(rest)))
    return lines
