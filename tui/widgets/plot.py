"""Plots over time, whose layers are stacked."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import Console
from rich.text import Text

from blockwatt.base import units
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.canvas import Canvas, Line, flow, heading, paragraph, span

_LABEL_WIDTH = 7
#: The labels and the two sides of the frame.
MARGIN = _LABEL_WIDTH + 2
_UNTRACED = "░"
_CONSOLE = Console()

#: A glyph, its colour and its background.
_Cell = tuple[str, int, int | None]


@dataclass(frozen=True)
class Layer:
    name: str
    #: One of the terminal's 16.
    colour: int
    #: One for each column.
    values: Sequence[float]


@dataclass(frozen=True)
class Stack:
    """Equal columns from `start` to `end`, and the layers of each from the bottom up."""

    layers: tuple[Layer, ...]
    start: float
    end: float
    #: The columns to hatch; empty if tracing was never off.
    untraced: Sequence[bool] = ()
    show_x: Callable[[float], str] = units.duration
    show_y: Callable[[float], str] = units.watts


def load() -> None:
    """plotext is slow to import, so the worker thread does that before a plot is drawn."""
    import plotext  # noqa: F401


def prepare(stack: Stack) -> Stack | None:
    """For the worker thread. None if there is nothing to draw."""
    if not (stack.layers and stack.layers[0].values):
        return None
    load()
    return stack


class StackedPlot(Canvas):
    def __init__(self, title: str, detail: str = "") -> None:
        super().__init__()
        self.title, self.detail = title, detail
        self.empty = "Loading…"
        self.active = False
        self._stack: Stack | None = None
        self._drawn: tuple[object, list[Line]] = (None, [])

    @property
    def columns(self) -> int:
        """How many values a layer should have."""
        return max(10, self.size.width - MARGIN)

    def set_stack(self, stack: Stack | None) -> None:
        self._stack = stack

    def draw(self, width: int, height: int) -> list[Line]:
        lines = [heading(self.title, self.detail, width, active=self.active)]
        if (stack := self._stack) is None:
            return [*lines, [], *paragraph(self.empty, width)]
        entries = [[span(f" {_UNTRACED}", palette.FAINT), span(" tracing off")]]
        entries = entries * bool(stack.untraced) + self.legend(
            [(layer.name, layer.colour) for layer in stack.layers]
        )
        legend = flow(entries, width)[: 2 if height > 8 else 1]
        rows = height - 1 - len(legend)
        if rows < 5 or width < MARGIN + 10:
            return [*lines, *paragraph("No room for the plot.", width)]
        if self._drawn[0] != (stack, width, rows):
            self._drawn = ((stack, width, rows), plot(stack, width, rows, self.patterned))
        return [*lines, *self._drawn[1], *legend]


def finite(value: float) -> float:
    """plotext aborts the whole process on a NaN."""
    return value if math.isfinite(value) and value > 0 else 0.0


def round_up(value: float) -> float:
    """A round figure for the top of the axis, which therefore seldom moves."""
    decade = 10.0 ** math.floor(math.log10(value))
    steps = (1, 1.2, 1.4, 1.6, 2, 2.4, 3, 4, 5, 6, 7, 8, 9, 10)
    return next((step * decade for step in steps if step * decade >= value * 0.999), value)


def plot(stack: Stack, width: int, height: int, patterned: bool = False) -> list[Line]:
    sheet = Sheet(width, height)
    columns, rows = sheet.columns, sheet.rows
    each = (layer.values for layer in stack.layers)
    values = [list(map(finite, column)) for column in zip(*each, strict=True)]
    top = round_up(max(map(sum, values)) or 1.0)
    colours = [layer.colour for layer in stack.layers]

    points: dict[_Cell, list[tuple[float, float]]] = {}
    for x in range(columns):
        # The screen's columns differ from the stack's just after a resize.
        pick = x * len(values) // columns
        if stack.untraced and stack.untraced[pick]:
            cells: list[_Cell] = [(_UNTRACED, 8, None)] * rows
        else:
            heights = (value / top * rows for value in values[pick])
            cells = (_in_patterns if patterned else pile)(list(zip(heights, colours, strict=True)))
        for y, cell in enumerate(cells[:rows]):
            points.setdefault(cell, []).append((x + 0.5, y + 0.5))

    for (glyph, colour, behind), places in points.items():
        sheet.mark(places, glyph, colour, behind)
    return sheet.lines(
        lambda part: stack.show_x(finite(stack.start + part * (stack.end - stack.start))),
        lambda part: stack.show_y(part * top),
    )


class Sheet:
    """plotext's one figure, measured in cells from the bottom left of its frame."""

    def __init__(self, width: int, height: int) -> None:
        import plotext

        self.columns, self.rows = width - MARGIN, height - 3
        self._plotext, self._figure = plotext, plotext.figure
        plotext.terminal.limit(False, False)
        self._figure.clear()
        self._figure.theme("simple")
        self._figure.plot_size(width, height)

    def mark(
        self,
        places: Sequence[tuple[float, float]],
        glyph: str,
        colour: int,
        behind: int | None = None,
        *,
        joined: bool = False,
    ) -> None:
        marker = self._plotext.marker(glyph, self._plotext.pixel(colour, behind))
        signal = self._figure.signal(*map(list, zip(*places, strict=True)), marker=marker)
        self._figure.draw(signal.lines() if joined else signal)

    def lines(self, across: Callable[[float], str], up: Callable[[float], str]) -> list[Line]:
        """Labels are asked for by their share of the axis."""
        figure, rows = self._figure, self.rows
        _rule(figure.ruler("x"), self.columns, max(1, min(8, self.columns // 16)), across)
        steps = 4 if rows >= 12 else 2 if rows >= 5 else 1
        _rule(figure.ruler("y"), rows, steps, lambda part: up(part).rjust(_LABEL_WIDTH))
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


def _in_patterns(layers: list[tuple[float, int]]) -> list[_Cell]:
    """As `pile`, in whole cells that differ without their colours."""
    cells: list[_Cell] = []
    level = 0.0
    for index, (height, colour) in enumerate(layers):
        level += height
        cells += [(palette.pattern(index), colour, None)] * (round(level) - len(cells))
    return cells


def pile(layers: list[tuple[float, int]]) -> list[_Cell]:
    """One column from the bottom up, to an eighth of a cell.

    `layers` are (height in cells, colour). A cell has two colours, so where more layers meet in
    it, it shows the two that fill most of it.
    """
    eighths: list[int | None] = []
    level = 0.0
    for height, colour in layers:
        level += height
        eighths += [colour] * (max(round(level * 8), level > 0) - len(eighths))
    cells: list[_Cell] = []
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
