"""Rows that several activity files have, which must count once."""

from collections.abc import Sequence

import numpy as np

from blockwatt.analysis.phone.activity.intervals import Activity, Overlaps, Rows, joined, renumbered
from blockwatt.base.arrays import Array, Flags
from blockwatt.base.errors import BlockwattError

REPEATED = "{origin} repeats activity that was already given; it is counted once."


def without_repeats(files: Sequence[tuple[str, Activity]]) -> list[Activity]:
    """Each file's activity, less the rows that an earlier one has."""
    if len(files) < 2:
        return [activity for _, activity in files]
    names, parts = renumbered([activity for _, activity in files])
    earlier: list[tuple[str, Rows]] = []
    results = []
    for (origin, activity), rows in zip(files, parts, strict=True):
        repeated = np.zeros(len(rows.test), np.bool_)
        for other, theirs in earlier:
            mine = np.isin(rows.test, theirs.test)
            found, doubtful = _repeats(rows.at(mine), theirs.at(np.isin(theirs.test, rows.test)))
            if len(doubtful):
                raise BlockwattError(
                    f"{other} and {origin} have most rows of the test {names[doubtful[0]]!r} in "
                    "common, but differ in others; give only one, or put the rows in one file"
                )
            repeated[mine] |= found
        earlier.append((origin, rows))
        notes = activity.notes + ([REPEATED.format(origin=origin)] if repeated.any() else [])
        results.append(Activity(activity.tests, activity.rows.at(~repeated), notes))
    return results


def _repeats(rows: Rows, earlier: Rows) -> tuple[Flags, Array]:
    """Which `rows` repeat, and the tests of which that cannot be told.

    Files that disagree about a moment are two measurements, and agree on a row only by chance.
    """
    both, count = joined([rows, earlier]), len(rows.test)
    kinds = _kinds(both)
    mine, theirs = kinds[:count], kinds[count:]
    shared = np.append(_matched(mine, theirs), _matched(theirs, mine))
    if not shared.any():
        return shared[:count], both.test[:0]
    is_mine = np.arange(len(kinds)) < count
    disputed = _disputed(both.at(~shared), is_mine[~shared])
    common, *sizes = (
        np.bincount(both.test, which)[disputed] for which in (shared & is_mine, is_mine, ~is_mine)
    )
    doubtful = disputed[2 * common > np.minimum(sizes[0], sizes[1])]
    return shared[:count] & ~np.isin(rows.test, disputed), doubtful


def _kinds(columns: Sequence[Array]) -> Array:
    """A number that equal rows share."""
    # Adding 0 makes one number of 0 and -0.
    table = np.nan_to_num(np.column_stack(columns) + 0.0, nan=np.inf)
    whole_rows = table.view(np.dtype((np.void, table.itemsize * len(columns))))
    return np.unique(whole_rows.ravel(), return_inverse=True)[1]


def _matched(kinds: Array, others: Array) -> Flags:
    """One for one, since equal rows within a file are as many cores."""
    order = np.argsort(kinds, kind="stable")
    ordered = kinds[order]
    ranks = np.empty_like(kinds)
    ranks[order] = np.arange(len(kinds)) - np.searchsorted(ordered, ordered)
    return ranks < np.bincount(others, minlength=kinds.max(initial=0) + 1)[kinds]


def _disputed(rows: Rows, is_mine: Flags) -> Array:
    """The tests in which both sides have a row for the same part of the phone at the same time."""
    parts = _kinds([rows.test, rows.component, rows.state, rows.cluster])
    overlaps = Overlaps(rows._replace(test=parts))
    mine, theirs = overlaps.total(is_mine), overlaps.total(~is_mine)
    return np.unique(rows.test[np.isin(parts, overlaps.pieces[0][mine * theirs > 0])])
