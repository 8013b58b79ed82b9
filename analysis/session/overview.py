"""What every pane shows around itself. It loads no NumPy, so the first frame may use it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from blockwatt.analysis.run.snapshots import Cost, Elapsed, Errors, Misses, Status

if TYPE_CHECKING:
    from blockwatt.analysis.reports.processes import ProcessRow, WindowRow


@dataclass(frozen=True)
class Overview:
    status: Status
    #: Of the scope.
    totals: Cost
    elapsed: Elapsed
    #: Every process by PID, whatever the scope's `pid`; costs are of the scope's window.
    processes: "list[ProcessRow]"
    #: Every window, whatever the scope's `window`; costs are of the scope's process.
    windows: "list[WindowRow]"
    notes: tuple[str, ...]
    #: Of the scope.
    misses: Misses | None
    errors: Errors | None
