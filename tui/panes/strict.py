"""What strict mode caught, and the call stack of the row that the cursor is on."""

from typing import Any

from blockwatt.analysis.reports.kind import Answer
from blockwatt.analysis.reports.violations import STACK, StackFrame, Violation
from blockwatt.tui.common.host import Host, Place, Watch
from blockwatt.tui.common.paired import PairedPane
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.columns import Styling
from blockwatt.tui.widgets.table import MOST_ROWS, TableBox

_STYLING = Styling({"stack": None, "pid": 0}, styles={"policy": lambda _: palette.WARNING})


class Strict(PairedPane[Violation, StackFrame]):
    def __init__(self, host: Host) -> None:
        def identity(row: Violation) -> object:
            return row.pid, row.policy, row.syscall, row.target, row.stack

        self._violations = ReportBox("Violations", "violation", identity, _STYLING, sort="count")
        super().__init__(host, self._violations, TableBox("Call stack", STACK, lambda row: row))
        self.lower.detail = "innermost first"

    def details(self, row: Violation) -> tuple[StackFrame, ...]:
        return row.stack

    def place(self, row: Violation | StackFrame) -> Place | None:
        frame = row.culprit if isinstance(row, Violation) else row
        return Place(frame.function_id, pc=frame.pc) if frame else None

    def watches(self) -> list[Watch[Any]]:
        return [self._violations.rows_watch(self.host.scope, then=self._set)]

    def _set(self, found: Answer[Violation]) -> None:
        self.upper.empty = " ".join(found.notes) or "Strict mode caught nothing."
        self.upper.set_rows(found.rows[:MOST_ROWS])
