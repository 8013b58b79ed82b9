"""Reads what each thread ran between its waits, and the locks that threads waited on."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Ints, add_up, pair, rows_of, run_starts, sum_by, unpair
from blockwatt.engine.store.read.shapes import NONE, by_row
from blockwatt.engine.store.types import Columns, Query
from blockwatt.engine.waits import FULL_WEIGHT, NO_LOCK, Lock, WaitKind

#: The affinity of a thread that may run on any core.
ANY_CORE = -1


class Stretches(NamedTuple):
    """By thread, and in the order in which it ran them. A stretch's id is its index.

    A run of format 3 or earlier has none.
    """

    tid: Array
    epoch: Array
    #: Instructions and the kernel's work. Its share of its cell's is its share of the cost.
    work: Array
    #: That share of its cell's instructions.
    instructions: Array
    #: A set of cores as a Python integer, or `ANY_CORE`; and the weight of its niceness.
    affinity: Array
    weight: Array
    #: What it waited for before it began: a `WaitKind`, and the stretch whose end it follows.
    kind: Array
    after_id: Array
    #: Or a time, and the part of that in which no thread of the recording could run.
    delay_ns: Array
    idle_ns: Array
    lock_id: Array


def stretches() -> Query[Stretches]:
    return Query(
        _cut,
        "SELECT epoch FROM _raw.epochs ORDER BY epoch",
        "SELECT epoch, tid, work, instructions FROM _raw.work",
        "SELECT tid, work, kind, after_tid, after_work, delay_ns, idle_ns, lock_id FROM _raw.waits",
        "SELECT tid, work, cpus, weight FROM _raw.placements ORDER BY tid, work",
    )


def locks() -> Query[list[Lock]]:
    """The most waited on first."""
    return by_row(
        Lock,
        "SELECT lock_id, pid, address, name, context_id, block_id, waits FROM _raw.locks "
        "ORDER BY waits DESC, lock_id",
    )


class _Line:
    """All threads' work end to end, with a gap of 1 after each, so that a place is one number."""

    def __init__(self, epochs: Array, rows: Columns) -> None:
        merged = np.append(0, epochs)[np.searchsorted(epochs, rows["epoch"], "right")]
        keys = pair(rows["tid"], merged)
        cells, self.work = add_up(keys, rows["work"])
        _, self.instructions = add_up(keys, rows["instructions"])
        self.tid, self.epoch = unpair(cells)
        firsts = run_starts(self.tid)
        self._tids = self.tid[firsts]
        thread = np.searchsorted(self._tids, self.tid)
        #: Of each cell.
        self.starts = np.cumsum(self.work) - self.work + thread
        self._origins = self.starts[firsts]
        self._totals = sum_by(thread, self.work, len(firsts))

    def places(self, tid: Array, work: Array) -> Ints:
        thread = np.searchsorted(self._tids, tid)
        found: Ints = self._origins[thread] + np.minimum(work, self._totals[thread])
        return found

    def has(self, tid: Array) -> Array:
        return np.isin(tid, self._tids)

    def ends(self) -> Ints:
        found: Ints = self._origins + self._totals
        return found


def _cut(epochs: Columns, work: Columns, waits: Columns, placements: Columns) -> Stretches:
    """Each wait, each place that another thread follows, and each cell begins a stretch."""
    line = _Line(epochs["epoch"], work)
    waited_at = line.places(waits["tid"], waits["work"])
    follows = waits["after_tid"] > 0
    released_at = line.places(waits["after_tid"][follows], waits["after_work"][follows])
    placements = {name: one[line.has(placements["tid"])] for name, one in placements.items()}
    placed_at = line.places(placements["tid"], placements["work"])
    cuts = np.concatenate([line.starts, waited_at, released_at, placed_at])
    starts = np.setdiff1d(cuts, line.ends())
    cell = np.searchsorted(line.starts, starts, "right") - 1
    amount = np.minimum(np.append(starts[1:], starts[-1:] + 2**62), (line.starts + line.work)[cell])
    amount -= starts
    waiter = np.searchsorted(starts, waited_at)

    def spread(values: Array, default: int, at: Ints = waiter) -> Ints:
        column = np.full(len(starts), default)
        column[at] = values
        return column

    tid = line.tid[cell]
    return Stretches(
        tid,
        line.epoch[cell],
        amount,
        amount * (line.instructions / np.maximum(line.work, 1))[cell],
        *_placed(tid, starts, placed_at, placements),
        spread(waits["kind"], WaitKind.NONE),
        spread(np.searchsorted(starts, released_at) - 1, NONE, waiter[follows]),
        spread(waits["delay_ns"], 0),
        spread(waits["idle_ns"], 0),
        spread(waits["lock_id"], NO_LOCK),
    )


def _placed(tid: Ints, starts: Ints, placed_at: Ints, placements: Columns) -> tuple[Array, Ints]:
    """The affinity and the weight of each stretch, from its thread's latest placement."""
    masks = [
        sum(1 << int(n) for n in cpus if n >= 0) or ANY_CORE
        for _, _, cpus, _ in rows_of(placements)
    ]
    latest = np.searchsorted(placed_at, starts, "right") - 1
    latest[np.append(placements["tid"], 0)[latest] != tid] = -1
    weights = np.append(placements["weight"], FULL_WEIGHT).astype(np.int64)
    return np.array([*masks, ANY_CORE], object)[latest], weights[latest]
