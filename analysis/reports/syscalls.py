"""System calls by process."""

from dataclasses import dataclass, replace

from blockwatt.analysis.reports.kind import NO_COSTS, PID, Answer, Kind
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.table.model import BYTES, NAME, TALLY, Field, Unit
from blockwatt.engine.store.read.tasks import Syscall, syscalls


@dataclass(frozen=True)
class SyscallRow(Syscall):
    """Counted from the start, traced or not."""

    process: str


def _syscalls(q: Question) -> Answer[SyscallRow]:
    """The most called first."""
    processes = q.profile.facts.processes
    rows = [
        SyscallRow(**vars(row), process=processes[row.pid].name)
        for row in q.source.read(syscalls(q.selection.scope.pid))
        # A live run may have started a process since the facts were fetched.
        if row.pid in processes
    ]
    note = (
        "System calls are counted over the whole run, traced or not. They cost nothing here, "
        "since the kernel's instructions are not counted."
    )
    return Answer(rows, [note])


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
