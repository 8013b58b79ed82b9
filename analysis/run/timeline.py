"""Device time: where the traced windows lie in it, and power along it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.base.arrays import Floats, run_starts, sum_by, sum_runs
from blockwatt.engine.pricing.epochs import time_axis
from blockwatt.engine.store.read.counts import UNTRACED, Epochs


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
    total_watts: tuple[float, ...]
    #: Whether tracing was off for most of each column.
    untraced: tuple[bool, ...]
    #: Start and end of each untraced stretch; its length assumes the flat model's CPI.
    gaps: tuple[tuple[float, float], ...]


def stretches(profile: Profile) -> list[Stretch]:
    """Needs no timeline: each is taken as one epoch."""
    epochs, lane_window = profile.facts.epochs, profile.facts.counts.lane_window
    starts = run_starts(epochs.window)
    windows = epochs.window[starts]
    joined = Epochs(starts, windows, *(sum_runs(column, starts) for column in epochs[2:]))
    traced = sum_by(lane_window, profile.lanes.seconds, windows.max(initial=0) + 1)
    edges = time_axis(joined, traced[windows], profile.device).knots[::2].tolist()
    return list(map(Stretch, windows.tolist(), edges, edges[1:]))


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
    moments = knots(profile)

    def watts(epoch_joules: Floats) -> Floats:
        # Energy so far is level while idle and rises evenly while busy. Reading it at the
        # columns' edges keeps every joule, however epochs and columns overlap.
        so_far = np.repeat(np.cumsum(np.append(0.0, epoch_joules)), 2)[:-1]
        joules: Floats = np.diff(np.interp(edges, moments, so_far)).clip(0)
        return joules / float(width) if width else joules

    lines = [(pid, name, watts(joules)) for pid, name, joules in _lines(profile, selection, series)]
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
        total_watts=tuple(sum((line for *_, line in lines), np.zeros(len(dark))).tolist()),
        untraced=tuple((dark > width / 2).tolist()),
        gaps=gaps,
    )


def knots(profile: Profile) -> Floats:
    """As `Axis.knots`."""
    facts = profile.facts
    return time_axis(facts.epochs, facts.cells.by_epoch(profile.cells[0]), profile.device).knots


def _lines(
    profile: Profile, selection: Selection, most: int
) -> list[tuple[int | None, str, Floats]]:
    """PID, name and joules by epoch of each series."""
    facts, scope = profile.facts, selection.scope
    pids, groups = np.unique(selection.lane_pid[selection.lanes], return_inverse=True)
    energies = sum_by(groups, profile.lane_totals(selection).joules[selection.lanes], len(pids))
    ranked = pids[np.argsort(-energies, kind="stable")].tolist()
    epoch = facts.cells.epoch
    joules = profile.cells[1] if selection.blocks is None else profile.cell_totals(selection).joules
    if scope.window is not None:
        joules = joules * (facts.epochs.window[epoch] == scope.window)
    cell_pid = facts.pids_of(facts.activity.cell_tid)

    def by_epoch(pids: list[int]) -> Floats:
        cells = np.isin(cell_pid, pids)
        return sum_by(epoch[cells], joules[cells], len(facts.epochs.number))

    lines: list[tuple[int | None, str, Floats]] = [
        (pid, facts.processes[pid].name, by_epoch([pid])) for pid in ranked[:most]
    ]
    if rest := ranked[most:]:
        lines.append((None, f"{len(rest)} more", by_epoch(rest)))
    return lines
