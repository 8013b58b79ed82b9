"""Text that scrolls, and text that takes the room it needs."""

from collections.abc import Callable

from rich.style import Style

from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.canvas import Canvas, Line, heading, paragraph, span
from blockwatt.tui.widgets.keys import Key, movement_keys
from blockwatt.tui.widgets.text import fit, plain


class Caption(Canvas):
    """Lines made elsewhere, and just as tall as they are."""

    DEFAULT_CSS = "Caption { height: 1; }"

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Line] = []

    def set_lines(self, lines: list[Line]) -> None:
        self.display = bool(lines)
        if lines and len(lines) != len(self.lines):
            self.styles.height = len(lines)
        self.lines = lines
        self.redraw()

    def set_text(self, text: str, style: Style = palette.PLAIN, most: int | None = None) -> None:
        """Wrapped to the screen, in at `most` so many lines."""
        self.set_lines(paragraph(text, self.app.size.width, style)[:most] if text else [])

    def set_line(self, text: str) -> None:
        """One line, even if it is empty, so that what is above it keeps its size."""
        self.set_lines([[span(fit(" " + plain(text), self.app.size.width))]])

    def draw(self, width: int, height: int) -> list[Line]:
        return self.lines


class Page(Canvas):
    def __init__(self, title: str, lines: Callable[[int], list[Line]]) -> None:
        """`lines` lays the text out for a width."""
        super().__init__()
        self._title = title
        self._lines = lines
        self._top = 0
        self._last_top = 0

    def keys(self) -> list[Key]:
        scroll = [Key("j down", lambda: self._move(1), "scroll", "j k")] if self._last_top else []
        return scroll + movement_keys(self._move, page=self.size.height - 2, whole=self._last_top)

    def _move(self, rows: int) -> None:
        self._top = max(0, min(self._top + rows, self._last_top))

    def draw(self, width: int, height: int) -> list[Line]:
        lines = self._lines(width)
        self._last_top = max(0, len(lines) - height + 1)
        self._top = min(self._top, self._last_top)
        more = "(more below)" if self._top < self._last_top else ""
        return [heading(self._title, more, width, active=True), *lines[self._top :]]
