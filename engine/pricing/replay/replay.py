"""One run on one board."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Protocol

import numpy as np

from blockwatt.base import units
from blockwatt.base.arrays import Flags, Floats, Ints, run_starts, sum_by
from blockwatt.costs.devices.device import Cluster, Device
from blockwatt.costs.models.prices import Prices
from blockwatt.engine.pricing.replay.axis import time_axis
from blockwatt.engine.pricing.replay.critical import critical_path, lock_waits
from blockwatt.engine.pricing.replay.placement import Core, Needs, place
from blockwatt.engine.pricing.replay.work import Work
from blockwatt.engine.pricing.schedule import Pieces, Schedule
from blockwatt.engine.store.read.shapes import NONE

#: About Linux's turn. A short run gets shorter ones, so that chance does not decide its length,
#: and a long run longer ones, so that its schedule stays small.
_TURN_SECONDS = 0.003
_FEWEST_TURNS_A_CORE, _MOST_TURNS = 100, 10_000


class Costs(Protocol):
    """What a run would cost on one kind of core."""

    def by_cell(self, figure: str) -> Floats:
        """A field of `Prices`, or "memory_bytes"."""

    @property
    def untraced(self) -> Prices:
        """By stretch."""


def kinds_of(clusters: tuple[Cluster, ...]) -> list[Device]:
    """The cores that may be used, each once, and the fastest first."""
    found: list[Device] = []
    for cluster in sorted(clusters, key=lambda each: -_speed(each.core)):
        if cluster.enabled and cluster.core not in found:
            found.append(cluster.core)
    return found


def _speed(core: Device) -> float:
    return core.capacity * core.frequency_hz


class Replay:
    def __init__(
        self, work: Work, device: Device, cpus: int, costs: Callable[[int], Costs]
    ) -> None:
        """`cpus` is how many the guest was told of. `costs` takes a place in `kinds_of`."""
        self._work, self._device, self._cpus, self._costs = work, device, cpus, costs
        self._clusters = device.clusters(cpus)
        kinds = kinds_of(self._clusters)
        self._cores = sorted(
            (
                Core(number, kinds.index(cluster.core), _speed(cluster.core))
                for cluster in self._clusters
                if cluster.enabled
                for number in cluster.cpus
            ),
            key=lambda core: (-core.speed, core.number),
        )
        self._needs: dict[int, Needs] = {}
        bandwidth = device.value("bandwidth.shared")
        self._placed = place(work, self._cores, self._needs_on, bandwidth, self._turn_seconds)
        #: By piece.
        self._kind = np.array([core.kind for core in self._cores])[self._placed.core]
        self._cell = work.cell[self._placed.stretch]
        self._share = work.share[self._placed.stretch] * self._placed.share

    def cell_shares(self) -> dict[int, Floats]:
        """For each kind of core that ran traced code, its share of each cell."""
        size = len(self._work.cells.tid)
        chosen = ((kind, here & (self._cell != NONE)) for kind, here in self._kinds())
        return {
            kind: sum_by(self._cell[here], self._share[here], size)
            for kind, here in chosen
            if here.any()
        }

    @cached_property
    def schedule(self) -> Schedule:
        work, placed = self._work, self._placed
        busy, cycles, joules, untraced_joules = np.zeros((4, len(placed.stretch)))
        for kind, here in self._kinds():
            busy[here] = self._needs[kind].seconds[placed.stretch[here]] * placed.share[here]
            for column, figure in ((cycles, "cycles"), (joules, "joules")):
                by_cell = np.append(self._costs(kind).by_cell(figure), 0.0)
                column[here] = by_cell[self._cell[here]] * self._share[here]
            if not work.traced.all():
                untraced = self._costs(kind).untraced.joules
                untraced_joules[here] = untraced[placed.stretch[here]] * placed.share[here]
        cores: Ints = np.array([core.number for core in self._cores])[placed.core]
        pieces = Pieces(
            core=cores,
            tid=work.tid[placed.stretch],
            epoch=work.epoch[placed.stretch],
            start=placed.start,
            end=placed.end,
            busy_seconds=busy,
            instructions=self._instructions(),
            cycles=cycles,
            joules=joules,
            untraced_joules=untraced_joules,
            traced=work.traced[placed.stretch],
        )
        pieces = pieces.at(np.lexsort((cores, placed.end, placed.start)))
        path = critical_path(work, placed, cores, busy)
        axis = time_axis(work.epochs, pieces)
        return Schedule(self._clusters, pieces, axis, path, lock_waits(work, placed, path))

    def notes(self) -> Iterator[str]:
        work, name, cores = self._work, self._device.name, len(self._cores)
        if work.in_turn:
            if cores > 1 and len(np.unique(work.cells.tid)) > 1:
                yield (
                    "The run is of an earlier format, which kept no waits, so its threads run one "
                    f"after another on one core of {name}. Record it again for parallel time."
                )
            return
        if (every := sum(len(cluster.cpus) for cluster in self._clusters)) != self._cpus:
            yield (
                f"The guest was told of {self._cpus} core{'s' * (self._cpus > 1)}, and {name} has "
                f"{every} here. It keeps its threads, their shares of the work and their waits; "
                "record on these cores for what it would do there."
            )
        usable = sum(1 << core.number for core in self._cores)
        if any(not mask & usable for mask in set(work.affinity.tolist())):
            yield "Threads that are pinned to cores that may not be used run on any that may."
        pieces = self.schedule.pieces
        length = float((pieces.end - pieces.start).sum())
        if (held := length - float(pieces.busy_seconds.sum())) > 0.005 * length:
            yield (
                f"Cores wait {units.duration(held)} in all for memory's bandwidth. That is in "
                "elapsed time, and not in CPU time."
            )

    def _kinds(self) -> Iterator[tuple[int, Flags]]:
        return ((kind, self._kind == kind) for kind in sorted(self._needs))

    def _needs_on(self, kind: int) -> Needs:
        work, costs = self._work, self._costs(kind)
        seconds = work.shared_out(costs.by_cell("seconds"))
        if not work.traced.all():
            seconds += costs.untraced.seconds
        limited = self._device.value("bandwidth.shared")
        moved = work.shared_out(costs.by_cell("memory_bytes")) if limited else 0 * seconds
        self._needs[kind] = Needs(seconds, moved)
        return self._needs[kind]

    def _turn_seconds(self, cpu_seconds: float) -> float:
        short = min(_TURN_SECONDS, cpu_seconds / (_FEWEST_TURNS_A_CORE * len(self._cores)))
        return max(short, cpu_seconds / _MOST_TURNS) or _TURN_SECONDS

    def _instructions(self) -> Ints:
        """By piece, rounded so that those of a cell add up to it."""
        order = np.argsort(self._cell, kind="stable")
        cell, share = self._cell[order], self._share[order]
        whole = np.append(self._work.cells.instructions, 0)[cell]
        starts = run_starts(cell)
        lengths = np.diff(starts, append=len(cell))
        up_to = share.cumsum()
        up_to -= np.repeat((up_to - share)[starts], lengths)
        reached = np.minimum(np.rint(up_to * whole).astype(np.int64), whole)
        reached[starts + lengths - 1] = whole[starts]
        each = np.diff(reached, prepend=0)
        each[starts] = reached[starts]
        found = np.zeros(len(cell), np.int64)
        found[order] = each
        return found
