"""The futexes that threads waited on: locks, condition variables, barriers and joins."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.libraries import waiter
from blockwatt.analysis.reports.functions import graph_of
from blockwatt.analysis.reports.kind import NO_COSTS, PID, Answer, Kind
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.table.model import ADDRESS, COUNT, NAME, SECONDS, TALLY, Field
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.store.read.stretches import locks
from blockwatt.engine.waits import Lock

_OTHERS, _JOINS = "[other locks]", "[ends of threads]"


@dataclass(frozen=True)
class Place:
    """Where threads waited: the program's own function, and what it had called."""

    function_id: int | None = None
    function: str | None = None
    through: str | None = None
    pc: int | None = None
    #: The block that called, and the node of the call tree that it called.
    block: int = field(default=NONE, compare=False)
    node: int = field(default=NONE, compare=False)

    @property
    def is_join(self) -> bool:
        """Each thread has a futex of its own for that, which is no lock of the program's."""
        return "join" in (self.through or "")


@dataclass(frozen=True)
class LockRow:
    #: Its variable, or else its address.
    name: str
    pid: int | None
    address: int | None
    place: Place
    waits: int
    threads: int
    waited_seconds: float
    critical_seconds: float


def _place(graph: Graph, lock: Lock) -> Place:
    known = lock.block_id is not None and lock.block_id < len(graph.block_function)
    if lock.context_id is None or lock.block_id is None or not known:
        return Place()
    node = int(graph.frames.nodes(np.array([lock.context_id]))[0])
    if node == NONE:
        return Place()
    function, block, called = waiter(graph, node, lock.block_id)
    through = graph.frames.name(called) if graph.frames.function[called] != function else None
    pc = graph.branches.pc(block) if block != NONE else None
    return Place(function, graph.names[function], through, pc, block, called)


def _name(lock: Lock) -> str:
    return lock.name or (_OTHERS if lock.address is None else hex(lock.address))


def lock_rows(q: Question) -> list[LockRow]:
    waits, pid = q.profile.schedule.locks, q.selection.scope.pid
    if q.selection.scope != Scope(pid):
        # Waits are of the whole run, and so must their callers be.
        q = q._replace(selection=Selection(q.profile.facts, Scope(pid)))
    graph = graph_of(q)
    by_lock: defaultdict[int, list[tuple[int, float, float]]] = defaultdict(list)
    for lock_id, *figures in zip(*(column.tolist() for column in waits), strict=True):
        by_lock[lock_id].append(tuple(figures))
    groups: defaultdict[tuple[int | None, int | None, Place], list[Lock]] = defaultdict(list)
    for lock in q.source.read(locks()):
        if pid in (None, lock.pid):
            place = _place(graph, lock)
            groups[lock.pid, None if place.is_join else lock.address, place].append(lock)
    rows = []
    for (owner, address, place), group in groups.items():
        each = [figures for lock in group for figures in by_lock[lock.lock_id]]
        rows.append(
            LockRow(
                _JOINS if place.is_join else _name(group[0]),
                owner,
                address,
                place,
                waits=sum(lock.waits for lock in group),
                threads=len({tid for tid, _, _ in each}),
                waited_seconds=sum((waited for _, waited, _ in each), 0.0),
                critical_seconds=sum((critical for _, _, critical in each), 0.0),
            )
        )
    return sorted(rows, key=lambda row: (-row.waited_seconds, -row.waits))


def _locks(q: Question) -> Answer[LockRow]:
    rows = lock_rows(q)
    return Answer(rows, [_remark(q, any_waited=bool(rows))])


def _remark(q: Question, *, any_waited: bool) -> str:
    if any_waited:
        return (
            "Waits are counted as recorded, over the whole run. Their time is on this device, "
            "summed over threads. Critical time is the path's work that a hand-over let begin."
        )
    if q.profile.facts.run.version >= 4:
        return "No thread waited on a futex."
    return "This run is too old to say what its threads waited for. Record it again."


LOCKS = Kind(
    _locks,
    (
        Field("name", NAME, "lock"),
        replace(PID, priority=3),
        Field("address", ADDRESS, priority=None),
        Field("function", NAME, of="place.function"),
        Field("through", NAME, priority=1, of="place.through"),
        Field("waits", TALLY),
        Field("threads", COUNT, priority=2),
        Field("waited_seconds", SECONDS, "waited"),
        Field("critical_seconds", SECONDS, "critical"),
        *NO_COSTS,
    ),
    summed=False,
)
