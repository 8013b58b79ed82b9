"""Time and energy against the device's frequency."""

from typing import Any

from textual.app import ComposeResult
from textual.containers import Horizontal

from blockwatt.analysis.reports.breakdown import FREQUENCIES, Clock
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.table.model import TEXT, Field
from blockwatt.base import units
from blockwatt.base.units import si
from blockwatt.tui.common import transfers
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Pane
from blockwatt.tui.widgets import palette, plot
from blockwatt.tui.widgets.columns import Styling
from blockwatt.tui.widgets.curve import Curve
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import TableBox


def _hertz(value: float) -> str:
    return si(value, "Hz")


class Frequency(Pane):
    DEFAULT_CSS = "Frequency Curve { margin-right: 1; }"

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._time = Curve("Time", "against frequency", _hertz, units.duration)
        self._energy = Curve("Energy", "against frequency", _hertz, units.joules)
        self._curves = Horizontal(self._time, self._energy)
        styling = Styling(
            {"name": None, "frequency_hz": 0},
            last=["remark"],
            styles={"remark": lambda _: palette.GOOD},
            labels={
                "frequency_hz": lambda row: _hertz(row.frequency_hz),
                "remark": lambda row: f" {self._remark(row)}",
            },
        )
        fields = (*FREQUENCIES.fields, Field("remark", TEXT, " ", of=self._remark))
        self.table: TableBox[Clock] = TableBox(
            "Frequencies", fields, lambda row: row.frequency_hz, styling
        )

    def compose(self) -> ComposeResult:
        yield from (self._curves, self.table)

    def _remark(self, row: Clock) -> str:
        least, *_, most = sorted(each.elapsed.elapsed_joules for each in (row, *self.table.given))
        frugal = row.elapsed.elapsed_joules == least < most * 0.999
        return ", ".join(["in use"] * row.current + ["least energy"] * frugal)

    def lay_out(self) -> None:
        table = self.table
        self._curves.display = bool(table.given) and not self.zoomed
        rows = min(len(table.given) + 2, max(7, self.app.size.height // 3))
        table.styles.height = rows if self._curves.display else "1fr"
        if row := table.current:
            self._time.chosen = row.frequency_hz, row.elapsed.elapsed_seconds
            self._energy.chosen = row.frequency_hz, row.elapsed.elapsed_joules

    def watches(self) -> list[Watch[Any]]:
        def fetch(q: Question) -> list[Clock]:
            plot.load()
            return [row for row in FREQUENCIES.answer(q).rows if row.cost.cycles]

        return [self.watching(fetch, self._set, "sweep")]

    def _set(self, rows: list[Clock]) -> None:
        self._time.points = [(row.frequency_hz, row.elapsed.elapsed_seconds) for row in rows]
        self._energy.points = [(row.frequency_hz, row.elapsed.elapsed_joules) for row in rows]
        if rows:
            self._energy.detail = f"of the {rows[0].elapsed.energy_covers} against frequency"
        self.table.empty = self.why_no_counts()
        self.table.set_rows(rows)
        if not self.table.follows and (used := [row for row in rows if row.current]):
            self.table.follow(used[0].frequency_hz, centre=True)

    def keys(self) -> list[Key]:
        return [Key("enter", self._use, "use this frequency"), *self.table_keys()]

    def _use(self) -> None:
        if row := self.table.current:
            typed = f"{row.frequency_hz / 1e6:.10g} MHz"
            transfers.edit(self.host, lambda session: session.set_frequency(typed))
