"""The base of every widget: lines of styled text, sent to the terminal only where they changed."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.looks import Ascii
from blockwatt.tui.widgets.text import fit, plain

Line = list[Segment]

_WRAPPER = Console()


class Resized(Message):
    """A box has a new size, so it may want more rows or columns."""

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, Resized)


class Canvas(Widget):
    """Text reaches the screen as segments, so nothing in it is ever read as markup."""

    ALLOW_SELECT = False

    def __init__(self, *, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._strips: list[Strip] = []

    @property
    def patterned(self) -> bool:
        """Whether areas must differ by their characters, for want of colours or of blocks."""
        filters = self.app.get_line_filters()
        return self.app.no_color or any(isinstance(each, Ascii) for each in filters)

    def legend(self, layers: Sequence[tuple[str, int]]) -> list[Line]:
        """An entry for each name and colour."""
        return [
            [
                span(f" {palette.pattern(index) if self.patterned else '■'}", palette.ink(colour)),
                span(f" {name}"),
            ]
            for index, (name, colour) in enumerate(layers)
        ]

    def draw(self, width: int, height: int) -> list[Line]:
        """Lines past `height` and cells past `width` are cut."""
        return []

    def redraw(self) -> None:
        width, height = self.size
        if not (width and height):
            return
        before = self._strips
        self._strips = [
            Strip(line).adjust_cell_length(width, palette.PLAIN)
            for line in self.draw(width, height)[:height]
        ]
        changed = [
            Region(0, y, width, 1)
            for y, (old, new) in enumerate(zip_longest(before, self._strips))
            if old is None or new is None or old != new
        ]
        if changed:
            self.refresh(*changed)

    def render_line(self, y: int) -> Strip:
        if y < len(self._strips):
            return self._strips[y]
        return Strip.blank(self.size.width, palette.PLAIN)

    def on_resize(self) -> None:
        self.redraw()
        self.app.post_message(Resized())

    def on_show(self) -> None:
        self.redraw()


def span(text: str, style: Style = palette.PLAIN) -> Segment:
    return Segment(plain(text), style)


def length(line: Line) -> int:
    return Segment.get_line_length(line)


def flow(entries: Iterable[Line], width: int) -> list[Line]:
    """Entries side by side, on as many lines as that takes."""
    lines: list[Line] = [[]]
    for entry in entries:
        if lines[-1] and length(lines[-1]) + length(entry) > width:
            lines.append([])
        lines[-1] += entry
    return lines


def heading(title: str, detail: str, width: int, *, active: bool = False) -> Line:
    """A rule that names the box below it."""
    title = fit(plain(title), max(1, width - 4)).rstrip()
    line = [span("─", palette.FAINT), span(f" {title} ", palette.KEY if active else palette.BOLD)]
    if detail and (room := width - length(line) - 1) > 3:
        line.append(span(fit(plain(detail), room).rstrip() + " "))
    return [*line, span("─" * (width - length(line)), palette.FAINT)]


def wrap(text: str, width: int) -> list[str]:
    return [line.plain.rstrip() for line in Text(plain(text)).wrap(_WRAPPER, max(1, width))]


def paragraph(text: str, width: int, style: Style = palette.PLAIN) -> list[Line]:
    """`text`, wrapped inside a margin."""
    return [[span(" " + line, style)] for line in wrap(text, width - 2)]
