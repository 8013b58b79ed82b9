"""What each core of a board ran, and when. Times are seconds since the run began."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Flags, Floats, Ints, sum_by
from blockwatt.costs.devices.device import Cluster


class Pieces(NamedTuple):
    """In order of start. Each is one thread on one core, within one epoch."""

    core: Ints
    #: 0 where a run does not say which thread ran untraced.
    tid: Ints
    #: Its place among the epochs.
    epoch: Ints
    start: Floats
    end: Floats
    #: CPU time. It is less than from start to end where memory's bandwidth held the core up.
    busy_seconds: Floats
    #: These are 0 for an untraced piece. The others add up to the run's totals.
    instructions: Ints
    cycles: Floats
    joules: Floats
    #: An estimate, which is in no row.
    untraced_joules: Floats
    traced: Flags

    @property
    def seconds(self) -> Floats:
        return self.busy_seconds * self.traced

    @property
    def are_serial(self) -> bool:
        """Whether they run one at a time, and in the order of their epochs."""
        return bool((self.start[1:] >= self.end[:-1]).all() and (np.diff(self.epoch) >= 0).all())

    def at(self, which: Array) -> "Pieces":
        columns: tuple[Array, ...] = self
        return Pieces(*(column[which] for column in columns))


class Path(NamedTuple):
    """The critical path: steps that, with the waits before them, fill the elapsed time."""

    tid: Ints
    core: Ints
    start: Floats
    end: Floats
    busy_seconds: Floats
    #: A kind of wait, or "core" where it only waited for one, or "" where it just moved.
    waited_for: Array
    #: Since the end of the step before.
    waited_seconds: Floats
    #: The thread and the lock that it waited for; -1 for none.
    after_tid: Ints
    lock: Ints


class LockWaits(NamedTuple):
    """For each lock and each thread that waited for it."""

    lock: Ints
    tid: Ints
    waited_seconds: Floats
    #: Of the critical path, the steps that began when the thread was handed the lock.
    critical_seconds: Floats


class Axis(NamedTuple):
    """By epoch. Threads pass from one to the next at different moments: an epoch ends when the
    board has done as much work as it and those before it hold."""

    end: Floats
    #: In which no core works.
    idle_seconds: Floats

    @property
    def edges(self) -> Floats:
        return np.append(0.0, self.end)


class CoreSum(NamedTuple):
    """The fields are public."""

    core: int
    cluster: str
    frequency_hz: float
    enabled: bool
    #: With untraced code, and with waits for memory's bandwidth. These two make the elapsed time.
    busy_seconds: float
    idle_seconds: float
    instructions: int
    cycles: float
    seconds: float
    joules: float


@dataclass(frozen=True, eq=False)
class Schedule:
    clusters: tuple[Cluster, ...]
    pieces: Pieces
    axis: Axis
    path: Path
    locks: LockWaits

    @property
    def elapsed_seconds(self) -> float:
        return float(self.axis.edges[-1])

    @cached_property
    def cluster_of(self) -> Ints:
        """By core, its place in `clusters`."""
        found = np.zeros(sum(len(cluster.cpus) for cluster in self.clusters), np.int64)
        for place, cluster in enumerate(self.clusters):
            found[list(cluster.cpus)] = place
        return found

    @cached_property
    def spans_clusters(self) -> bool:
        """Whether traced code ran on several, so that a block's cost depends on its thread."""
        return len(np.unique(self.cluster_of[self.pieces.core[self.pieces.traced]])) > 1

    def cores(self) -> list[CoreSum]:
        """Of the whole run, by number."""
        p, elapsed = self.pieces, self.elapsed_seconds
        columns = (p.end - p.start, p.instructions, p.cycles, p.seconds, p.joules)
        sums = (sum_by(p.core, column, len(self.cluster_of)).tolist() for column in columns)
        rows = []
        for core, (busy, *cost) in enumerate(zip(*sums, strict=True)):
            cluster = self.clusters[self.cluster_of[core]]
            about = cluster.name, cluster.core.frequency_hz, cluster.enabled
            rows.append(CoreSum(core, *about, busy, max(elapsed - busy, 0.0), *cost))
        return rows


def so_far(start: Floats, end: Floats, amounts: Floats) -> tuple[Floats, Floats]:
    """Moments in order, and how much has come by each. An amount comes evenly over its time."""
    rate = np.divide(amounts, end - start, out=np.zeros(len(start)), where=end > start)
    moments = np.concatenate([[0.0], start, end])
    order = np.argsort(moments, kind="stable")
    rates = np.concatenate([[0.0], rate, -rate])[order].cumsum()
    # Rounding must not leave a trickle while nothing runs.
    some = (rate > 0).astype(np.int64)
    rates *= np.concatenate([[0], some, -some])[order].cumsum() > 0
    moments = moments[order]
    return moments, np.append(0.0, np.cumsum(rates[:-1] * np.diff(moments)))


def between(start: Floats, end: Floats, amounts: Floats, edges: Floats) -> Floats:
    """How much of such amounts falls between each two neighbouring edges."""
    found: Floats = np.diff(np.interp(edges, *so_far(start, end, amounts))).clip(0)
    return found
