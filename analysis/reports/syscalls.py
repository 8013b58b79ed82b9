"""System calls by process."""

from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.snapshots import SyscallRow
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
