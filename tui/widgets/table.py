"""A table that formats only the rows in view, and keeps its cursor on a row as rows move."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from rich.segment import Segment
from rich.style import Style

from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.canvas import Canvas, Line, heading, paragraph, span
from blockwatt.tui.widgets.keys import Key, movement_keys
from blockwatt.tui.widgets.text import bar, fit, plain, shortened

Row = TypeVar("Row")

#: Rows that arrive arranged come this many at a time, as the cursor nears the end of those at hand.
_BATCH = 200
#: The rest are reached by filtering or sorting, and are all in an export.
MOST_ROWS = 2000


@dataclass(frozen=True)
class Column(Generic[Row]):
    title: str
    #: The figure or text itself, which is what is sorted and exported.
    value: Callable[[Row], Any]
    #: The least it needs, in cells.
    width: int
    #: Formats a figure. A column without one holds text, which is set left and can be filtered.
    show: Callable[[Any], str] | None = None
    #: Its weight when spare cells are shared out.
    grow: int = 0
    #: The narrowest table that has room for it.
    needs: int = 0
    style: Callable[[Row], Style] | None = None
    #: Its name in exports, with the unit; a column without one is not exported.
    field: str = ""
    #: Draws the value as a bar, against the largest in the table.
    bar: bool = False
    #: What stands for a value of None.
    missing: str = ""
    #: Gives a row's text, where the value alone does not tell it.
    label: Callable[[Row], str] | None = None
    #: Fills a bar's cells in its own way.
    draw: Callable[[Row, int], Line] | None = None

    @property
    def is_text(self) -> bool:
        return self.show is None and not self.bar

    def text(self, row: Row) -> str:
        if self.label:
            return plain(self.label(row))
        value = self.value(row)
        return self.missing if value is None else plain((self.show or str)(value))


class Table(Canvas, Generic[Row]):
    def __init__(
        self,
        title: str,
        columns: Sequence[Column[Row]],
        identity: Callable[[Row], Hashable],
        *,
        sort: str | None = None,
        classes: str = "",
    ) -> None:
        super().__init__(classes=classes)
        self.title = title
        self.detail = ""
        self.columns = columns
        self.identity = identity
        #: Why there are no rows.
        self.empty = "Loading…"
        #: Whether keys go here, and whether the cursor shows even when they do not.
        self.active = False
        self.keeps_cursor = False
        #: The title of the column that orders the rows; None keeps the order given.
        self.sort = sort
        self.reverse = False
        self.filter = ""
        self.marks: set[Hashable] = set()
        #: Rows to point out, by identity.
        self.related: set[Hashable] = set()
        self.rows: Sequence[Row] = ()
        self.given: Sequence[Row] = ()
        self.cursor = 0
        #: How many columns stay while the others are scrolled through.
        self.pinned = 0
        self.first_column = 0
        self._cut_columns = False
        self._orders: Sequence[str] = ()
        self._total = 0
        self._to_last = self._centre = False
        self._top = 0
        # Until the user picks a row, the cursor rests on whichever comes first.
        self._followed: Hashable | None = None

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def follows(self) -> bool:
        """Whether the user has picked a row."""
        return self._followed is not None

    def take_pages(self, orders: Sequence[str]) -> None:
        """Rows will come by `set_page`, filtered and sorted, being too many to hand over whole.

        `orders` are the titles of the columns that they can be sorted by.
        """
        self._orders = orders

    @property
    def arranged(self) -> bool:
        return bool(self._orders)

    @property
    def limit(self) -> int:
        """How many rows the next page should have."""
        reach = MOST_ROWS if self._to_last else self.cursor + self.size.height
        return min(MOST_ROWS, (reach // _BATCH + 1) * _BATCH)

    def set_page(self, rows: Sequence[Row], total: int) -> bool:
        """`total` counts all that match. Whether the cursor has jumped to another row."""
        self._total = total
        self.set_rows(rows)
        jumps, self._to_last = self._to_last, False
        if jumps:
            self.move(len(rows))
        return jumps

    def set_rows(self, rows: Sequence[Row]) -> None:
        self.given = rows
        self.rows = rows if self.arranged else self._sorted(self._filtered(rows))
        if self._followed is not None:
            found = (n for n, row in enumerate(self.rows) if self.identity(row) == self._followed)
            self.cursor = next(found, self.cursor)
        self.cursor = max(0, min(self.cursor, len(self.rows) - 1))

    def _filtered(self, rows: Sequence[Row]) -> Sequence[Row]:
        if not (words := self.filter.casefold().split()):
            return rows
        searched = [column for column in self.columns if column.is_text or column.field == "pid"]

        def matches(row: Row) -> bool:
            text = " ".join(column.text(row) for column in searched).casefold()
            return all(word in text for word in words)

        return [row for row in rows if matches(row)]

    def _sorted(self, rows: Sequence[Row]) -> Sequence[Row]:
        column = next((column for column in self.columns if column.title == self.sort), None)
        if column is None:
            return rows
        known = [row for row in rows if column.value(row) is not None]
        known.sort(key=column.value, reverse=self._descends(column))
        return known + [row for row in rows if column.value(row) is None]

    def _descends(self, column: Column[Row]) -> bool:
        is_name = column.is_text or column.field in ("pid", "tid", "block_id", "pc")
        return is_name == self.reverse

    def set_filter(self, text: str) -> None:
        self.filter = text.strip()
        self.rewind()

    def set_sort(self, title: str, *, reverse: bool = False) -> None:
        self.sort, self.reverse = title, reverse
        self.rewind()

    def sort_next(self, step: int = 1) -> None:
        # A key may come before the table has been laid out.
        layout = self._layout(self.size.width or self.app.size.width)
        titles = [column.title for column, _ in layout if column.title]
        if self.arranged:
            titles = [title for title in self._orders if title in titles]
        if titles:
            at = titles.index(self.sort) if self.sort in titles else -1
            self.set_sort(titles[(at + step) % len(titles)])

    def sort_backwards(self) -> None:
        if self.arranged:
            self.sort_next(-1)
        elif self.sort:
            self.set_sort(self.sort, reverse=not self.reverse)

    def rewind(self) -> None:
        self.cursor, self._followed = 0, None
        self.set_rows(self.given)

    def follow(self, identity: Hashable, *, centre: bool = False) -> None:
        """Puts the cursor on that row, now or when it appears."""
        self._followed, self._centre = identity, centre
        self.set_rows(self.given)

    def move(self, rows: int) -> None:
        if self.rows:
            self.cursor = max(0, min(self.cursor + rows, len(self.rows) - 1))
            self._followed = self.identity(self.rows[self.cursor])

    def _shift(self, columns: int) -> None:
        if columns < 0 or self._cut_columns:
            self.first_column = max(0, self.first_column + columns)

    def column_keys(self) -> list[Key]:
        """None while all columns are in view."""
        keys = [
            Key("right l", lambda: self._shift(1), "columns", "←→"),
            Key("left h", lambda: self._shift(-1)),
        ]
        return keys if self.first_column or self._cut_columns else []

    def movement_keys(self) -> list[Key]:
        last = [Key("G end", self._go_to_last)] * self.arranged
        return last + movement_keys(self.move, page=self.size.height - 3, whole=len(self.rows))

    def _go_to_last(self) -> None:
        self._to_last = True

    def draw(self, width: int, height: int) -> list[Line]:
        room = max(1, height - 2)
        if self._centre and not self._top <= self.cursor < self._top + room * 2 // 3:
            self._top = self.cursor - room // 3
        self._centre = False
        self._top = min(max(self._top, self.cursor - room + 1), self.cursor)
        self._top = max(0, min(self._top, len(self.rows) - room))
        layout = self._layout(width)
        lines = [heading(self.title, self._details(room), width, active=self.active)]
        if not self.rows:
            return [*lines, [], *paragraph(self._why_empty(), width)]
        tops = [max(map(column.value, self.rows)) if column.bar else 0 for column, _ in layout]
        lines.append(self._titles(layout))
        for index in range(self._top, min(len(self.rows), self._top + room)):
            lines.append(self._line(index, layout, tops))
        return lines

    def _why_empty(self) -> str:
        if self.filter and (self.given or self.arranged):
            return f'Nothing matches "{self.filter}". Esc clears the filter.'
        return self.empty

    def _details(self, room: int) -> str:
        parts = [self.detail, f"/{self.filter}" if self.filter else ""]
        if self.marks:
            parts.append(f"{len(self.marks)} marked")
        if len(self.rows) > room and self.active:
            total = self._total if self.arranged else len(self.rows)
            parts.append(f"rows {self._top + 1}-{self._top + room} of {total:,}")
        if self._cut_columns and self.rows:
            parts.insert(0, "more columns →")
        return " · ".join(filter(None, parts))

    def _layout(self, width: int) -> list[tuple[Column[Row], int]]:
        shown = [column for column in self.columns if column.needs <= width]
        del shown[self.pinned : self.pinned + self.first_column]
        least = [self._least(column) for column in shown]
        # Half a figure would read as another.
        self._cut_columns = False
        while shown[self.pinned + 1 :] and sum(least) + len(least) > width:
            self._cut_columns |= not shown.pop().bar
            least.pop()
        spare = max(0, width - sum(least) - len(least) - 1)
        figures = [column.show is not None for column in shown]
        if spare >= 6 * sum(figures):
            # A figure has a space in it, so two part it better from the next.
            least = [cells + is_figure for cells, is_figure in zip(least, figures, strict=True)]
            spare -= sum(figures)
        weights = sum(column.grow for column in shown)
        layout = []
        for column, cells in zip(shown, least, strict=True):
            extra = spare * column.grow // weights if column.grow else 0
            spare, weights = spare - extra, weights - column.grow
            layout.append((column, cells + extra))
        return layout

    def _least(self, column: Column[Row]) -> int:
        """Figures are never cut: their column widens to the longest in view."""
        if column.show is None:
            return column.width
        in_view = self.rows[self._top : self._top + self.size.height]
        return max([column.width, *(len(column.text(row)) for row in in_view)])

    def _titles(self, layout: list[tuple[Column[Row], int]]) -> Line:
        line = []
        for column, width in layout:
            title, style = plain(column.title), palette.BOLD
            if self.active and column.title == self.sort:
                arrow = "▼" if self._descends(column) else "▲"
                title, style = (title + arrow if column.is_text else arrow + title), palette.KEY
            # The title may take the gap before it, which makes room for the arrow.
            right = column.show is not None
            line.append(span(fit(title if right else " " + title, width + 1, right=right), style))
        return line

    def _line(self, index: int, layout: list[tuple[Column[Row], int]], tops: list[float]) -> Line:
        row = self.rows[index]
        marked = bool(self.marks) and self.identity(row) in self.marks
        related = bool(self.related) and self.identity(row) in self.related
        cursor = None
        if index == self.cursor and (self.active or self.keeps_cursor):
            cursor = palette.CURSOR if self.active else palette.RESTING_CURSOR
        line: Line = []
        for (column, width), top in zip(layout, tops, strict=True):
            style = column.style(row) if column.style else palette.PLAIN
            if column.draw:
                line += [span(" "), *column.draw(row, width)]
                continue
            if column.bar:
                text = bar(column.value(row) / top if top else 0, width)
            else:
                text = shortened(column.text(row), width)
                style = cursor or (palette.MARKED if marked or related else style)
            gap = " " if line else "*" if marked else ">" if related else " "
            line.append(Segment(gap + fit(text, width, right=column.show is not None), style))
        return list(Segment.simplify(line))
