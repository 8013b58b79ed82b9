"""The first pane: who ran, when, and in which code. One process alone shows its threads."""

from dataclasses import replace
from typing import Any

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from blockwatt.analysis.run.snapshots import Overview, ProcessRow, ThreadRow
from blockwatt.tui.common import charts, columns, misses, story
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.common.power import PowerPlot
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import Column, Table

_PROCESSES: list[Column[ProcessRow]] = [
    columns.pid(),
    Column("Parent", lambda row: row.parent_pid, 6, str, needs=120, field="parent_pid"),
    Column("Command", story.command, 12, grow=3, field="command"),
    Column(
        "State",
        story.process_state,
        9,
        style=lambda row: (
            palette.BAD
            if story.crashed(row)
            else palette.GOOD
            if row.state == "running"
            else palette.PLAIN
        ),
        field="state",
    ),
    Column("Threads", lambda row: row.threads, 7, str, needs=110, field="threads"),
    columns.instructions(),
    columns.cycles(),
    columns.time(),
    columns.energy(),
    columns.share(),
    columns.share_bar(columns.by_process, needs=100, grow=2),
]
_THREADS: list[Column[ThreadRow]] = [
    Column("TID", lambda row: row.tid, 5, str, style=columns.by_process, field="tid"),
    Column("Name", lambda row: row.name, 16, grow=1, field="name"),
    columns.instructions(),
    columns.cycles(),
    columns.time(),
    columns.energy(),
    columns.share(),
    columns.share_bar(columns.by_process, needs=80, grow=2),
]


def _with_misses(shown: list[Column[Any]]) -> list[Column[Any]]:
    names = [column for column in shown if column.title in ("PID", "TID", "Command", "Name")]
    return [*names, columns.instructions(), *misses.COLUMNS, columns.cycles(90), columns.energy()]


class Processes(Pane):
    DEFAULT_CSS = """
    Processes PowerPlot { width: 5fr; }
    Processes .beside { width: 3fr; margin-left: 1; }
    """

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._processes = Table("Processes", _PROCESSES, lambda row: row.pid, sort="Energy")
        self._threads = Table("Threads", _THREADS, lambda row: row.tid, sort="Energy")
        self._processes.active = self._threads.active = True
        tables: list[Table[Any]] = [self._processes, self._threads]
        self._misses = misses.Switch(host, [(t, _with_misses(list(t.columns))) for t in tables])
        self._power = PowerPlot()
        self._blocks = charts.costliest_blocks()
        self._mix = charts.instruction_mix()
        self._below = Horizontal(self._power, Vertical(self._blocks, self._mix, classes="beside"))

    def compose(self) -> ComposeResult:
        yield from (self._processes, self._threads, self._below)

    @property
    def table(self) -> Table[Any]:
        return self._processes if self.host.scope.pid is None else self._threads

    def lay_out(self) -> None:
        show_only([self._processes, self._threads], [self.table])
        self._below.display = not self.zoomed
        self._mix.display = self.roomy
        # As tall as its rows, while the plots keep the greater part.
        most = max(4, (self.app.size.height - 6) * 4 // 9 + 1)
        rows = max(4, min(len(self.table.given) + 2, most))
        self.table.styles.height = "1fr" if self.zoomed else rows

    def watches(self) -> list[Watch[Any]]:
        scope, limit = self.host.scope, max(10, self._blocks.size.height)
        watches: list[Watch[Any]] = []
        if scope.pid is not None:
            watches.append(
                Watch(lambda session: session.threads(scope), self._threads.set_rows, "threads")
            )
        if self.zoomed:
            return watches
        watches.append(self._power.timeline_watch(scope))
        watches.append(
            Watch(
                lambda s: s.blocks(scope, limit=limit).rows, self._blocks.set_rows, ("top", limit)
            )
        )
        if self.roomy:
            watches.append(
                Watch(lambda s: story.mix(s.categories(scope)), self._mix.set_rows, "mix")
            )
        return watches

    def show(self, overview: Overview) -> None:
        why = self.why_no_counts()
        self._power.empty = self._mix.empty = self._threads.empty = why
        self._blocks.empty = "None were counted."
        self._processes.empty = "The guest has not started."
        self._processes.detail = self._misses.detail
        self._processes.set_rows(overview.processes)
        if process := story.process(overview, self.host.scope.pid):
            self._threads.detail = self._misses.detail or (
                f"of PID {process.pid} ({story.process_state(process)}): {story.command(process)}"
            )

    def keys(self) -> list[Key]:
        into = [Key("enter", self._enter, "this process")] if self.host.scope.pid is None else []
        return [*into, *self._misses.keys(), *self.table_keys()]

    def _enter(self) -> None:
        if process := self._processes.current:
            self._processes.follow(process.pid)
            self.host.narrow(replace(self.host.scope, pid=process.pid))
