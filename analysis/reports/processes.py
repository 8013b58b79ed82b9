"""Reports by process, thread and traced window."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from blockwatt.analysis.reports.kind import (
    ERROR,
    ERROR_IF_ANY,
    MISSES,
    PID,
    TID,
    Answer,
    Kind,
    costliest,
    costs,
    shares,
)
from blockwatt.analysis.run import timeline
from blockwatt.analysis.run.errors import Estimate
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost, Misses, Scope
from blockwatt.analysis.table.model import COUNT, ID, JOULES, NAME, SECONDS, TEXT, Field
from blockwatt.base.arrays import Ints
from blockwatt.engine.store.read.tasks import Process, Thread


@dataclass(frozen=True)
class _Spent:
    cost: Cost
    share: float
    misses: Misses | None
    sampling_error: float | None


@dataclass(frozen=True)
class ProcessRow(Process, _Spent):
    threads: int


@dataclass(frozen=True)
class ThreadRow(Thread, _Spent):
    pass


@dataclass(frozen=True)
class WindowRow(_Spent):
    """A stretch during which tracing was on. Times are on the `elapsed_seconds` axis."""

    window: int
    start_seconds: float
    end_seconds: float
    idle_joules: float

    @property
    def elapsed_joules(self) -> float:
        return self.cost.joules + self.idle_joules


def _spent_by(
    q: Question, keys: Ints, scope: Scope, *, scattered: bool = True
) -> defaultdict[int, tuple[Cost, float, Misses | None, float | None]]:
    """The lanes of `scope` added up by a key of each. A key that they lack spent nothing."""
    lanes = q.selection.lanes_of(scope)
    distinct, groups = np.unique(keys[lanes], return_inverse=True)
    # The last group stays empty.
    size = len(distinct) + 1
    costs = q.profile.lane_totals(q.selection).at(lanes).by(groups, size)
    by_lane, share = q.profile.lane_misses(q.selection), shares(q)
    missed: Iterable[Misses | None] = [None] * size
    errors: list[float | None] = [None] * size
    if by_lane:
        counts, estimate = by_lane.at(lanes).by(groups, size), Estimate(q.profile, q.selection)
        seen = estimate.lanes.at(lanes).by(groups, size)
        missed, errors = counts.each(), estimate.of_groups(seen, costs, counts, scattered)
    rows = zip(costs.each(), missed, errors, strict=True)
    *each, nothing = ((cost, share(cost), met, error) for cost, met, error in rows)
    return defaultdict(lambda: nothing, zip(distinct.tolist(), each, strict=True))


def every_process(q: Question) -> list[ProcessRow]:
    """By PID, whichever is selected, with their costs in the selection's window."""
    facts = q.profile.facts
    spent = _spent_by(q, q.selection.lane_pid, Scope(window=q.selection.scope.window))
    threads = Counter(thread.pid for thread in facts.threads.values())
    return [
        ProcessRow(*spent[pid], **vars(each), threads=threads[pid])
        for pid, each in facts.processes.items()
    ]


def every_window(q: Question) -> list[WindowRow]:
    """Whichever is selected, with the costs of the selection's process."""
    spent = _spent_by(
        q,
        q.profile.facts.counts.lane_window,
        Scope(pid=q.selection.scope.pid),
        scattered=q.selection.scope.is_some_code,
    )
    windows = timeline.windows(q.profile, None)
    idle = np.zeros(len(windows))
    if windows and not q.selection.scope.is_some_code:
        _, starts, ends = np.array(windows).T
        code = np.array([spent[each.window][0].joules for each in windows])
        idle = q.profile.energy.spent(starts, ends, code, 0 * code).idle
    pairs = zip(windows, idle.tolist(), strict=True)
    return [WindowRow(*spent[each.window], *each, joules) for each, joules in pairs]


def _processes(q: Question) -> Answer[ProcessRow]:
    pid = q.selection.scope.pid
    return Answer(costliest(row for row in every_process(q) if pid in (None, row.pid)))


def _threads(q: Question) -> Answer[ThreadRow]:
    facts, scope = q.profile.facts, q.selection.scope
    spent = _spent_by(q, facts.counts.lane_tid, scope)
    chosen = (each for _, each in sorted(facts.threads.items()) if scope.pid in (None, each.pid))
    return Answer(costliest(ThreadRow(*spent[each.tid], **vars(each)) for each in chosen))


def _windows(q: Question) -> Answer[WindowRow]:
    window = q.selection.scope.window
    return Answer([row for row in every_window(q) if window in (None, row.window)])


def command(row: ProcessRow) -> str:
    """The command line without the program's folder, which would crowd out the rest.

    It follows the process's name where that has been changed, as a forked applet's is.
    """
    program, space, arguments = row.command.partition(" ")
    if program.startswith(("'", '"')):
        return row.command
    line = program.rpartition("/")[2] + space + arguments
    return line if row.name in line.partition(" ")[0] else f"{row.name}: {line}".rstrip(": ")


def state(row: ProcessRow) -> str:
    return row.signal or (f"exit {row.exit_code}" if row.exit_code else row.state)


PROCESSES = Kind(
    _processes,
    (
        Field("name", NAME, "process", None),
        PID,
        Field("parent_pid", ID, "parent", 9),
        Field("command", NAME, label=command),
        Field("state", TEXT, priority=7, label=state),
        Field("exit_code", ID, priority=None),
        Field("signal", TEXT, priority=None),
        Field("threads", COUNT, priority=8, pane_only=True),
        *costs(),
        ERROR_IF_ANY,
        *MISSES,
    ),
    last="command",
)
THREADS = Kind(_threads, (Field("name", NAME, "thread"), PID, TID, *costs(), ERROR_IF_ANY, *MISSES))
WINDOWS = Kind(
    _windows,
    (
        Field("name", NAME, "window", of=lambda row: f"window {row.window}"),
        Field("window", ID, priority=None),
        Field("start_seconds", SECONDS, "from"),
        Field("end_seconds", SECONDS, "to"),
        *costs(),
        ERROR,
        Field("idle_joules", JOULES, priority=None),
        Field("elapsed_joules", JOULES, "with idle"),
        *MISSES,
    ),
)
