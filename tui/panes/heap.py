"""The heap: live bytes over time, and allocations by site, by size or by managed method."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult

from blockwatt.analysis.heap import managed
from blockwatt.analysis.heap.managed import AllocatorRow
from blockwatt.analysis.heap.usage import HeapProfile, SiteRow, SizeRow, histogram, summary
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.tui.common import columns
from blockwatt.tui.common.host import Host, Place, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.widgets import palette, plot, text
from blockwatt.tui.widgets.canvas import paragraph
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import MOST_ROWS, Column, Table

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session

_PROCESSES = 6
_COUNT: Column[Any] = Column("Count", lambda row: row.count, 7, text.count, field="count")
_BYTES: Column[Any] = Column("Bytes", lambda row: row.bytes, 7, text.size, field="bytes")
_SITES: list[Column[SiteRow]] = [
    Column("Site", lambda row: row.name, 16, grow=3, field="name"),
    Column("Through", lambda row: row.allocator, 10, grow=1, needs=100, field="allocator"),
    columns.image(needs=130),
    _COUNT,
    _BYTES,
    Column("Largest", lambda row: row.largest_bytes, 8, text.size, field="largest_bytes"),
    Column("Left", lambda row: row.left_count, 6, text.count, field="left_count"),
    Column("Left B", lambda row: row.left_bytes, 7, text.size, field="left_bytes"),
    columns.cycles(),
    columns.energy(needs=110),
]
_SIZES: list[Column[SizeRow]] = [
    Column("Size", lambda r: r.up_to_bytes, 14, str, label=lambda r: r.name, field="up_to_bytes"),
    _BYTES,
    _COUNT,
    Column("", lambda row: row.count, 8, grow=1, style=columns.accent, bar=True),
]
_METHODS: list[Column[AllocatorRow]] = [
    Column("Caller", lambda row: row.name, 16, grow=3, field="name"),
    Column("Calls", lambda row: row.calls, 7, text.count, field="calls"),
    Column("Allocator", lambda row: row.allocator.joules, 9, text.joules, field="allocator_joules"),
    Column("Collector", lambda row: row.collector.joules, 9, text.joules, field="collector_joules"),
    columns.cycles(needs=100),
    columns.energy(),
    columns.share(),
]


@dataclass(frozen=True)
class _Shown:
    sites: tuple[SiteRow, ...]
    sizes: tuple[SizeRow, ...]
    methods: tuple[AllocatorRow, ...]
    stack: plot.Stack | None
    summary: str
    notes: tuple[str, ...]


def _fetch(session: "Session", scope: Scope, width: int) -> _Shown:
    heap, graph = session.part(HeapProfile), session.graph(scope)
    end, lines = heap.live_bytes(graph.profile, scope.pid, width, _PROCESSES)
    layers = tuple(
        plot.Layer(name, palette.OTHERS_COLOUR if pid is None else palette.process_colour(pid), row)
        for pid, name, row in lines
    )
    return _Shown(
        heap.rows(graph, MOST_ROWS),
        histogram(heap.sites(graph)),
        tuple(managed.allocator_costs(session.part, graph)),
        plot.prepare(plot.Stack(layers, 0.0, end, show_y=lambda value: text.size(round(value)))),
        summary(heap.totals(graph)) if heap.recorded else "",
        tuple(heap.notes(graph)),
    )


class Heap(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._plot = plot.StackedPlot("Live bytes", "over time on the device")
        self._sites = Table("Sites", _SITES, lambda row: (row.name, row.pc), sort="Bytes")
        self._sizes = Table("Sizes", _SIZES, lambda row: row.up_to_bytes)
        self._methods = Table("Managed heap", _METHODS, lambda row: row.function_id, sort="Energy")
        self._caption = Caption()
        self._shown: _Shown | None = None
        self._turn = 0

    def compose(self) -> ComposeResult:
        yield from (self._plot, self._sites, self._sizes, self._methods, self._caption)

    @property
    def _tables(self) -> list[Table[Any]]:
        """Those that have rows, or else the first."""
        every: list[Table[Any]] = [self._methods, self._sites, self._sizes]
        return [table for table in every if table.given] or [self._sites]

    @property
    def table(self) -> Table[Any]:
        return self._tables[self._turn % len(self._tables)]

    def lay_out(self) -> None:
        table, shown = self.table, self._shown
        show_only([self._sites, self._sizes, self._methods], [table])
        table.active = True
        self._plot.display = bool(shown and shown.stack) and not self.zoomed
        said = [shown.summary, *shown.notes] if shown and table.given else []
        words = " ".join(managed.NOTES if table is self._methods else said)
        self._caption.set_lines(paragraph(words, self.app.size.width) if words else [])

    def watches(self) -> list[Watch[Any]]:
        scope, width = self.host.scope, max(10, self.app.size.width - plot.MARGIN)
        return [Watch(lambda session: _fetch(session, scope, width), self._set, ("heap", width))]

    def _set(self, shown: _Shown) -> None:
        self._shown = shown
        self._plot.set_stack(shown.stack)
        self._sites.empty = "No allocation was traced." if shown.summary else shown.notes[0]
        self._sites.set_rows(shown.sites)
        self._sizes.set_rows(shown.sizes)
        self._methods.set_rows(shown.methods)

    def keys(self) -> list[Key]:
        tables = self._tables
        following = tables[(self._turn + 1) % len(tables)].title.lower()
        return [
            *[Key("enter a", self._enter, "source")] * (self.table is not self._sizes),
            *[Key("m", self._next_table, following)] * (len(tables) > 1),
            *self.table_keys(),
        ]

    def _next_table(self) -> None:
        self._turn += 1

    def _enter(self) -> None:
        if row := self.table.current:
            self.table.move(0)
            self.host.visit("Source", Place(row.function_id, pc=row.pc))
