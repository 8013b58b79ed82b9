"""System calls by process."""

from dataclasses import dataclass, replace

import numpy as np

from blockwatt.analysis.reports.kind import PID, Answer, Kind, costliest, costs, shares
from blockwatt.analysis.run.profile import FREE
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.analysis.table.model import BYTES, NAME, TALLY, Field, Unit
from blockwatt.engine.store.read.tasks import Syscall, syscalls


@dataclass(frozen=True)
class SyscallRow(Syscall):
    """The counts are from the start, traced or not."""

    process: str
    #: Of all that the kernel did in those calls that the selection holds.
    cost: Cost
    share: float


def _syscalls(q: Question) -> Answer[SyscallRow]:
    """The costliest first, and then the most called."""
    processes, spent, share = q.profile.facts.processes, _costs(q), shares(q)
    rows = [
        SyscallRow(**vars(row), process=processes[row.pid].name, cost=cost, share=share(cost))
        for row in q.source.read(syscalls(q.selection.scope.pid))
        # A live run may have started a process since the facts were fetched.
        if row.pid in processes
        for cost in [spent.get((row.pid, row.name), FREE)]
    ]
    note = (
        "System calls are counted over the whole run. Their cost is the kernel's in those that "
        "were traced; for its work outside them, such as page faults, see --by function."
    )
    return Answer(costliest(rows), [note])


def _costs(q: Question) -> dict[tuple[int, str | None], Cost]:
    """By PID and system call."""
    code, (pids, blocks, _) = q.profile.facts.code, q.selection.process_blocks
    chosen = np.flatnonzero(code.is_stand_in[blocks])
    rows, places = q.selection.process_block_rows(chosen)
    calls = (code.kernel[block][0] for block in blocks[chosen].tolist())
    numbers: dict[tuple[int, str | None], int] = {}
    keys = zip(pids[chosen].tolist(), calls, strict=True)
    groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
    totals = q.profile.rows.at(rows).by(groups[places], len(numbers))
    return dict(zip(numbers, totals.each(), strict=True))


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
        *costs(instructions=None, cycles=2, seconds=1),
    ),
    summed=False,
)
