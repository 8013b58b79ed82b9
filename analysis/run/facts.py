"""All that a run counted, held in memory so that pricing never goes back to the database."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.run.code import Code
from blockwatt.analysis.run.counts import Activity, Counts
from blockwatt.base.arrays import Array, Ints, no_ints, rows_of, sum_by
from blockwatt.base.isas import Isa
from blockwatt.engine.live.source import Source
from blockwatt.engine.options import CacheMode
from blockwatt.engine.pricing.rows import Counted
from blockwatt.engine.store.simulation import Executions, Placed, Simulation
from blockwatt.engine.store.types import Columns, RunStatus

#: The window of an epoch during which tracing was off.
UNTRACED = 0

_EPOCHS = (
    f"SELECT epoch, coalesce(window_id, {UNTRACED}) AS window_id, instructions, idle_ns "
    "FROM _raw.epochs ORDER BY epoch"
)
_PROCESSES = (
    "SELECT pid, parent_pid, coalesce(split_part(argv[1], '/', -1), ''), command, state, "
    "exit_code, signal, signal_pc, coalesce(signal_symbol, signal_image) FROM _raw.processes"
)
_COUNTS = "SELECT window_id, tid, block_id, count FROM _raw.counts"
_TIMELINE = "SELECT epoch, tid, block_id, count FROM _raw.timeline"
_RUN = "SELECT isa, argv, calls, cache, only_images, sysroot FROM _raw.run"
#: Linux cuts a thread's name to this many bytes.
_NAME_LENGTH = 15
_AT_WORK = ("running", "waiting")


class Recording(NamedTuple):
    """How the run was made."""

    isa: Isa
    argv: tuple[str, ...]
    calls: bool
    cache: CacheMode
    only_images: tuple[str, ...]
    sysroot: str | None


class Process(NamedTuple):
    pid: int
    parent_pid: int
    #: That of its main thread, as `ps` shows it.
    name: str
    command: str
    state: str
    exit_code: int | None
    signal: str | None
    signal_pc: int | None
    signal_symbol: str | None


class Thread(NamedTuple):
    tid: int
    pid: int
    name: str


class Epochs(NamedTuple):
    number: Array
    window: Array
    instructions: Array
    idle_ns: Array


class Facts:
    """As of one commit of the run. Reports leave the timeline out, which is most of a long run."""

    status: RunStatus
    epochs: Epochs
    #: The status that all else is of.
    _fetched: RunStatus

    def __init__(self, source: Source, *, timeline: bool) -> None:
        self.source = source
        self._timeline = timeline
        ((isa, argv, calls, cache, only_images, sysroot),) = rows_of(source.columns(_RUN))
        self.run = Recording(isa, tuple(argv), calls, cache, tuple(only_images), sysroot)
        self._simulation = Simulation(source.snapshot)
        self.code = Code()
        self.counts = Counts()
        self.activity = Activity()
        self.processes: dict[int, Process] = {}
        self.threads: dict[int, Thread] = {}
        self.notes: list[str] = []
        self._tids = self._tid_pids = no_ints()
        self._fetch(whole=True)

    @cached_property
    def counted(self) -> Counted:
        code, counts = self.code, self.counts
        blocks = Placed(code.mix(0), code.pc, code.size_bytes, code.image_id)
        by_block = sum_by(counts.block, counts.count, len(code))
        rows = Executions(
            counts.lane, counts.block, counts.count, counts.lane_window, counts.lane_tid
        )
        run_facts = self._simulation.run_facts(self._fetched, blocks, by_block)
        return Counted(run_facts, rows, self._simulation)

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
        self._fetch(whole=merged or not self._timeline)
        return True

    def read_timeline(self) -> bool:
        """True if it had been left out. All else is then read anew too."""
        if self._timeline:
            return False
        self._timeline = True
        self._fetch(whole=True)
        return True

    def pids_of(self, tids: Array) -> Ints:
        return self._tid_pids[np.searchsorted(self._tids, tids)]

    def windows(self) -> list[int]:
        return [window for window in np.unique(self.epochs.window).tolist() if window != UNTRACED]

    def _fetch(self, *, whole: bool) -> None:
        queries = self.code.queries() | self._task_queries() | self._count_queries(whole)
        queries |= {"epochs": _EPOCHS, "notes": "SELECT text FROM _raw.notes ORDER BY note_id"}
        status, results = self.source.snapshot(list(queries.values()))
        if not whole and status.timeline_revision != self._fetched.timeline_revision:
            self._fetch(whole=True)
            return
        new = dict(zip(queries, results, strict=True))
        self.status = self._fetched = status
        self.code.extend(new)
        self._add_tasks(new["processes"], new["threads"])
        self.epochs = Epochs(*new["epochs"].values())
        self.notes = new["notes"]["text"].tolist()
        if whole:
            self.counts, self.activity = Counts(), Activity()
            self.counts.add(*new["counts"].values())
        else:
            self._add_growth(self.activity.last_rows(), new["timeline"])
        if self._timeline:
            self.activity.replace_last(new["timeline"])
        for stale in ("counted", "row_instructions"):
            vars(self).pop(stale, None)

    def _task_queries(self) -> dict[str, str]:
        # A process that has ended changes no more, and a shell script may leave thousands.
        alive = [p.pid for p in self.processes.values() if p.state not in ("exited", "killed")]
        last = max(self.processes, default=-1)
        changing = f"WHERE pid > {last} OR list_contains({alive}::INTEGER[], pid)"
        return {
            "processes": f"{_PROCESSES} {changing} ORDER BY pid",
            "threads": f"SELECT tid, pid, name FROM _raw.threads {changing}",
        }

    def _count_queries(self, whole: bool) -> dict[str, str]:
        if whole:
            return {"counts": _COUNTS} | ({"timeline": _TIMELINE} if self._timeline else {})
        return {"timeline": f"{_TIMELINE} WHERE epoch >= {self.activity.last_epoch}"}

    def _add_tasks(self, processes: Columns, threads: Columns) -> None:
        self.processes |= {row[0]: Process(*row) for row in rows_of(processes)}
        known = len(self.threads)
        self.threads |= {row[0]: Thread(*row) for row in rows_of(threads)}
        for pid in processes["pid"].tolist():
            process, main = self.processes[pid], self.threads.get(pid)
            if main and main.name not in ("", process.name[:_NAME_LENGTH]):
                self.processes[pid] = process._replace(name=main.name)
        if len(self.threads) > known:
            tids = sorted(self.threads)
            self._tids = np.array(tids, np.int64)
            self._tid_pids = np.array([self.threads[tid].pid for tid in tids], np.int64)

    def _add_growth(self, before: Columns, now: Columns) -> None:
        """The timeline holds the same executions as the counts, so its growth is theirs."""
        epoch, tid, block = (
            np.concatenate([before[column], now[column]]) for column in ("epoch", "tid", "block_id")
        )
        window = self.epochs.window[np.searchsorted(self.epochs.number, epoch)]
        self.counts.add(window, tid, block, np.concatenate([-before["count"], now["count"]]))
