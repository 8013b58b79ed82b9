"""Rows of cells along one axis of time, each as high as it was busy."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from blockwatt.base import units
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.canvas import Canvas, Line, flow, heading, paragraph, span
from blockwatt.tui.widgets.text import fit, plain

_LABEL_WIDTH = 12
_HEIGHTS = "▁▂▃▄▅▆▇"
_TICK_SPACING = 16
_LEGEND_LINES = 2


class Lane(NamedTuple):
    label: str
    #: By column: the share of it that was busy, and a place in the legend.
    busy: Sequence[float]
    entries: Sequence[int]


class Chart(NamedTuple):
    lanes: Sequence[Lane]
    #: Names and colours.
    legend: Sequence[tuple[str, int]]
    start_seconds: float
    end_seconds: float


class Lanes(Canvas):
    def __init__(self, title: str, detail: str) -> None:
        super().__init__()
        self.title, self.detail = title, detail
        self.empty = "Loading…"
        self.chart: Chart | None = None
        #: The lane that stays in view, and stands out.
        self.chosen = 0

    @staticmethod
    def columns(width: int) -> int:
        return max(10, width - _LABEL_WIDTH - 3)

    def height_for(self, width: int) -> int:
        return len(self.chart.lanes) + 2 + len(self._legend(width)) if self.chart else 3

    def draw(self, width: int, height: int) -> list[Line]:
        top = heading(self.title, self.detail, width)
        if (chart := self.chart) is None:
            return [top, [], *paragraph(self.empty, width)]
        legend = self._legend(width)
        room = max(1, height - 2 - len(legend))
        first = max(0, min(self.chosen - room // 2, len(chart.lanes) - room))
        shown = list(enumerate(chart.lanes))[first : first + room]
        lanes = (self._line(chart, lane, at == self.chosen) for at, lane in shown)
        return [top, *lanes, _axis(chart), *legend]

    def _legend(self, width: int) -> list[Line]:
        return flow(self.legend(self.chart.legend if self.chart else ()), width)[:_LEGEND_LINES]

    def _line(self, chart: Chart, lane: Lane, chosen: bool) -> Line:
        label = f" {fit(plain(lane.label), _LABEL_WIDTH)} "
        line, patterned = [span(label, palette.KEY if chosen else palette.PLAIN)], self.patterned
        for busy, entry in zip(lane.busy, lane.entries, strict=True):
            if not busy:
                line.append(span("·", palette.FAINT))
                continue
            glyph = _HEIGHTS[round(busy * (len(_HEIGHTS) - 1))]
            if patterned:
                glyph = palette.pattern(entry) if busy >= 0.5 else "_"
            line.append(span(glyph, palette.ink(chart.legend[entry][1])))
        return line


def _axis(chart: Chart) -> Line:
    columns, text = len(chart.lanes[0].busy), ""
    length, steps = chart.end_seconds - chart.start_seconds, max(1, columns // _TICK_SPACING)
    for step in range(steps + 1):
        label = units.duration(chart.start_seconds + length * step / steps)
        # The first label begins at its moment, the last ends there, and the rest lie about theirs.
        shift = cell_len(label) * (step > 0) // (1 if step == steps else 2)
        text = text.ljust(columns * step // steps - shift) + label
    return [span(" " * (_LABEL_WIDTH + 2) + text, palette.FAINT)]
