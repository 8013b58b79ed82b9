"""What a phone's components did, as columns with one row an interval."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from blockwatt.analysis.phone.activity.components import LOGGED, STATE_NAMES
from blockwatt.base.arrays import Array, Flags, Floats
from blockwatt.base.csv import merged

ANY_CLUSTER = -1
#: Shares are added as whole numbers of this, so that a million of them leave no residue.
_WHOLE = 1 << 38


class Rows(NamedTuple):
    """NaN stands for a number that was not logged."""

    #: Places in `Activity.tests`, `LOGGED` and `STATE_NAMES`.
    test: Array
    component: Array
    state: Array
    cluster: Array
    start_s: Floats
    end_s: Floats
    frequency_mhz: Floats
    #: These three are in percent.
    utilization: Floats
    vertex: Floats
    pixel: Floats
    #: The charge itself, where the phone has worked it out.
    mah: Floats

    def at(self, which: Flags) -> "Rows":
        return self if which.all() else Rows(*(column[which] for column in self))

    def is_in(self, *states: str) -> Flags:
        return np.isin(self.state, [STATE_NAMES.index(state) for state in states])

    def of(self, component: str) -> "Rows":
        return self.at(self.component == LOGGED.index(component))


class Activity(NamedTuple):
    tests: list[str]
    rows: Rows
    notes: list[str]


def make_rows(test: int, component: str, start_s: Any, end_s: Any, **others: Any) -> Rows:
    """Each figure is one number for all rows, or has one for each."""
    state = STATE_NAMES.index(others.pop("state", ""))
    codes = {"test": test, "component": LOGGED.index(component), "state": state}
    codes["cluster"] = others.pop("cluster", ANY_CLUSTER)
    given = others | {"start_s": start_s, "end_s": end_s}
    columns = [
        np.asarray(codes[name], np.intp)
        if name in codes
        else np.asarray(given.get(name, np.nan), np.float64)
        for name in Rows._fields
    ]
    return Rows(*np.broadcast_arrays(*map(np.atleast_1d, columns)))


def joined(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    return Rows(*map(np.concatenate, zip(make_rows(0, "cpu", [], []), *parts, strict=True)))


def renumbered(activities: Sequence[Activity]) -> tuple[list[str], list[Rows]]:
    """The tests of them all, and each one's rows with their places among those."""
    names, places = merged([name for activity in activities for name in activity.tests])
    parts = []
    for activity in activities:
        parts.append(activity.rows._replace(test=places[activity.rows.test]))
        places = places[len(activity.tests) :]
    return names, parts


def combined(activities: Sequence[Activity]) -> Activity:
    """Tests of one name are one test, whose sources share a time axis."""
    names, parts = renumbered(activities)
    return Activity(names, joined(parts), [note for a in activities for note in a.notes])


class Overlaps:
    """Each test's time, cut at every start and end of some rows."""

    def __init__(self, rows: Rows) -> None:
        times, tests = np.append(rows.start_s, rows.end_s), np.tile(rows.test, 2)
        self._order = np.lexsort((times, tests))
        times, tests = times[self._order], tests[self._order]
        self._kept = np.flatnonzero((tests[1:] == tests[:-1]) & (times[1:] > times[:-1]))
        #: The test, start and end of each.
        self.pieces = tests[self._kept], times[self._kept], times[self._kept + 1]

    def total(self, shares: Floats | Flags) -> Floats:
        """For each piece, the sum of the shares of the rows that cover it."""
        steps = np.rint(shares * _WHOLE).astype(np.int64)
        totals: Floats = np.cumsum(np.append(steps, -steps)[self._order])[self._kept] / _WHOLE
        return totals
