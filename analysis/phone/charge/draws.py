"""Charge drawn over intervals, and the sums of it by test and along time."""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.phone.activity.intervals import Overlaps, Rows
from blockwatt.base.arrays import Array, Floats

SECONDS_PER_HOUR = 3600


class Draws(NamedTuple):
    test: Array
    start_s: Floats
    end_s: Floats
    mah: Floats


def drawn(rows: Rows, ma: Floats) -> Draws:
    """Rows whose current is NaN have no data, and are left out."""
    mah = ma * (rows.end_s - rows.start_s) / SECONDS_PER_HOUR
    mah = np.where(np.isnan(rows.mah), mah, rows.mah)
    known = ~np.isnan(mah)
    return Draws(rows.test[known], rows.start_s[known], rows.end_s[known], mah[known])


def drawn_over(overlaps: Overlaps, ma: Floats) -> Draws:
    """`ma` has a current for each piece."""
    tests, start_s, end_s = overlaps.pieces
    return Draws(tests, start_s, end_s, ma * (end_s - start_s) / SECONDS_PER_HOUR)


def by_column(starts: Floats, ends: Floats, amounts: Floats, columns: int) -> Floats:
    """Spread each amount evenly from its start to its end, both in units of columns."""
    first, last = (np.clip(x, 0, columns - 1).astype(np.intp) for x in (starts, ends))
    several = first < last
    sums = np.bincount(first[~several], amounts[~several], columns).astype(np.float64)
    first, last, starts, ends = first[several], last[several], starts[several], ends[several]
    rates = amounts[several] / (ends - starts)
    sums += np.bincount(first, rates * (first + 1 - starts), columns)
    sums += np.bincount(last, rates * (ends - last), columns)
    wide = first + 1 < last
    changes = np.bincount(first[wide] + 1, rates[wide], columns)
    changes -= np.bincount(last[wide], rates[wide], columns)
    return (sums + np.cumsum(changes)).clip(0)
