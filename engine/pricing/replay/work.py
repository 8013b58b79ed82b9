"""A run's stretches, joined to the cells whose cost they share. Nothing here depends on prices."""

from functools import cached_property

import numpy as np

from blockwatt.base.arrays import Array, Flags, Floats, Ints, pair, ratios, run_starts, sum_by
from blockwatt.engine.pricing.epochs import Cells, untraced_instructions
from blockwatt.engine.store.read.counts import UNTRACED
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.store.read.stretches import ANY_CORE, Stretches
from blockwatt.engine.waits import FULL_WEIGHT, WaitKind

_TIMERS = WaitKind.SLEEP, WaitKind.TIMEOUT, WaitKind.ALARM, WaitKind.PERIOD


class Work:
    """Arrays are by stretch. Those of a thread stand together, in their order."""

    def __init__(self, stretches: Stretches, cells: Cells) -> None:
        self.cells, self.epochs = cells, cells.epochs
        #: Whether the run has no waits, so that its threads are taken to run one after another.
        self.in_turn = not len(stretches.tid)
        found = _in_turn(cells) if self.in_turn else _completed(stretches, cells)
        self.tid: Ints = found.tid.astype(np.int64)
        #: The place of each one's epoch among the epochs.
        self.epoch: Ints = np.searchsorted(self.epochs.number, found.epoch, "right") - 1
        self.traced: Flags = self.epochs.window[self.epoch] != UNTRACED
        #: NONE where the thread ran nothing in a traced epoch, and in an untraced one.
        self.cell: Ints = cells.find(self.epoch, self.tid)
        #: Of its cell, or else of its untraced epoch.
        self.share = self._shares(found.work.astype(np.float64))
        self._instructions: Floats = found.instructions.astype(np.float64)
        #: In the units of the recording, which are the same on any device.
        self.kernel_work: Floats = (found.work - self._instructions).clip(0) * (not self.in_turn)
        self.affinity, self.weight = found.affinity, found.weight
        self.kind, self.after, self.lock = found.kind, found.after_id, found.lock_id
        self.delay: Floats = found.delay_ns / 1e9
        #: The part of the delay in which no thread could run.
        self.least_delay: Floats = np.minimum(found.idle_ns / 1e9, self.delay)
        #: Where each thread's begin.
        self.firsts = run_starts(self.tid * (not self.in_turn))

    def __len__(self) -> int:
        return len(self.tid)

    def shared_out(self, by_cell: Array) -> Floats:
        found: Floats = np.append(by_cell, 0)[self.cell] * self.share
        return found

    @cached_property
    def untraced_instructions(self) -> Floats:
        return untraced_instructions(self.epochs)[self.epoch] * self._shares(self._instructions)

    @cached_property
    def thread(self) -> Ints:
        """Numbered from 0."""
        return np.repeat(np.arange(len(self.firsts)), np.diff(self.firsts, append=len(self)))

    @cached_property
    def polls_until(self) -> Ints:
        """For a timer that only fills a thread's wait for another, the stretch that ends that wait.

        A thread polls if it wakes nobody from a timeout until it is woken, or from any timer until
        it is killed. How often it did so follows from the others' speed, and does not set it.
        """
        found = np.full(len(self), NONE)
        wakes = np.zeros(len(self) + 1, np.bool_)
        wakes[self.after] = True
        ends = (self.after != NONE) | (self.kind == WaitKind.OUTSIDE)
        timers = np.flatnonzero(np.isin(self.kind, _TIMERS))
        places = np.flatnonzero(ends)
        timers = timers[timers < places.max(initial=0)]
        end = places[np.searchsorted(places, timers, "right")]
        woken = np.append(0, wakes.cumsum())
        polls = (self.thread[end] == self.thread[timers]) & (woken[end] == woken[timers])
        polls &= (self.kind[timers] == WaitKind.TIMEOUT) | (self.kind[end] == WaitKind.KILLED)
        # What was there before the timer ran out is not what the thread was waiting for.
        polls &= self.epoch[self.after[end]] >= self.epoch[timers]
        found[timers[polls]] = self.after[end[polls]]
        return found

    def _shares(self, work: Floats) -> Floats:
        cells = len(self.cells.tid)
        group = np.where(self.cell == NONE, cells + self.epoch, self.cell)
        size = cells + len(self.epochs.number)
        work = np.where(sum_by(group, work, size)[group] > 0, work, 1.0)
        return ratios(work, sum_by(group, work, size)[group])


def _plain(tid: Array, epoch: Array) -> Stretches:
    """Stretches that wait for nothing."""
    size = len(tid)
    return Stretches(
        tid=tid,
        epoch=epoch,
        work=np.ones(size),
        instructions=np.zeros(size),
        affinity=np.full(size, ANY_CORE, object),
        weight=np.full(size, FULL_WEIGHT),
        kind=np.full(size, WaitKind.NONE),
        after_id=np.full(size, NONE),
        delay_ns=np.zeros(size, np.int64),
        idle_ns=np.zeros(size, np.int64),
        lock_id=np.full(size, NONE),
    )


def _in_turn(cells: Cells) -> Stretches:
    """One for each cell and untraced epoch. An epoch's idle time comes before its first."""
    epochs = cells.epochs
    untraced = np.flatnonzero((epochs.window == UNTRACED) & (epochs.instructions > 0))
    place = np.append(cells.epoch, untraced)
    order = np.argsort(place, kind="stable")
    place, tid = place[order], np.append(cells.tid, np.zeros(len(untraced), np.int64))[order]
    idle = np.diff(epochs.idle_ns.cumsum()[place], prepend=0)
    kind = np.where(idle > 0, WaitKind.SLEEP, WaitKind.NONE)
    return _plain(tid, epochs.number[place])._replace(kind=kind, delay_ns=idle, idle_ns=idle)


def _completed(stretches: Stretches, cells: Cells) -> Stretches:
    """With one for each cell that has none, as the latest of a live run may."""
    number = cells.epochs.number
    known = pair(stretches.tid, number[np.searchsorted(number, stretches.epoch, "right") - 1])
    wanted = pair(cells.tid, number[cells.epoch])
    new = ~np.isin(wanted, known)
    if not new.any():
        return stretches
    more = _plain(cells.tid[new], number[cells.epoch[new]])
    order = np.argsort(np.append(known, wanted[new]), kind="stable")
    found = Stretches(*(np.append(*both)[order] for both in zip(stretches, more, strict=True)))
    return found._replace(after_id=np.append(order.argsort(), NONE)[found.after_id])
