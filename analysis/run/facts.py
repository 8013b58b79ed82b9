"""All that a run counted, held in memory so that pricing never goes back to the database."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from blockwatt.analysis.run.code import Code
from blockwatt.base.arrays import Array, Ints, no_ints, sum_by
from blockwatt.engine.pricing.activity import Activity
from blockwatt.engine.pricing.counts import Counts
from blockwatt.engine.pricing.epochs import Cells
from blockwatt.engine.pricing.rows import Counted
from blockwatt.engine.store.read import counts as read_counts
from blockwatt.engine.store.read import run as read_run
from blockwatt.engine.store.read import tasks as read_tasks
from blockwatt.engine.store.read.code import new_code
from blockwatt.engine.store.read.counts import UNTRACED, Epochs, TimelineRows
from blockwatt.engine.store.read.coverage import Coverage, coverage
from blockwatt.engine.store.read.simulation import Placed, Simulation
from blockwatt.engine.store.read.tasks import Process, Thread
from blockwatt.engine.store.types import Query, Readable, RunStatus

# A report at a run's stored prices does without the replay, and starts sooner.
if TYPE_CHECKING:
    from blockwatt.engine.pricing.replay.work import Work
    from blockwatt.engine.store.read.stretches import Stretches

#: Linux cuts a thread's name to this many bytes.
_NAME_LENGTH = 15
_AT_WORK = ("running", "waiting")


class Facts:
    """As of one commit of the run. A saved run's timeline, which is most of a long one, is
    left until it is needed."""

    status: RunStatus
    epochs: Epochs
    #: The status that all else is of.
    _fetched: RunStatus

    def __init__(self, source: Readable) -> None:
        self.source = source
        self._timeline = source.status().live
        self.run = source.read(read_run.recording())
        self._simulation = Simulation(source)
        self.code = Code()
        self.counts = Counts()
        self._activity = Activity()
        self._stretches: Stretches | None = None
        self.processes: dict[int, Process] = {}
        self.threads: dict[int, Thread] = {}
        self.notes: list[str] = []
        self._tids = self._tid_pids = no_ints()
        self._fetch(whole=True)

    @cached_property
    def counted(self) -> Counted:
        code, counts = self.code, self.counts
        blocks = Placed(code.mix(), code.pc, code.size_bytes, code.image_id)
        by_block = sum_by(counts.block, counts.count, len(code))
        run_facts = self._simulation.run_facts(self._fetched, blocks, by_block)
        return Counted(run_facts, counts.executions(), self._simulation)

    @cached_property
    def coverage(self) -> Coverage:
        return self.source.read(coverage())

    @cached_property
    def cells(self) -> Cells:
        return Cells(self.activity, self.counts, self.epochs, self.code.instructions)

    @cached_property
    def work(self) -> "Work":
        from blockwatt.engine.pricing.replay.work import Work

        return Work(self._stretches or self.source.read(_stretches()), self.cells)

    @property
    def activity(self) -> Activity:
        if not self._timeline:
            self._activity.replace_last(self.source.read(read_counts.timeline()))
            self._timeline = True
        return self._activity

    @cached_property
    def row_instructions(self) -> Ints:
        """Executed, by row of `counts`."""
        return self.code.instructions[self.counts.block] * self.counts.count

    def refresh(self, *, counts: bool = True) -> bool:
        """Catch up with a live run. True if anything but its status has changed.

        Without `counts`, the rest is left for later unless the run's state has changed.
        """
        status, before = self.source.status(), self.status
        steady = status.state in _AT_WORK and status.tracing == before.tracing
        if status.revision == self._fetched.revision or (steady and not counts):
            self.status = status
            return False
        merged = status.timeline_revision != self._fetched.timeline_revision
        self._fetch(whole=merged)
        return True

    def pids_of(self, tids: Array) -> Ints:
        return self._tid_pids[np.searchsorted(self._tids, tids)]

    def windows(self) -> list[int]:
        return [window for window in np.unique(self.epochs.window).tolist() if window != UNTRACED]

    def _fetch(self, *, whole: bool) -> None:
        # A process that has ended changes no more, and a shell script may leave thousands.
        alive = [p.pid for p in self.processes.values() if p.state not in ("exited", "killed")]
        changing = max(self.processes, default=-1), alive
        counts = read_counts.counts()
        timeline = read_counts.timeline(0 if whole else self._activity.last_epoch)
        waits = [_stretches()] if self._timeline else []
        new = self.source.read_together(
            code := new_code(self.code.known),
            processes := read_tasks.processes(*changing),
            threads := read_tasks.threads(*changing),
            epochs := read_counts.epochs(),
            notes := read_run.notes(),
            *[counts] * whole,
            *[timeline] * self._timeline,
            *waits,
        )
        if not whole and new.status.timeline_revision != self._fetched.timeline_revision:
            self._fetch(whole=True)
            return
        self.status = self._fetched = new.status
        self.code.extend(new[code])
        self._add_tasks(new[processes], new[threads])
        self.epochs, self.notes = new[epochs], new[notes]
        if whole:
            self.counts, self._activity = Counts(), Activity()
            self.counts.add(*new[counts])
        else:
            self._add_growth(self._activity.last_rows(), new[timeline])
        if self._timeline:
            self._activity.replace_last(new[timeline])
            self._stretches = new[waits[0]]
        for stale in ("counted", "coverage", "cells", "work", "row_instructions"):
            vars(self).pop(stale, None)

    def _add_tasks(self, processes: list[Process], threads: list[Thread]) -> None:
        known = len(self.threads)
        self.threads |= {thread.tid: thread for thread in threads}
        for process in processes:
            main = self.threads.get(process.pid)
            renamed = main and main.name not in ("", process.name[:_NAME_LENGTH])
            name = main.name if main and renamed else process.name
            self.processes[process.pid] = replace(process, name=name)
        if len(self.threads) > known:
            tids = sorted(self.threads)
            self._tids = np.array(tids, np.int64)
            self._tid_pids = np.array([self.threads[tid].pid for tid in tids], np.int64)

    def _add_growth(self, before: TimelineRows, now: TimelineRows) -> None:
        """The timeline holds the same executions as the counts, so its growth is theirs."""
        before = before._replace(executions=-before.executions)
        epoch, *rest = map(np.concatenate, zip(before, now, strict=True))
        self.counts.add(self.epochs.window[np.searchsorted(self.epochs.number, epoch)], *rest)


def _stretches() -> "Query[Stretches]":
    from blockwatt.engine.store.read.stretches import stretches

    return stretches()
