"""Spans and pauses: their totals, where they lie in time, how long they are, and each instance."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult

from blockwatt.analysis.layers.split import Layers
from blockwatt.analysis.reports import span_view
from blockwatt.analysis.reports.spans import Instance
from blockwatt.analysis.run.pauses import Bin, Summary
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets import plot, text
from blockwatt.tui.widgets.canvas import Canvas, paragraph
from blockwatt.tui.widgets.columns import SPARE, Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import TableBox

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session

_COLOUR = 6
#: A lower screen shows the timeline or the histogram, not both.
_TALL = 32


_TOTALS = Styling({"time_share": 0, "share": 1})
_LENGTHS = Styling({"name": None}, last=["count"], bars=[Bar("count")])
_INSTANCES = Styling({"share": SPARE}, bars=[Bar("length_seconds", grow=6, beside=True)])


class Spans(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._totals = ReportBox[Summary]("Spans", "span", lambda row: row.name, _TOTALS)
        self._totals.keeps_cursor = True
        self._remark, self._remark_text = Caption(), ""
        self._timeline = plot.StackedPlot("Timeline", "share of device time")
        self._lengths = ReportBox[Bin](
            "Lengths", "length", lambda row: row.from_seconds, _LENGTHS, sort=None
        )
        self._instances = ReportBox[Instance](
            "Instances", "instance", lambda row: row.span_id, _INSTANCES, sort=None
        )
        self._inside = self._histogram = False

    def compose(self) -> ComposeResult:
        yield from (self._totals, self._remark, self._timeline, self._lengths, self._instances)

    @property
    def table(self) -> TableBox[Any]:
        return self._instances if self._inside else self._totals

    def lay_out(self) -> None:
        totals, height = self._totals, self.app.size.height
        below: list[Canvas] = [self._timeline, self._lengths]
        if self._inside or height < _TALL:
            below = [self._instances if self._inside else below[self._histogram]]
        alone = self.zoomed or not totals.given
        every = [totals, self._timeline, self._lengths, self._instances]
        show_only(every, [self.table] if alone else [totals, *below])
        totals.styles.height = "1fr" if alone else min(len(totals.given), height // 8) + 2
        bins = min(len(self._lengths.given), height // 3)
        self._lengths.styles.height = bins + 2 if below[1:] else "1fr"
        totals.active, self._instances.active = not self._inside, self._inside
        remark = "" if alone else self._remark_text
        self._remark.set_lines(paragraph(remark, self.app.size.width) if remark else [])

    def watches(self) -> list[Watch[Any]]:
        scope, width = self.host.scope, max(10, self.app.size.width - plot.MARGIN)
        name = row.name if (row := self._totals.current) else None

        def fetch(session: "Session") -> span_view.Spans:
            priced, layers = session.priced(scope), session.part(Layers)
            found = session.part(span_view.SpanViews).view(*priced, layers, name, width)
            if found.detail:
                plot.load()
            return found

        return [Watch(fetch, self._set, ("spans", name, width))]

    def _set(self, found: span_view.Spans) -> None:
        self._totals.empty, self._remark_text = found.remark, found.remark
        self._totals.set_rows(found.rows)
        detail = found.detail
        self._instances.set_rows(detail.instances if detail else ())
        self._lengths.set_rows(detail.bins if detail else ())
        self._timeline.set_stack(_stack(detail) if detail else None)
        self._inside &= bool(detail)
        self._lengths.detail = f"of {text.plain(detail.name)}" if detail else ""

    def keys(self) -> list[Key]:
        own = [Key("enter", lambda: self._go(True), "each instance")]
        if self.app.size.height < _TALL:
            own.append(Key("m", self._switch, "timeline" if self._histogram else "histogram"))
        return [*(own if self._totals.given and not self._inside else ()), *self.table_keys()]

    def _switch(self) -> None:
        self._histogram = not self._histogram

    def back(self) -> tuple[str, Callable[[], object]] | None:
        return super().back() or (("back", lambda: self._go(False)) if self._inside else None)

    def _go(self, inside: bool) -> None:
        self._totals.move(0)
        self._inside = inside and bool(self._totals.rows)


def _stack(detail: span_view.Detail) -> plot.Stack:
    layer = plot.Layer(text.fit(text.plain(detail.name), 30).rstrip(), _COLOUR, detail.shares)
    untraced = detail.untraced if any(detail.untraced) else ()
    ends = detail.start_seconds, detail.end_seconds
    return plot.Stack((layer,), *ends, untraced, show_y="{:.0%}".format)
