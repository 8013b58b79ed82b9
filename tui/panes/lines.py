"""The costliest source lines."""

from posixpath import basename

from blockwatt.analysis.reports.functions import LineRow
from blockwatt.analysis.reports.kind import Answer
from blockwatt.tui.common.host import Host, Place
from blockwatt.tui.common.pane import ReportPane
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets.columns import SPARE, Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import MOST_ROWS


def _line(row: LineRow) -> str:
    return f"{basename(row.file)}:{row.line}" if row.file else "(no line)"


_STYLING = Styling({"file": SPARE}, labels={"name": _line}, bars=[Bar()])


class Lines(ReportPane[LineRow]):
    def __init__(self, host: Host) -> None:
        table = ReportBox[LineRow](
            "Lines", "line", lambda r: (r.function_id, r.file, r.line), _STYLING
        )
        super().__init__(host, table, MOST_ROWS)

    def take(self, answer: Answer[LineRow]) -> None:
        super().take(answer)
        cut = [f"the costliest {len(answer.rows):,}"] * (answer.available > len(answer.rows))
        self.table.detail = " · ".join([*cut, *answer.notes[:1]])

    def keys(self) -> list[Key]:
        return [Key("enter a", self._enter, "source"), *self.table_keys()]

    def _enter(self) -> None:
        if row := self.table.pick():
            self.host.visit("Source", Place(row.function_id, row.file, row.line))
