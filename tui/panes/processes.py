"""The first pane: who ran, when, and in which code. One process alone shows its threads."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rich.style import Style
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from blockwatt.analysis.session.overview import Overview
from blockwatt.tui.common import charts, misses, story
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.common.power import PowerPlot
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.columns import Bar, Styling, by_process
from blockwatt.tui.widgets.keys import Key

if TYPE_CHECKING:
    # It loads NumPy, which the first frame does not wait for.
    from blockwatt.analysis.reports.processes import ProcessRow


def _state_style(row: "ProcessRow") -> Style:
    if story.crashed(row):
        return palette.BAD
    return palette.GOOD if row.state == "running" else palette.PLAIN


_BARS = [Bar("share", by_process)]
_PROCESSES = Styling({"state": 0}, styles={"state": _state_style}, bars=_BARS)
_THREADS = Styling({"pid": None}, styles={"tid": by_process}, bars=_BARS)


class Processes(Pane):
    DEFAULT_CSS = """
    Processes PowerPlot { width: 5fr; }
    Processes .beside { width: 3fr; margin-left: 1; }
    """

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._processes = ReportBox[Any]("Processes", "process", lambda r: r.pid, _PROCESSES)
        self._threads = ReportBox[Any]("Threads", "thread", lambda row: row.tid, _THREADS)
        self._misses = misses.Switch(host, [self._processes, self._threads])
        self._power = PowerPlot()
        self._blocks = charts.costliest_blocks()
        self._mix = charts.instruction_mix()
        self._below = Horizontal(self._power, Vertical(self._blocks, self._mix, classes="beside"))
        self.table: ReportBox[Any] = self._processes

    def compose(self) -> ComposeResult:
        yield from (self._processes, self._threads, self._below)

    def lay_out(self) -> None:
        self.table = self._processes if self.host.scope.pid is None else self._threads
        show_only([self._processes, self._threads], [self.table])
        self._below.display = not self.zoomed
        self._mix.display = self.roomy
        # As tall as its rows, while the plots keep the greater part.
        most = max(4, (self.app.size.height - 6) * 4 // 9 + 1)
        rows = max(4, min(len(self.table.given) + 2, most))
        self.table.styles.height = "1fr" if self.zoomed else rows

    def watches(self) -> list[Watch[Any]]:
        scope, limit = self.host.scope, max(10, self._blocks.size.height)
        watches: list[Watch[Any]] = [self.table.rows_watch(scope, quick=True)]
        if not self.zoomed:
            watches += [self._power.timeline_watch(scope), self._blocks.rows_watch(scope, limit)]
            watches += [charts.executed(self._mix, scope)] * self.roomy
        return watches

    def show(self, overview: Overview) -> None:
        why = self.why_no_counts()
        self._power.empty = self._mix.empty = self._threads.empty = why
        self._blocks.empty = "None were counted."
        self._processes.empty = "The guest has not started."
        self._processes.detail = self._misses.detail
        if process := story.process(overview, self.host.scope.pid):
            texts = {field.name: field.text(process) for field in self._processes.fields}
            self._threads.detail = self._misses.detail or (
                f"of PID {process.pid} ({texts['state']}): {texts['command']}"
            )

    def keys(self) -> list[Key]:
        into = [Key("enter", self._enter, "this process")] if self.host.scope.pid is None else []
        return [*into, *self._misses.keys(), *self.table_keys()]

    def _enter(self) -> None:
        if process := self._processes.pick():
            self.host.narrow(replace(self.host.scope, pid=process.pid))
