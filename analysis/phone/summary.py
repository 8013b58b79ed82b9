"""Draws added up: a row a test, and power along time."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from blockwatt.analysis.phone.activity.intervals import Activity
from blockwatt.analysis.phone.charge.draws import Draws, by_column
from blockwatt.analysis.phone.currents.power_profile import PowerProfile
from blockwatt.analysis.phone.snapshots import COMPONENTS, PowerReport, PowerTimeline, TestRow
from blockwatt.base.arrays import Floats

COULOMBS_PER_MAH = 3.6


def report(
    profile: PowerProfile,
    voltage_v: float,
    activity: Activity,
    draws: Mapping[str, Draws],
    notes: Sequence[str],
    columns: int,
) -> PowerReport:
    joules_per_mah, capacity = COULOMBS_PER_MAH * voltage_v, profile.capacity_mah

    def row(name: str, seconds: float, mah: Sequence[float | None]) -> TestRow:
        total = _sum(mah)
        return TestRow(
            name,
            seconds,
            **{f"{component}_mah": part for component, part in zip(COMPONENTS, mah, strict=True)},
            total_mah=total,
            joules=None if total is None else total * joules_per_mah,
            battery_share=total / capacity if total is not None and capacity else None,
        )

    firsts, seconds = _extents(activity)
    by_test = [_by_test(draws[component], len(seconds)) for component in COMPONENTS]
    return PowerReport(
        profile.origin,
        voltage_v,
        capacity,
        tuple(map(row, activity.tests, seconds.tolist(), zip(*by_test, strict=True))),
        row("total", float(seconds.sum()), [_sum(mah) for mah in by_test]),
        _timeline(firsts, seconds, draws, joules_per_mah, max(columns, 1)),
        tuple(dict.fromkeys(notes)),
    )


def _sum(parts: Sequence[float | None]) -> float | None:
    known = [part for part in parts if part is not None]
    return math.fsum(known) if known else None


def _extents(activity: Activity) -> tuple[Floats, Floats]:
    """Each test's first moment, and its length."""
    rows = activity.rows
    firsts, lasts = np.full(len(activity.tests), np.inf), np.full(len(activity.tests), -np.inf)
    np.minimum.at(firsts, rows.test, rows.start_s)
    np.maximum.at(lasts, rows.test, rows.end_s)
    return firsts, (lasts - firsts).clip(0)


def _by_test(draws: Draws, tests: int) -> list[float | None]:
    mah, counts = np.bincount(draws.test, draws.mah, tests), np.bincount(draws.test, None, tests)
    return [part if count else None for part, count in zip(mah.tolist(), counts, strict=True)]


def _timeline(
    firsts: Floats, seconds: Floats, draws: Mapping[str, Draws], joules_per_mah: float, columns: int
) -> PowerTimeline:
    edges = np.cumsum(np.append(0.0, seconds))
    width = float(edges[-1]) / columns
    watts = {}
    for component in COMPONENTS:
        test, start_s, end_s, mah = draws[component]
        if len(test) and width > 1e-15:
            starts, ends = ((t - firsts[test] + edges[test]) / width for t in (start_s, end_s))
            joules = by_column(starts, ends, mah, columns) * joules_per_mah
            watts[component] = tuple((joules / width).tolist())
    middles = (np.arange(columns) + 0.5) * width
    return PowerTimeline(float(edges[-1]), tuple(middles.tolist()), watts)
