"""A line through a few points, one of which stands out."""

from collections.abc import Callable, Sequence

from blockwatt.tui.widgets import plot
from blockwatt.tui.widgets.canvas import Canvas, Line, heading


class Curve(Canvas):
    def __init__(
        self,
        title: str,
        detail: str,
        show_x: Callable[[float], str],
        show_y: Callable[[float], str],
    ) -> None:
        super().__init__()
        self.title, self.detail = title, detail
        self._show_x, self._show_y = show_x, show_y
        #: In order of x.
        self.points: Sequence[tuple[float, float]] = ()
        self.chosen: tuple[float, float] | None = None
        self._drawn: tuple[object, list[Line]] = (None, [])

    def draw(self, width: int, height: int) -> list[Line]:
        top = heading(self.title, self.detail, width)
        if not self.points or height < 6 or width < plot.MARGIN + 10:
            return [top]
        if self._drawn[0] != (key := (self.points, self.chosen, width, height)):
            self._drawn = key, self._plot(width, height - 1)
        return [top, *self._drawn[1]]

    def _plot(self, width: int, height: int) -> list[Line]:
        sheet = plot.Sheet(width, height)
        left, right = self.points[0][0], self.points[-1][0]
        top = plot.round_up(max(plot.finite(y) for _, y in self.points) or 1.0)

        def cell(point: tuple[float, float]) -> tuple[float, float]:
            x = (point[0] - left) / (right - left or 1) * sheet.columns
            y = plot.finite(point[1]) / top * sheet.rows
            return min(max(x, 0.5), sheet.columns - 0.5), min(max(y, 0.5), sheet.rows - 0.5)

        cells = list(map(cell, self.points))
        sheet.mark(cells, "•", 6, joined=True)
        sheet.mark(cells, "●", 6)
        if self.chosen:
            sheet.mark([cell(self.chosen)], "◆", 3)
        return sheet.lines(
            lambda part: self._show_x(left + part * (right - left)),
            lambda part: self._show_y(part * top),
        )
