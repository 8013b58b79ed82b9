"""The heap: live bytes over time, and allocations by site, by size or by managed method."""

from dataclasses import dataclass
from typing import Any

from textual.app import ComposeResult

from blockwatt.analysis.heap import managed
from blockwatt.analysis.heap.managed import AllocatorRow
from blockwatt.analysis.heap.usage import HeapProfile, summary
from blockwatt.analysis.reports.functions import graph_of
from blockwatt.analysis.reports.heap import SiteRow, SizeRow, histogram
from blockwatt.analysis.run.question import Question
from blockwatt.base import units
from blockwatt.tui.common.host import AtPeak, Host, Place, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets import palette, plot
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import MOST_ROWS, TableBox

_PROCESSES = 6
_SIZES = Styling(
    {"name": None, "up_to_bytes": 0},
    last=["count"],
    labels={"up_to_bytes": lambda row: row.name},
    bars=[Bar("count")],
)


@dataclass(frozen=True)
class _Shown:
    #: With the empty ones, which the report leaves out.
    sizes: list[SizeRow]
    stack: plot.Stack | None
    summary: str
    notes: tuple[str, ...]


def _fetch(q: Question, width: int) -> _Shown:
    heap, graph = q.part(HeapProfile), graph_of(q)
    end, lines = heap.live_bytes(q.profile, q.selection.scope.pid, width, _PROCESSES)
    layers = tuple(
        plot.Layer(name, palette.OTHERS_COLOUR if pid is None else palette.process_colour(pid), row)
        for pid, name, row in lines
    )
    return _Shown(
        histogram(heap.sites(graph)),
        plot.prepare(plot.Stack(layers, 0.0, end, show_y=lambda value: units.size(round(value)))),
        summary(heap.totals(graph)) if heap.recorded else "",
        tuple(heap.notes(graph)),
    )


class Heap(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._plot = plot.StackedPlot("Live bytes", "over time on the device")
        self._sites = ReportBox[SiteRow]("Sites", "heap", lambda r: (r.name, r.pc), sort="bytes")
        self._sizes = ReportBox[SizeRow](
            "Sizes", "heap-size", lambda r: r.up_to_bytes, _SIZES, sort=None
        )
        self._methods = ReportBox[AllocatorRow](
            "Managed heap", "allocator", lambda r: r.function_id
        )
        self._caption = Caption()
        self._shown: _Shown | None = None
        self._turn = 0
        self.table: TableBox[Any] = self._sites

    def compose(self) -> ComposeResult:
        yield from (self._plot, self._sites, self._sizes, self._methods, self._caption)

    @property
    def _tables(self) -> list[TableBox[Any]]:
        """Those that have rows, or else the first."""
        every: list[TableBox[Any]] = [self._methods, self._sites, self._sizes]
        return [table for table in every if table.given] or [self._sites]

    def lay_out(self) -> None:
        table = self.table = self._tables[self._turn % len(self._tables)]
        shown = self._shown
        show_only([self._sites, self._sizes, self._methods], [table])
        self._plot.display = bool(shown and shown.stack) and not self.zoomed
        said = [shown.summary, *shown.notes] if shown and table.given else []
        self._caption.set_text(" ".join(managed.NOTES if table is self._methods else said))

    def watches(self) -> list[Watch[Any]]:
        scope, width = self.host.scope, max(10, self.app.size.width - plot.MARGIN)
        return [
            self._sites.rows_watch(scope, MOST_ROWS),
            self._methods.rows_watch(scope),
            self.watching(lambda q: _fetch(q, width), self._set, ("live", width)),
        ]

    def _set(self, shown: _Shown) -> None:
        self._shown = shown
        self._plot.set_stack(shown.stack)
        self._sites.empty = "No allocation was traced." if shown.summary else shown.notes[0]
        self._sizes.set_rows(shown.sizes)

    def keys(self) -> list[Key]:
        tables = self._tables
        following = tables[(self._turn + 1) % len(tables)].title.lower()
        return [
            *[Key("enter a", self._enter, "source")] * (self.table is not self._sizes),
            *[Key("F", self._flame, "peak's flame")] * bool(self._sites.given),
            *[Key("m", self._next_table, following)] * (len(tables) > 1),
            *self.table_keys(),
        ]

    def _next_table(self) -> None:
        self._turn += 1

    def _flame(self) -> None:
        row = self._sites.pick() if self.table is self._sites else None
        self.host.visit("Flame graph", AtPeak(row.function_id if row and row.peak_bytes else None))

    def _enter(self) -> None:
        if row := self.table.pick():
            self.host.visit("Source", Place(row.function_id, pc=row.pc))
