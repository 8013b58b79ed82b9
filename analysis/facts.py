"""All that a run counted, held in memory so that pricing never goes back to the database."""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.arrays import Array, Ints, no_ints, rows_of
from blockwatt.analysis.code import Code
from blockwatt.analysis.counts import Activity, Counts
from blockwatt.engine.live.source import Source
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


class Process(NamedTuple):
    pid: int
    parent_pid: int
    #: The program's, without its folder.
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
    lane_instructions: Ints

    def __init__(self, source: Source, *, timeline: bool) -> None:
        self._source = source
        self._timeline = timeline
        self.code = Code()
        self.counts = Counts()
        self.activity = Activity()
        self.processes: dict[int, Process] = {}
        self.threads: dict[int, Thread] = {}
        self.notes: list[str] = []
        self._tids = self._tid_pids = no_ints()
        self._fetch(whole=True)

    def refresh(self) -> bool:
        """Catch up with a live run. True if anything but its status has changed."""
        status = self._source.status()
        if status.revision == self.status.revision:
            self.status = status
            return False
        merged = status.timeline_revision != self.status.timeline_revision
        self._fetch(whole=merged or not self._timeline)
        return True

    def pids_of(self, tids: Array) -> Ints:
        return self._tid_pids[np.searchsorted(self._tids, tids)]

    def windows(self) -> list[int]:
        return [window for window in np.unique(self.epochs.window).tolist() if window != UNTRACED]

    def _fetch(self, *, whole: bool) -> None:
        queries = self.code.queries() | self._task_queries() | self._count_queries(whole)
        queries |= {"epochs": _EPOCHS, "notes": "SELECT text FROM notes"}
        status, results = self._source.snapshot(list(queries.values()))
        if not whole and status.timeline_revision != self.status.timeline_revision:
            self._fetch(whole=True)
            return
        new = dict(zip(queries, results, strict=True))
        self.status = status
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
        self.lane_instructions = self.counts.by_lane(self.code.instructions)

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
