"""Time and energy against the device's frequency."""

from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.containers import Horizontal

from blockwatt.analysis.run.snapshots import SweepRow
from blockwatt.base.units import si
from blockwatt.tui.common import transfers
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Pane
from blockwatt.tui.widgets import palette, plot, text
from blockwatt.tui.widgets.curve import Curve
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import Column, Table

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session


def _hertz(value: float) -> str:
    return si(value, "Hz")


class Frequency(Pane):
    DEFAULT_CSS = "Frequency Curve { margin-right: 1; }"

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._time = Curve("Time", "against frequency", _hertz, text.seconds)
        self._energy = Curve("Energy", "against frequency", _hertz, text.joules)
        self._curves = Horizontal(self._time, self._energy)
        columns: list[Column[SweepRow]] = [
            Column("Frequency", lambda row: row.frequency_hz, 9, _hertz, field="frequency_hz"),
            Column("Cycles", lambda row: row.cycles, 9, text.count, field="cycles"),
            Column("Time", lambda row: row.seconds, 9, text.seconds, field="seconds"),
            Column("Energy", lambda row: row.joules, 9, text.joules, field="joules"),
            Column("", self._remark, 20, grow=1, style=lambda _: palette.GOOD),
        ]
        self._table = Table("Frequencies", columns, lambda row: row.frequency_hz)
        self._table.active = True

    def compose(self) -> ComposeResult:
        yield from (self._curves, self._table)

    @property
    def table(self) -> Table[SweepRow]:
        return self._table

    def _remark(self, row: SweepRow) -> str:
        least, *_, most = sorted(each.joules for each in (row, *self._table.given))
        frugal = row.joules == least < most * 0.999
        return " " + ", ".join(["in use"] * row.current + ["least energy"] * frugal)

    def lay_out(self) -> None:
        table = self._table
        self._curves.display = bool(table.given) and not self.zoomed
        rows = min(len(table.given) + 2, max(7, self.app.size.height // 3))
        table.styles.height = rows if self._curves.display else "1fr"
        if row := table.current:
            self._time.chosen = row.frequency_hz, row.seconds
            self._energy.chosen = row.frequency_hz, row.joules

    def watches(self) -> list[Watch[Any]]:
        scope = self.host.scope

        def fetch(session: "Session") -> tuple[SweepRow, ...]:
            plot.load()
            return tuple(row for row in session.sweep(scope) if row.cycles)

        return [Watch(fetch, self._set, "sweep")]

    def _set(self, rows: tuple[SweepRow, ...]) -> None:
        self._time.points = [(row.frequency_hz, row.seconds) for row in rows]
        self._energy.points = [(row.frequency_hz, row.joules) for row in rows]
        self._table.empty = self.why_no_counts()
        self._table.set_rows(rows)
        if not self._table.follows and (used := [row for row in rows if row.current]):
            self._table.follow(used[0].frequency_hz, centre=True)

    def keys(self) -> list[Key]:
        return [Key("enter", self._use, "use this frequency"), *self.table_keys()]

    def _use(self) -> None:
        if row := self._table.current:
            typed = f"{row.frequency_hz / 1e6:.10g} MHz"
            transfers.edit(self.host, lambda session: session.set_frequency(typed))
