"""System calls per process."""

from blockwatt.analysis.run.snapshots import SyscallRow
from blockwatt.tui.common import columns
from blockwatt.tui.common.host import Host
from blockwatt.tui.common.pane import TablePane
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.table import Column, Table


def _bytes(amount: int) -> str:
    return text.size(amount) if amount else "-"


_COLUMNS: list[Column[SyscallRow]] = [
    columns.pid(),
    Column("Process", lambda row: row.process, 12, grow=1, field="process"),
    Column("System call", lambda row: row.name, 22, grow=1, field="name"),
    Column(
        "Errors",
        lambda row: row.errors,
        7,
        lambda errors: text.count(errors) if errors else "-",
        style=lambda row: palette.WARNING if row.errors else palette.PLAIN,
        field="errors",
    ),
    Column("Read", lambda row: row.bytes_read, 8, _bytes, field="bytes_read"),
    Column("Written", lambda row: row.bytes_written, 8, _bytes, field="bytes_written"),
    Column("Calls", lambda row: row.calls, 7, text.count, field="calls"),
    Column("", lambda row: row.calls, 4, grow=6, needs=100, style=columns.by_process, bar=True),
]


class Syscalls(TablePane[SyscallRow]):
    def __init__(self, host: Host) -> None:
        table = Table("Syscalls", _COLUMNS, lambda row: (row.pid, row.name), sort="Calls")
        table.detail = "since the start, traced or not"
        super().__init__(
            host, table, lambda session, scope: session.syscalls(scope), "No system call was made."
        )
