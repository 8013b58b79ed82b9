"""System calls by process."""

from blockwatt.analysis.reports.kind import (
    NO_COSTS,
    PID,
    Answer,
    Kind,
)
from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import SyscallRow
from blockwatt.analysis.table.model import (
    BYTES,
    NAME,
    TALLY,
    Field,
)
from blockwatt.base.arrays import rows_of
from blockwatt.engine.live.source import Source

_QUERY = (
    "SELECT pid, name, calls, errors, bytes_read, bytes_written FROM _raw.syscalls {} "
    "ORDER BY calls DESC, pid, name"
)


def read_syscalls(source: Source, facts: Facts, pid: int | None) -> tuple[SyscallRow, ...]:
    """The most called first."""
    columns = source.columns(_QUERY.format("" if pid is None else f"WHERE pid = {pid:d}"))
    return tuple(
        SyscallRow(caller, facts.processes[caller].name, *rest)
        for caller, *rest in rows_of(columns)
        # A live run may have started a process since the facts were fetched.
        if caller in facts.processes
    )


def _syscalls(q: Question) -> Answer[SyscallRow]:
    note = (
        "System calls are counted over the whole run, traced or not. They cost nothing here, "
        "since the kernel's instructions are not counted."
    )
    return Answer(read_syscalls(q.source, q.profile.facts, q.selection.scope.pid), [note])


SYSCALLS = Kind(
    _syscalls,
    (
        Field("name", NAME, "system call"),
        PID,
        Field("process", NAME, pane_only=True),
        Field("calls", TALLY),
        Field("errors", TALLY),
        Field("bytes_read", BYTES, "read"),
        Field("bytes_written", BYTES, "written"),
        *NO_COSTS,
    ),
    summed=False,
)
