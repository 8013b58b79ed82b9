"""System calls by process."""

from dataclasses import replace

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
    Unit,
)
from blockwatt.engine.live.source import Source
from blockwatt.engine.store.read.tasks import syscalls


def read_syscalls(source: Source, facts: Facts, pid: int | None) -> tuple[SyscallRow, ...]:
    """The most called first."""
    return tuple(
        SyscallRow(row.pid, facts.processes[row.pid].name, *row[1:])
        for row in source.read(syscalls(pid))
        # A live run may have started a process since the facts were fetched.
        if row.pid in facts.processes
    )


def _syscalls(q: Question) -> Answer[SyscallRow]:
    note = (
        "System calls are counted over the whole run, traced or not. They cost nothing here, "
        "since the kernel's instructions are not counted."
    )
    return Answer(read_syscalls(q.source, q.profile.facts, q.selection.scope.pid), [note])


def _sparse(unit: Unit) -> Unit:
    """Most are 0, and a pane shows those as a dash."""
    return replace(unit, brief=lambda value: (unit.brief or unit.show)(value) if value else "-")


SYSCALLS = Kind(
    _syscalls,
    (
        Field("process", NAME, pane_only=True),
        Field("name", NAME, "system call"),
        PID,
        Field("calls", TALLY),
        Field("errors", _sparse(TALLY)),
        Field("bytes_read", _sparse(BYTES), "read"),
        Field("bytes_written", _sparse(BYTES), "written"),
        *NO_COSTS,
    ),
    summed=False,
)
