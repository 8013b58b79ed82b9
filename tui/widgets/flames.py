"""A flame graph that grows downwards, and the cursor that walks its boxes."""

from dataclasses import dataclass

from rich.style import Style

from blockwatt.analysis.calls.flame import Frame
from blockwatt.analysis.run.snapshots import Metric
from blockwatt.base import units
from blockwatt.base.units import percent
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.canvas import Canvas, Line, heading, length, paragraph, span

Path = tuple[int, ...]

#: Levels take turns, and each has two shades.
_COLOURS = ((3, 11), (1, 9))
_FOUND = 6
#: The heading, and the two lines about the box under the cursor.
_CHROME = 3


@dataclass(frozen=True)
class Box:
    frame: Frame
    left: int
    width: int


def boxes(root: Frame, metric: Metric, width: int) -> list[list[Box]]:
    """By depth, left to right. A box is as wide as its cost, to the nearest cell."""
    whole = getattr(root.inclusive, metric)
    rows: list[list[Box]] = []
    level = [(root, 0.0, width)] if whole else []
    while level:
        rows.append([Box(frame, round(left), end - round(left)) for frame, left, end in level])
        below = []
        for frame, left, end in level:
            for child in frame.children:
                right = left + getattr(child.inclusive, metric) / whole * width
                if min(round(right), end) > round(left):
                    below.append((child, left, min(round(right), end)))
                left = right
        level = below
    return rows


class FlameGraph(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.metric: Metric = "joules"
        self.search = ""
        self.detail = ""
        self.empty = "Loading…"
        #: Of the selection, in the metric.
        self.total = 0.0
        self.root: Frame | None = None
        #: The path of the box under the cursor, or of one below it that was left or has vanished.
        self.path: Path = ()
        self._deepest: Path = ()
        self._top = 0
        self._laid_out: tuple[object, list[list[Box]]] = (None, [])

    @property
    def shows_heap(self) -> bool:
        """The tree of the heap's peak has bytes for instructions, and blocks for calls."""
        return self.metric == "instructions"

    @property
    def rows(self) -> list[list[Box]]:
        width = max(1, self.size.width or self.app.size.width)
        if self._laid_out[0] != (key := (id(self.root), self.metric, width)):
            self._laid_out = key, boxes(self.root, self.metric, width) if self.root else []
        return self._laid_out[1]

    def set_root(self, root: Frame) -> None:
        if root is not self.root:
            self.root, self._laid_out = root, (None, [])

    def _cursor(self) -> tuple[int, int]:
        """The depth and place of the deepest box on the way to `path`."""
        found = (0, 0)
        for depth, row in enumerate(self.rows):
            at = next((n for n, box in enumerate(row) if _leads(box.frame.path, self.path)), None)
            if at is None:
                break
            found = (depth, at)
        return found

    @property
    def current(self) -> Frame | None:
        depth, at = self._cursor()
        return self.rows[depth][at].frame if self.rows else None

    def select(self, path: Path) -> None:
        self.path = path
        if not _leads(path, self._deepest):
            self._deepest = path

    def climb(self, steps: int) -> None:
        """Down goes back the way that the cursor came up, or else to the costliest callee."""
        for _ in range(min(abs(steps), len(self.rows))):
            depth, at = self._cursor()
            here = self.rows[depth][at].frame.path
            if steps < 0:
                self.select(here[:-1] if depth else here)
                continue
            below = (box.frame.path for row in self.rows[depth + 1 : depth + 2] for box in row)
            if children := [path for path in below if _leads(here, path)]:
                self.select(next((p for p in children if _leads(p, self._deepest)), children[0]))

    def sidestep(self, step: int) -> None:
        if self.rows:
            depth, at = self._cursor()
            row = self.rows[depth]
            self.select(row[max(0, min(at + step, len(row) - 1))].frame.path)

    def matches(self) -> list[Path]:
        return [box.frame.path for row in self.rows for box in row if self._matches(box.frame)]

    def _matches(self, frame: Frame) -> bool:
        return bool(self.search) and self.search.casefold() in frame.name.casefold()

    def draw(self, width: int, height: int) -> list[Line]:
        rows, room = self.rows, max(1, height - _CHROME)
        depth, at = self._cursor()
        self._top = min(max(self._top, depth - room + 2), depth, max(0, len(rows) - room))
        measure = "energy" if self.metric == "joules" else self.metric
        details = ["live bytes at the heap's peak" if self.shows_heap else f"by {measure}"]
        details.append(self.detail)
        if self.search:
            details.append(f"/{self.search}: {len(self.matches())} found")
        if len(rows) > room:
            details.append(f"levels {self._top + 1}-{self._top + room} of {len(rows)}")
        top = heading("Flame graph", " · ".join(filter(None, details)), width, active=True)
        if not rows:
            return [top, [], *paragraph(self.empty, width)]
        chosen = rows[depth][at]
        lines = [self._line(row, chosen) for row in rows[self._top : self._top + room]]
        return [top, *lines, *[[]] * (room - len(lines)), *self._about(chosen.frame, width)]

    def _line(self, row: list[Box], chosen: Box) -> Line:
        line: Line = []
        patterned = self.patterned and self.app.no_color
        for box in row:
            name = text.plain(box.frame.name) if box.width > 2 else ""
            # A mark parts neighbours of one colour, and is all that does without colours.
            label = ("|" if patterned else "▏") + text.fit(name, box.width - 1)
            style = palette.CURSOR + palette.BOLD if box is chosen else self._style(box, patterned)
            line += [span(" " * (box.left - length(line))), span(label, style)]
        return line

    def _style(self, box: Box, patterned: bool) -> Style:
        found = self._matches(box.frame)
        if patterned:
            return Style(underline=True, bold=found)
        path = box.frame.path
        colour = _FOUND if found else _COLOURS[len(path) % 2][sum(path[-1:]) % 2]
        return palette.ink(colour) + Style(reverse=found or not self.search)

    def _amount(self, value: float) -> str:
        if self.shows_heap:
            return units.size(round(value))
        return (
            units.joules(value) if self.metric == "joules" else f"{units.brief_count(value)} cycles"
        )

    def _about(self, frame: Frame, width: int) -> list[Line]:
        whole, own = getattr(frame.inclusive, self.metric), getattr(frame.cost, self.metric)
        noun = "block" if self.shows_heap else "call"
        facts = [
            f"{self._amount(whole)}, {percent(whole / self.total if self.total else 0)} of all",
            f"{self._amount(own)} of its own",
            f"{units.brief_count(frame.calls)} {noun}{'s' * (frame.calls != 1)}"
            if frame.calls
            else "",
            frame.image.rpartition("/")[2],
        ]
        return [heading(frame.name, "", width), [span(" " + " · ".join(filter(None, facts)))]]


def _leads(start: Path, path: Path) -> bool:
    return path[: len(start)] == start
