"""The few NumPy idioms that the rest is written in."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Array = NDArray[Any]

_LOW_BITS = 32


def no_ints() -> Ints:
    return np.zeros(0, np.int64)


def rows_of(columns: Mapping[str, Array]) -> Iterator[tuple[Any, ...]]:
    """A result row by row, in Python's own types; NULL is None."""
    return zip(*(column.tolist() for column in columns.values()), strict=True)


def pair(high: Array, low: Array) -> Ints:
    """One key that sorts by `high`, then by `low`. Both are ids of under 32 bits."""
    keys: Ints = high.astype(np.int64) << _LOW_BITS | low.astype(np.int64, copy=False)
    return keys


def unpair(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> _LOW_BITS, keys & (1 << _LOW_BITS) - 1


def sum_by(groups: Array, values: Array, size: int) -> Array:
    """Sums in the type of `values`; `bincount` would round large counts to floats."""
    sums = np.zeros(size, values.dtype)
    np.add.at(sums, groups, values)
    return sums


def ratios(parts: Array, wholes: Array) -> Floats:
    """0 where the whole is."""
    found: Floats = np.divide(parts, wholes, out=np.zeros(len(parts)), where=wholes != 0)
    return found


def run_starts(keys: Array) -> Ints:
    """Where each stretch of equal keys begins."""
    changed = np.ones(len(keys), np.bool_)
    changed[1:] = keys[1:] != keys[:-1]
    return np.flatnonzero(changed)


def sum_runs(values: Array, starts: Ints) -> Array:
    return np.add.reduceat(values, starts) if len(starts) else values[:0]


def weighed(each: Array, which: Array, counts: Ints, starts: Ints) -> Array:
    """`each[which] * counts`, added up over the stretches that begin at `starts`."""
    values = each.take(which)
    values *= counts
    return sum_runs(values, starts)


def add_up(keys: Ints, values: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and the sum of each."""
    # Stable sorting is by far the quickest on keys that come in sorted stretches.
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    starts = run_starts(keys)
    return keys[starts], sum_runs(values[order], starts)


def ranges(first: Array, lengths: Array) -> tuple[Ints, Ints]:
    """Every number of these ranges, in order: the place of its range, and the number."""
    which = np.repeat(np.arange(len(first)), lengths)
    return which, np.arange(len(which)) + (first - lengths.cumsum() + lengths)[which]


def joined(keys: Array, others: Array) -> tuple[Ints, Ints]:
    """The places of every pair of equal keys. `others` must be in order."""
    first = np.searchsorted(others, keys)
    return ranges(first, np.searchsorted(others, keys, side="right") - first)


def smallest(keys: Array, limit: int | None) -> Ints:
    """Where the `limit` smallest keys are, in order. Equal keys keep their order."""
    if limit is None or limit >= len(keys):
        return np.argsort(keys, kind="stable")
    if limit <= 0:
        return no_ints()
    last = np.partition(keys, limit - 1)[limit - 1]
    below = np.flatnonzero(keys < last)
    chosen = np.concatenate([below, np.flatnonzero(keys == last)[: limit - len(below)]])
    return chosen[np.argsort(keys[chosen], kind="stable")]


def rounded_together(values: Array) -> Ints:
    """Rounded as a running sum, so that many small values keep their total."""
    each: Ints = np.diff(np.rint(values.cumsum()).astype(np.int64), prepend=0)
    return each
