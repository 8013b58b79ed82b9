"""Costs by process and by thread."""

from collections import Counter, defaultdict
from itertools import repeat
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.run.profile import Profile, share
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Cost, Misses, ProcessRow, Scope, ThreadRow
from blockwatt.base.arrays import Flags, Ints


class Spent(NamedTuple):
    """The last three fields of a row."""

    cost: Cost
    share: float
    misses: Misses | None


def totals(profile: Profile, selection: Selection) -> Cost:
    return profile.lane_totals(selection).at(selection.lanes).total()


def misses(profile: Profile, selection: Selection) -> Misses | None:
    by_lane = profile.lane_misses(selection)
    return by_lane.at(selection.lanes).total() if by_lane else None


def spent_by(
    profile: Profile, selection: Selection, keys: Ints, lanes: Flags
) -> defaultdict[int, Spent]:
    """The chosen lanes added up by a key of each. A key that they lack spent nothing."""
    distinct, groups = np.unique(keys[lanes], return_inverse=True)
    # The last group stays empty.
    size = len(distinct) + 1
    costs = profile.lane_totals(selection).at(lanes).by(groups, size)
    by_lane, joules = profile.lane_misses(selection), costs.total().joules
    missed = by_lane.at(lanes).by(groups, size).each() if by_lane else repeat(None, size)
    *each, nothing = (
        Spent(cost, share(cost.joules, joules), counts)
        for cost, counts in zip(costs.each(), missed, strict=True)
    )
    return defaultdict(lambda: nothing, zip(distinct.tolist(), each, strict=True))


def processes(profile: Profile, selection: Selection) -> tuple[ProcessRow, ...]:
    """All of them by PID, with their costs in the selection's window."""
    facts = profile.facts
    lanes = selection.lanes_of(Scope(window=selection.scope.window))
    spent = spent_by(profile, selection, selection.lane_pid, lanes)
    threads = Counter(thread.pid for thread in facts.threads.values())
    return tuple(
        ProcessRow(
            pid=pid,
            parent_pid=process.parent_pid,
            name=process.name,
            command=process.command,
            state=process.state,
            exit_code=process.exit_code,
            signal=process.signal,
            pc=process.signal_pc,
            symbol=process.signal_symbol,
            threads=threads[pid],
            cost=spent[pid].cost,
            share=spent[pid].share,
            misses=spent[pid].misses,
        )
        for pid, process in facts.processes.items()
    )


def threads(profile: Profile, selection: Selection) -> tuple[ThreadRow, ...]:
    facts = profile.facts
    spent = spent_by(profile, selection, facts.counts.lane_tid, selection.lanes)
    return tuple(
        ThreadRow(tid, pid, name, *spent[tid])
        for tid, pid, name in sorted(facts.threads.values())
        if selection.scope.pid in (None, pid)
    )
