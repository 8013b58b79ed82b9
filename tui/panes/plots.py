"""The four plots: all at once where there is room, otherwise one at a time."""

from dataclasses import replace
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.containers import Grid

from blockwatt.analysis.session.overview import Overview
from blockwatt.tui.common import charts
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.common.power import PowerPlot
from blockwatt.tui.widgets.canvas import Canvas
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import TableBox

_BLOCKS = 100


class _Plots(Pane):
    DEFAULT_CSS = "_Plots Grid { grid-gutter: 0 1; }"
    CHOSEN: ClassVar[int]

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._power = PowerPlot()
        self._processes = charts.per_process()
        self._blocks = charts.costliest_blocks()
        self._mix = charts.instruction_mix()
        self._plots: list[PowerPlot | TableBox[Any]] = [
            self._power,
            self._processes,
            self._blocks,
            self._mix,
        ]
        self._grid = Grid(*self._plots)
        self._chosen = self._plots[self.CHOSEN]
        self._power.active = self._chosen is self._power
        self.table = self._chosen if isinstance(self._chosen, TableBox) else None

    def compose(self) -> ComposeResult:
        yield self._grid

    def lay_out(self) -> None:
        together = self.roomy and not self.zoomed
        show_only(self._plots, self._plots if together else [self._chosen])
        self._grid.styles.grid_size_columns = self._grid.styles.grid_size_rows = 1 + together

    def watches(self) -> list[Watch[Any]]:
        scope = self.host.scope
        watches: list[tuple[Canvas, Watch[Any]]] = [
            (self._power, self._power.timeline_watch(scope)),
            (self._processes, charts.executed(self._processes, replace(scope, pid=None))),
            (self._blocks, self._blocks.rows_watch(scope, _BLOCKS)),
            (self._mix, charts.executed(self._mix, scope)),
        ]
        return [watch for plot, watch in watches if plot.display]

    def show(self, overview: Overview) -> None:
        for plot in self._plots:
            plot.empty = self.why_no_counts()

    def keys(self) -> list[Key]:
        if self.table:
            return self.table_keys()
        return [Key("e", lambda: self.offer_exports("Power", lambda _: "timeline"), "export")]


class Power(_Plots):
    CHOSEN = 0


class PerProcess(_Plots):
    CHOSEN = 1


class TopBlocks(_Plots):
    CHOSEN = 2


class Mix(_Plots):
    CHOSEN = 3
