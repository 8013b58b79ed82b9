"""Power over time, stacked by process, with untraced stretches hatched."""

import math
from typing import Any

from rich.console import Console
from rich.style import Style
from rich.text import Text

from blockwatt.analysis.snapshots import Scope, Series, Timeline
from blockwatt.tui import palette, text
from blockwatt.tui.canvas import Canvas, Line, heading, length, paragraph, span
from blockwatt.tui.feed import Watch

_LABEL_WIDTH = 7
#: The labels and the two sides of the frame.
_MARGIN = _LABEL_WIDTH + 2
_UNTRACED = "░"
_CONSOLE = Console()


class PowerPlot(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.empty = "Loading…"
        self.active = False
        self._timeline: Timeline | None = None
        self._drawn: tuple[object, list[Line]] = (None, [])

    def timeline_watch(self, scope: Scope) -> Watch[Timeline]:
        columns = max(10, self.size.width - _MARGIN)
        series = 8 if self.size.width > 90 else 6

        def fetch(session: Any) -> Timeline:
            timeline: Timeline = session.timeline(scope, columns=columns, series=series)
            if timeline.series:
                # Slow to import, so done on this thread, and only once there is something to draw.
                import plotext  # noqa: F401
            return timeline

        return Watch(fetch, self._set)

    def _set(self, timeline: Timeline) -> None:
        self._timeline = timeline

    def draw(self, width: int, height: int) -> list[Line]:
        lines = [heading("Power", "over time on the device", width, active=self.active)]
        timeline = self._timeline
        if timeline is None or not timeline.series or not timeline.total_watts:
            return [*lines, [], *paragraph(self.empty, width)]
        legend = _legend(timeline, width)[: 2 if height > 8 else 1]
        rows = height - 1 - len(legend)
        if rows < 5 or width < _MARGIN + 10:
            return [*lines, *paragraph("No room for the plot.", width)]
        if self._drawn[0] != (timeline, width, rows):
            self._drawn = ((timeline, width, rows), plot(timeline, width, rows))
        return [*lines, *self._drawn[1], *legend]


def _colour(series: Series) -> int:
    return palette.OTHERS_COLOUR if series.pid is None else palette.process_colour(series.pid)


def _in_order(timeline: Timeline) -> list[Series]:
    """By PID, so that layers keep their places as their costs overtake each other."""
    return sorted(timeline.series, key=lambda series: (series.pid is None, series.pid))


def _legend(timeline: Timeline, width: int) -> list[Line]:
    entries = [[span(f" {_UNTRACED}", palette.FAINT), span(" tracing off")]] * bool(timeline.gaps)
    for series in _in_order(timeline):
        name = text.fit(text.plain(series.name), 12).rstrip()
        swatch = span(" ■", Style(color=f"color({_colour(series)})"))
        entries.append(
            [swatch, span(f" {name}" if series.pid is None else f" {series.pid} {name}")]
        )
    lines: list[Line] = [[]]
    for entry in entries:
        if length(lines[-1]) + length(entry) > width:
            lines.append([])
        lines[-1] += entry
    return lines


def _finite(value: float) -> float:
    """plotext aborts the whole process on a NaN."""
    return value if math.isfinite(value) and value > 0 else 0.0


def _round_up(value: float) -> float:
    """A round figure for the top of the axis, which therefore seldom moves."""
    decade = 10.0 ** math.floor(math.log10(value))
    steps = (1, 1.2, 1.4, 1.6, 2, 2.4, 3, 4, 5, 6, 7, 8, 9, 10)
    return next((step * decade for step in steps if step * decade >= value * 0.999), value)


def plot(timeline: Timeline, width: int, height: int) -> list[Line]:
    import plotext

    columns, rows = width - _MARGIN, height - 3
    # The screen's columns, as indexes into the timeline's; they differ just after a resize.
    picks = [column * len(timeline.total_watts) // columns for column in range(columns)]
    top_w = _round_up(max(map(_finite, timeline.total_watts)) or 1.0)
    series = _in_order(timeline)

    points: dict[tuple[str, int, int | None], list[tuple[float, float]]] = {}
    for x, pick in enumerate(picks):
        if timeline.untraced[pick]:
            cells: list[tuple[str, int, int | None]] = [(_UNTRACED, 8, None)] * rows
        else:
            cells = stack([(_finite(s.watts[pick]) / top_w * rows, _colour(s)) for s in series])
        for y, cell in enumerate(cells[:rows]):
            points.setdefault(cell, []).append((x + 0.5, y + 0.5))

    plotext.terminal.limit(False, False)
    figure = plotext.figure
    figure.clear()
    figure.theme("simple")
    figure.plot_size(width, height)
    for (glyph, colour, behind), places in points.items():
        marker = plotext.marker(glyph, plotext.pixel(colour, behind))
        figure.draw(figure.signal(*map(list, zip(*places, strict=True)), marker=marker))
    duration_s = timeline.end_seconds - timeline.start_seconds
    _rule(
        figure.ruler("x"),
        columns,
        max(1, min(8, columns // 16)),
        lambda part: text.seconds(_finite(timeline.start_seconds + part * duration_s)),
    )
    _rule(
        figure.ruler("y"),
        rows,
        4 if rows >= 12 else 2 if rows >= 5 else 1,
        lambda part: text.watts(part * top_w).rjust(_LABEL_WIDTH),
    )
    drawn = Text.from_ansi(figure.build().string().rstrip("\n"), no_wrap=True)
    return [
        [span(part.text, part.style or palette.PLAIN) for part in line.render(_CONSOLE)]
        for line in drawn.split()
    ]


def _rule(ruler: Any, cells: int, steps: int, label: Any) -> None:
    parts = [step / steps for step in range(steps + 1)]
    ruler.lim(0, cells)
    ruler.alignment(lim="edge")
    ruler.ticks([part * cells for part in parts], [label(part) for part in parts])


def stack(layers: list[tuple[float, int]]) -> list[tuple[str, int, int | None]]:
    """One column from the bottom up, as (glyph, colour, background), to an eighth of a cell.

    `layers` are (height in cells, colour). A cell has two colours, so where more layers meet in
    it, it shows the two that fill most of it.
    """
    eighths: list[int | None] = []
    level = 0.0
    for height, colour in layers:
        level += height
        eighths += [colour] * (max(round(level * 8), level > 0) - len(eighths))
    cells: list[tuple[str, int, int | None]] = []
    for start in range(0, len(eighths), 8):
        cell = eighths[start : start + 8]
        colours = [colour for colour in dict.fromkeys(cell) if colour is not None]
        largest = sorted(colours, key=cell.count, reverse=True)
        if len(cell) < 8 or len(colours) == 1:
            cells.append(("▁▂▃▄▅▆▇█"[len(cell) - 1], largest[0], None))
        else:
            lower, upper = sorted(largest[:2], key=cell.index)
            cells.append(("▁▂▃▄▅▆▇█"[cell.index(upper) - 1], lower, upper))
    return cells
