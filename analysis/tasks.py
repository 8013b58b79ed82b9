"""Costs by process and by thread."""

from collections import Counter

import numpy as np

from blockwatt.analysis.arrays import Flags, Ints
from blockwatt.analysis.profile import FREE, Profile, share
from blockwatt.analysis.selection import Selection
from blockwatt.analysis.snapshots import Cost, ProcessRow, Scope, ThreadRow


def totals(profile: Profile, selection: Selection) -> Cost:
    return profile.lanes.at(selection.lanes).total()


def lane_costs(profile: Profile, keys: Ints, lanes: Flags) -> tuple[dict[int, Cost], float]:
    """The chosen lanes added up by a key of each, and the joules of them all."""
    distinct, groups = np.unique(keys[lanes], return_inverse=True)
    costs = profile.lanes.at(lanes).by(groups, len(distinct))
    return dict(zip(distinct.tolist(), costs.each(), strict=True)), costs.total().joules


def processes(profile: Profile, selection: Selection) -> tuple[ProcessRow, ...]:
    """All of them by PID, with their costs in the selection's window."""
    facts = profile.facts
    lanes = selection.lanes_of(Scope(window=selection.scope.window))
    costs, joules = lane_costs(profile, selection.lane_pid, lanes)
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
            cost=(cost := costs.get(pid, FREE)),
            share=share(cost.joules, joules),
        )
        for pid, process in facts.processes.items()
    )


def threads(profile: Profile, selection: Selection) -> tuple[ThreadRow, ...]:
    facts = profile.facts
    costs, joules = lane_costs(profile, facts.counts.lane_tid, selection.lanes)
    return tuple(
        ThreadRow(tid, pid, name, cost := costs.get(tid, FREE), share(cost.joules, joules))
        for tid, pid, name in sorted(facts.threads.values())
        if selection.scope.pid in (None, pid)
    )
