"""The locks that threads waited on, and where."""

from blockwatt.analysis.reports.kind import Answer
from blockwatt.analysis.reports.locks import LockRow
from blockwatt.tui.common.host import Host, Place
from blockwatt.tui.common.pane import ReportPane
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import MOST_ROWS

_STYLING = Styling(last=["waited_seconds"], bars=[Bar("waited_seconds")])


class Locks(ReportPane[LockRow]):
    def __init__(self, host: Host) -> None:
        table = ReportBox[LockRow](
            "Locks", "lock", lambda r: (r.pid, r.address, r.place), _STYLING, sort="waited_seconds"
        )
        super().__init__(host, table, MOST_ROWS)
        table.detail = "over the whole run; time is summed over threads"

    def take(self, answer: Answer[LockRow]) -> None:
        self.table.empty = " ".join(answer.notes)
        self.table.set_rows(answer.rows[:MOST_ROWS])

    def keys(self) -> list[Key]:
        return [Key("enter a", self._enter, "source"), *self.table_keys()]

    def _enter(self) -> None:
        if (row := self.table.pick()) and row.place.function_id is not None:
            self.host.visit("Source", Place(row.place.function_id, pc=row.place.pc))
