"""A table that formats only the rows in view, and keeps its cursor on a row as rows move."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from rich.cells import cell_len
from rich.segment import Segment

from blockwatt.analysis.table.model import PATH, Field
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.canvas import Canvas, Line, heading, paragraph, span
from blockwatt.tui.widgets.columns import Column, Styling
from blockwatt.tui.widgets.keys import Key, movement_keys
from blockwatt.tui.widgets.text import bar, fit, plain, shortened

Row = TypeVar("Row")

#: Rows that arrive arranged come this many at a time, as the cursor nears the end of those at hand.
_BATCH = 200
#: The rest are reached by filtering or sorting, and are all in an export.
MOST_ROWS = 2000
#: In cells: the least that a column takes.
_NARROWEST = {"id": 3, "figure": 7, "text": 4, "name": 10, "bar": 4}
#: Columns give way until these have so much. On a wide screen, names want a share of it.
_ROOMY_NAME, _ROOMY_OTHER, _ROOMY_BAR = 24, 13, 8
#: What the main name is given of the spare cells, before they are shared out.
_USUAL_NAME = 16
#: Longer text is cut, unless there is room to spare.
_WIDEST_TEXT, _CUT_TEXT_GROW = 48, 6


class _Placed(NamedTuple):
    column: Column
    width: int
    #: Of the rows in view.
    texts: Sequence[str]


def _main(shown: Sequence[_Placed]) -> _Placed | None:
    """The first name."""
    return next((each for each in shown if each.column.grow and each.column.is_text), None)


class TableBox(Canvas, Generic[Row]):
    def __init__(
        self,
        title: str,
        fields: Sequence[Field] | Callable[[], Sequence[Field]],
        identity: Callable[[Row], Hashable],
        styling: Styling | None = None,
        *,
        sort: str | None = None,
        orders: Sequence[str] = (),
    ) -> None:
        """`fields` may be a function, which is not called before there are rows.

        With `orders`, the rows are too many to hand over whole. They come by `set_page`, filtered,
        and sorted by one of those fields.
        """
        super().__init__()
        self.title = title
        self.detail = ""
        self._fields, self.styling, self._orders = fields, styling or Styling(), orders
        self.identity = identity
        #: Why there are no rows.
        self.empty = "Loading…"
        #: Whether keys go here, and whether the cursor shows even when they do not.
        self.active = False
        self.keeps_cursor = False
        #: The name of the field that orders the rows; None keeps the order given.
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
        #: The widest that each column has been, so that scrolling shifts none back and forth.
        self._widths: dict[Column, int] = {}
        self._total = 0
        self._to_last = self._centre = False
        self._top = 0
        # Until the user picks a row, the cursor rests on whichever comes first.
        self._followed: Hashable | None = None

    @property
    def fields(self) -> Sequence[Field]:
        return self._fields() if callable(self._fields) else self._fields

    @cached_property
    def columns(self) -> list[Column]:
        return self.styling.columns(self.fields)

    def show(self, styling: Styling, fields: Sequence[Field] | None = None) -> None:
        """Takes another styling, or other fields too."""
        if (shown := (styling, fields or self._fields)) != (self.styling, self._fields):
            self.styling, self._fields = shown
            self.columns, self._widths = styling.columns(self.fields), {}

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def pick(self) -> Row | None:
        """The current row, which the cursor then stays on as the rows move."""
        self.move(0)
        return self.current

    @property
    def follows(self) -> bool:
        """Whether the user has picked a row."""
        return self._followed is not None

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
        self.rows = rows if self.arranged or not rows else self._sorted(self._filtered(rows))
        if self._followed is not None:
            found = (n for n, row in enumerate(self.rows) if self.identity(row) == self._followed)
            self.cursor = next(found, self.cursor)
        self.cursor = max(0, min(self.cursor, len(self.rows) - 1))

    def _filtered(self, rows: Sequence[Row]) -> Sequence[Row]:
        if not (words := self.filter.casefold().split()):
            return rows
        searched = [
            column for column in self.columns if column.is_text or column.field.name == "pid"
        ]

        def matches(row: Row) -> bool:
            text = " ".join(column.text(row) for column in searched).casefold()
            return all(word in text for word in words)

        return [row for row in rows if matches(row)]

    def _sorted(self, rows: Sequence[Row]) -> Sequence[Row]:
        field = next((each.field for each in self.columns if each.field.name == self.sort), None)
        if field is None:
            return rows
        known = [row for row in rows if field.value(row) is not None]
        known.sort(key=field.value, reverse=self._descends(field))
        return known + [row for row in rows if field.value(row) is None]

    def _descends(self, field: Field) -> bool:
        return (field.unit.role == "figure") != self.reverse

    def set_filter(self, text: str) -> None:
        self.filter = text.strip()
        self.rewind()

    def set_sort(self, name: str, *, reverse: bool = False) -> None:
        self.sort, self.reverse = name, reverse
        self.rewind()

    def sort_next(self, step: int = 1) -> None:
        # A key may come before the table has been laid out.
        layout = self._layout(self.size.width or self.app.size.width, self.size.height)
        names = [each.column.field.name for each in layout if each.column.title]
        if self.arranged:
            names = [name for name in self._orders if name in names]
        if names:
            at = names.index(self.sort) if self.sort in names else -1
            self.set_sort(names[(at + step) % len(names)])

    def sort_backwards(self) -> None:
        if self.arranged:
            self.sort_next(-1)
        elif self.sort:
            self.set_sort(self.sort, reverse=not self.reverse)

    def rewind(self) -> None:
        self.cursor, self._followed, self._widths = 0, None, {}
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
        layout = self._layout(width, room) if self.rows else []
        lines = [heading(self.title, self._details(room), width, active=self.active)]
        if not self.rows:
            return [*lines, [], *paragraph(self._why_empty(), width)]
        shown = range(min(len(self.rows) - self._top, room))
        return [*lines, self._titles(layout), *(self._line(at, layout) for at in shown)]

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

    def _layout(self, width: int, room: int) -> list[_Placed]:
        in_view = self.rows[self._top : self._top + room]
        columns = list(self.columns)
        del columns[self.pinned : self.pinned + self.first_column]
        shown = self._fitting([self._measured(column, in_view) for column in columns], width)
        spare = max(0, width - sum(each.width + 1 for each in shown) - 1)
        if main := _main(shown):
            more = max(0, min(spare, _USUAL_NAME - main.width))
            shown[shown.index(main)], spare = main._replace(width=main.width + more), spare - more
        figures = [not (each.column.is_text or each.column.bar) for each in shown]
        # A figure has a space in it, so two part it better from the next.
        padding = spare >= 6 * sum(figures)
        spare -= padding * sum(figures)
        grows = [
            column.grow or _CUT_TEXT_GROW * (column.is_text and cells == _WIDEST_TEXT)
            for column, cells, _ in shown
        ]
        weights, layout = sum(grows), []
        for (column, cells, texts), grow, is_figure in zip(shown, grows, figures, strict=True):
            extra = spare * grow // weights if grow else 0
            spare, weights = spare - extra, weights - grow
            cells += extra + padding * is_figure
            layout.append(
                _Placed(column, cells, self._bars(column, in_view, cells) if column.bar else texts)
            )
        return layout

    def _measured(self, column: Column, rows: Sequence[Row]) -> _Placed:
        """At the least that it needs. Figures are never cut."""
        if column.bar:
            return _Placed(column, _NARROWEST["bar"], ())
        role, texts = column.field.unit.role, list(map(column.text, rows))
        title = min(_WIDEST_TEXT, cell_len(plain(column.title)))
        width = self._widths.get(column) or max(_NARROWEST[role], title)
        if role != "name":
            width = max([width, *map(cell_len, texts)])
        self._widths[column] = width
        return _Placed(column, min(width, _WIDEST_TEXT) if column.is_text else width, texts)

    def _fitting(self, shown: list[_Placed], width: int) -> list[_Placed]:
        """Columns give way by priority. What still does not fit is scrolled to."""
        main = _main(shown)

        def wanted(each: _Placed) -> int:
            column, roomy = each.column, 0
            if column.bar:
                roomy = _ROOMY_BAR
            elif each is main:
                roomy = max(_ROOMY_NAME, width // 4)
            elif column.grow:
                roomy = _ROOMY_OTHER if column.field.unit is PATH else max(_ROOMY_OTHER, width // 6)
            return 1 + max(each.width, roomy)

        over = sum(map(wanted, shown)) - width
        for each in sorted(shown, key=lambda each: each.column.priority)[::-1]:
            if each.column.priority and over >= 0:
                over -= wanted(each)
                shown.remove(each)
        # Half a figure would read as another.
        self._cut_columns = False
        while shown[self.pinned + 1 :] and sum(each.width + 1 for each in shown) > width:
            self._cut_columns = True
            shown.pop()
        return shown

    def _bars(self, column: Column, rows: Sequence[Row], width: int) -> list[str]:
        value = column.field.value
        top = max((abs(value(row) or 0) for row in self.rows), default=0)
        return [bar(abs(value(row) or 0) / top if top else 0, width) for row in rows]

    def _titles(self, layout: list[_Placed]) -> Line:
        line = []
        for column, width, _ in layout:
            title, style = fit(plain(column.title), width).rstrip(), palette.BOLD
            right = not column.is_text
            if title and self.active and column.field.name == self.sort:
                arrow = "▼" if self._descends(column.field) else "▲"
                title, style = (arrow + title if right else title + arrow), palette.KEY
            # The title may take the gap before it, which makes room for the arrow.
            line.append(span(fit(title if right else " " + title, width + 1, right=right), style))
        return line

    def _line(self, at: int, layout: list[_Placed]) -> Line:
        """Of the row that is at that place in view."""
        row = self.rows[self._top + at]
        marked = bool(self.marks) and self.identity(row) in self.marks
        related = bool(self.related) and self.identity(row) in self.related
        cursor = None
        if self._top + at == self.cursor and (self.active or self.keeps_cursor):
            cursor = palette.CURSOR if self.active else palette.RESTING_CURSOR
        line: Line = []
        for column, width, texts in layout:
            if column.bar and column.bar.draw:
                line += [span(" "), *column.bar.draw(row, width)]
                continue
            style = column.style(row) if column.style else palette.PLAIN
            if not column.bar:
                style = cursor or (palette.MARKED if marked or related else style)
            gap = " " if line else "*" if marked else ">" if related else " "
            text = fit(shortened(texts[at], width), width, right=not (column.is_text or column.bar))
            line.append(Segment(gap + text, style))
        return list(Segment.simplify(line))
