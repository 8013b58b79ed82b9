"""Locks that threads queue for."""

import re
from collections.abc import Iterator

from blockwatt.analysis.findings.rule import Lead, Limits, Rule, Subject, at_stake, count
from blockwatt.analysis.reports.locks import LockRow, lock_rows
from blockwatt.analysis.run.energy import elapsed
from blockwatt.analysis.run.profile import share
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.base import units

#: Not conditions, barriers, semaphores or joins, which are there to be waited on.
_TAKES_A_LOCK = re.compile(r"mutex|rwlock|mtx_|lll_lock|(set|critical)_(lock|start)", re.IGNORECASE)
_ADVICE = "Hold it for less time, give each part of the data a lock, or each thread its own data."


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    # Waits are known only for whole processes.
    if (scope := subject.selection.scope) == Scope(scope.pid):
        for row in lock_rows(subject.question):
            if row.waits >= max(limits["waits"], 1) and _TAKES_A_LOCK.search(
                row.place.through or ""
            ):
                yield _lead(subject, row)


def _lead(subject: Subject, row: LockRow) -> Lead:
    total, place = subject.graph.total, row.place
    assert place.function_id is not None
    own = subject.graph.tree.inclusive.at(slice(place.node, place.node + 1)).total()
    whole, schedule = elapsed(subject.profile, subject.selection), subject.profile.schedule
    # A wait loses nothing while other threads keep every core busy.
    cores = sum(len(cluster.cpus) for cluster in schedule.clusters if cluster.enabled)
    unused = cores * schedule.elapsed_seconds - schedule.pieces.busy_seconds.sum()
    lost = min(row.waited_seconds, max(unused, 0))
    sooner = lost / min(max(row.threads, 1), cores)
    idle = whole.idle_joules * min(share(sooner, whole.elapsed_seconds), 1)
    evidence = (
        f"{units.count(row.waits)} waits for {row.name} in {place.through} keep "
        f"{row.threads} thread{'s' * (row.threads != 1)} for {units.duration(row.waited_seconds)}"
    )
    cycles = own.cycles + lost * share(total.cycles, total.seconds)
    at = subject.branch_of(place.block)
    return Lead(
        place.function_id, at, cycles, own.joules + idle, evidence, _ADVICE, whole.idle_joules
    )


RULE = Rule(_find, {**at_stake(0.05), "waits": count(100)}, ("calls",))
