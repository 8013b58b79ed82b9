"""What strict mode caught, and the call stack of the row that the cursor is on."""

from typing import TYPE_CHECKING, Any

from blockwatt.analysis.reports import violations
from blockwatt.analysis.reports.violations import StackFrame, Violation
from blockwatt.tui.common import columns
from blockwatt.tui.common.host import Host, Place, Watch
from blockwatt.tui.common.paired import PairedPane
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.table import MOST_ROWS, Column, Table

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session

_VIOLATIONS: list[Column[Violation]] = [
    columns.pid(),
    Column("Policy", lambda row: row.policy, 10, style=lambda _: palette.WARNING, field="policy"),
    Column("Call", lambda row: row.syscall, 10, field="syscall"),
    Column("Target", lambda row: row.target, 14, grow=2, field="target"),
    Column("Function", lambda row: row.culprit and row.culprit.name, 14, grow=2, field="name"),
    Column("Count", lambda row: row.count, 7, text.count, field="count"),
]
_STACK: list[Column[StackFrame]] = [
    Column("Function", lambda row: row.name, 16, grow=3, field="name"),
    columns.image(),
]


class Strict(PairedPane[Violation, StackFrame]):
    def __init__(self, host: Host) -> None:
        def identity(row: Violation) -> object:
            return row.pid, row.policy, row.syscall, row.target, row.stack

        super().__init__(
            host,
            Table("Violations", _VIOLATIONS, identity, sort="Count"),
            Table("Call stack", _STACK, lambda row: row),
        )
        self.lower.detail = "innermost first"

    def details(self, row: Violation) -> tuple[StackFrame, ...]:
        return row.stack

    def place(self, row: Violation | StackFrame) -> Place | None:
        frame = row.culprit if isinstance(row, Violation) else row
        return Place(frame.function_id, pc=frame.pc) if frame else None

    def watches(self) -> list[Watch[Any]]:
        scope = self.host.scope

        def fetch(session: "Session") -> tuple[tuple[Violation, ...], bool]:
            if not violations.was_strict(session.source):
                return (), False
            return violations.violations(session.source, session.graph(scope))[:MOST_ROWS], True

        return [Watch(fetch, self._set, "strict")]

    def _set(self, found: tuple[tuple[Violation, ...], bool]) -> None:
        self.upper.empty = "Strict mode caught nothing." if found[1] else violations.NOT_RECORDED
        self.upper.set_rows(found[0])
