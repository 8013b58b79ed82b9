"""Spans and pauses: their totals, where they lie in time, how long they are, and each instance."""

from typing import Any

from textual.app import ComposeResult

from blockwatt.analysis.reports import spans
from blockwatt.analysis.reports.spans import Bin, Detail, Summary
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.spans import SpanRow
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Back, Pane, show_only
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets import plot, text
from blockwatt.tui.widgets.canvas import Canvas
from blockwatt.tui.widgets.columns import SPARE, Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import TableBox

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
        self._instances = ReportBox[SpanRow](
            "Instances", "instance", lambda row: row.span_id, _INSTANCES, sort=None
        )
        self.table: TableBox[Any] = self._totals
        self._histogram = False

    def compose(self) -> ComposeResult:
        yield from (self._totals, self._remark, self._timeline, self._lengths, self._instances)

    @property
    def _inside(self) -> bool:
        return self.table is self._instances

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
        self._remark.set_text("" if alone else self._remark_text)

    def watches(self) -> list[Watch[Any]]:
        width = max(10, self.app.size.width - plot.MARGIN)
        name = row.name if (row := self._totals.current) else None

        def fetch(q: Question) -> tuple[list[Summary], str, Detail | None]:
            rows, detail = spans.summaries(q), None
            if names := [row.name for row in rows]:
                detail = spans.detail(q, name if name in names else names[0], width)
                plot.load()
            return rows, spans.remark(q), detail

        return [self.watching(fetch, self._set, ("spans", name, width))]

    def _set(self, found: tuple[list[Summary], str, Detail | None]) -> None:
        rows, self._remark_text, detail = found
        self._totals.empty = self._remark_text
        self._totals.set_rows(rows)
        self._instances.set_rows(detail.instances if detail else ())
        self._lengths.set_rows(detail.bins if detail else ())
        self._timeline.set_stack(_stack(detail) if detail else None)
        self.table = self.table if detail else self._totals
        self._lengths.detail = f"of {text.plain(detail.name)}" if detail else ""

    def keys(self) -> list[Key]:
        own = [Key("enter", lambda: self._go(True), "each instance")]
        if self.app.size.height < _TALL:
            own.append(Key("m", self._switch, "timeline" if self._histogram else "histogram"))
        return [*(own if self._totals.given and not self._inside else ()), *self.table_keys()]

    def _switch(self) -> None:
        self._histogram = not self._histogram

    def back(self) -> Back:
        return super().back() or (("back", lambda: self._go(False)) if self._inside else None)

    def _go(self, inside: bool) -> None:
        self._totals.move(0)
        self.table = self._instances if inside and self._totals.rows else self._totals


def _stack(detail: Detail) -> plot.Stack:
    layer = plot.Layer(text.fit(text.plain(detail.name), 30).rstrip(), _COLOUR, detail.shares)
    untraced = detail.untraced if any(detail.untraced) else ()
    ends = detail.start_seconds, detail.end_seconds
    return plot.Stack((layer,), *ends, untraced, show_y="{:.0%}".format)
