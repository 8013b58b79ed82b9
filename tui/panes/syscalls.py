"""System calls per process."""

from blockwatt.analysis.reports.syscalls import SyscallRow
from blockwatt.tui.common.host import Host
from blockwatt.tui.common.pane import ReportPane
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.columns import Bar, Styling, by_process

_STYLING = Styling(
    last=["calls"],
    styles={"errors": lambda row: palette.WARNING if row.errors else palette.PLAIN},
    bars=[Bar("calls", by_process, 8)],
)


class Syscalls(ReportPane[SyscallRow]):
    def __init__(self, host: Host) -> None:
        super().__init__(
            host,
            ReportBox("Syscalls", "syscall", lambda r: (r.pid, r.name), _STYLING, sort="calls"),
        )
        self.table.detail = "all calls, and the estimated cost of the traced ones"

    def why_no_counts(self) -> str:
        return "No system call was made."
