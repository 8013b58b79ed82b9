"""Reports by process, thread and traced window."""

from dataclasses import replace

from blockwatt.analysis.reports.kind import MISSES, PID, TID, Answer, Kind, costliest, costs, shares
from blockwatt.analysis.run import tasks, timeline
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import ProcessRow, ThreadRow, WindowRow
from blockwatt.analysis.table.model import COUNT, ID, NAME, SECONDS, TEXT, Field


def _processes(q: Question) -> Answer[ProcessRow]:
    share, every = shares(q), tasks.processes(q.profile, q.selection)
    chosen = (row for row in every if q.selection.scope.pid in (None, row.pid))
    return Answer(costliest(replace(row, share=share(row.cost)) for row in chosen))


def _threads(q: Question) -> Answer[ThreadRow]:
    return Answer(costliest(tasks.threads(q.profile, q.selection)))


def _windows(q: Question) -> Answer[WindowRow]:
    share, every = shares(q), timeline.windows(q.profile, q.selection)
    chosen = (row for row in every if q.selection.scope.window in (None, row.window))
    return Answer([replace(row, share=share(row.cost)) for row in chosen])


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
        *MISSES,
    ),
    last="command",
)
THREADS = Kind(_threads, (Field("name", NAME, "thread"), PID, TID, *costs(), *MISSES))
WINDOWS = Kind(
    _windows,
    (
        Field("name", NAME, "window", of=lambda row: f"window {row.window}"),
        Field("window", ID, priority=None),
        Field("start_seconds", SECONDS, "from"),
        Field("end_seconds", SECONDS, "to"),
        *costs(),
        *MISSES,
    ),
)
