"""What a screen adds to a table's declaration, and the columns that come of the two."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rich.style import Style

from blockwatt.analysis.table.model import ID, PATH, Field
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.canvas import Line
from blockwatt.tui.widgets.text import capitalized, plain

#: A line begins with what it is of, and ends with its figures.
_PLACES = {"id": 0, "name": 1, "text": 1, "figure": 2}
_BAR_PRIORITY = 10
#: The priority of a column that gives way even before a bar does.
SPARE = _BAR_PRIORITY + 1

Styler = Callable[[Any], Style]


def by_process(row: Any) -> Style:
    return Style() if row.pid is None else palette.process_style(row.pid)


def accent(_: object) -> Style:
    return palette.ACCENT


@dataclass(frozen=True)
class Bar:
    """Draws a field's value against the largest in the table."""

    field: str = "share"
    style: Styler = accent
    #: Its weight when spare cells are shared out. The main name's is 4.
    grow: int = 2
    #: Whether it follows its field, rather than ending the line.
    beside: bool = False
    #: Fills its cells in its own way.
    draw: Callable[[Any, int], Line] | None = None


@dataclass(frozen=True, eq=False)
class Column:
    field: Field
    priority: int
    style: Styler | None = None
    label: Callable[[Any], str] | None = None
    bar: Bar | None = None
    grow: int = 0

    @property
    def title(self) -> str:
        """A heading that is the field's very name, as of a column of SQL, keeps its case."""
        title = "" if self.bar else self.field.title.strip()
        return title if self.field.heading == self.field.name else capitalized(title)

    @property
    def is_text(self) -> bool:
        return not self.bar and self.field.unit.role in ("name", "text")

    def text(self, row: Any) -> str:
        return plain(self.label(row) if self.label else self.field.text(row, brief=True))


@dataclass(frozen=True)
class Styling:
    """All by the name of a field. One that it does not name is shown as it is declared."""

    #: In place of those declared. None hides a field.
    priorities: Mapping[str, int | None] = field(default_factory=dict)
    #: If there are any, no other field shows: each with its priority, in the order to show them.
    only: Mapping[str, int] = field(default_factory=dict)
    #: These end the line.
    last: Sequence[str] = ()
    styles: Mapping[str, Styler] = field(default_factory=dict)
    labels: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)
    bars: Sequence[Bar] = ()
    #: Whether the fields keep their order, rather than ids and names coming first.
    ordered: bool = False

    def columns(self, fields: Sequence[Field]) -> list[Column]:
        order = [*self.only, *self.last]

        def place(each: Field) -> tuple[int, int]:
            named = order.index(each.name) if each.name in order else -1
            return named, 0 if self.ordered else _PLACES[each.unit.role]

        columns: list[Column] = []
        for each in sorted(fields, key=place):
            priority = self.priorities.get(each.name, each.priority)
            if priority is None or (self.only and each.name not in self.only):
                continue
            grow = 0
            if each.unit.role == "name":
                main = not any(column.grow for column in columns)
                grow = 4 if main else 1 if each.unit is PATH else 3
            priority, label = self.only.get(each.name, priority), self.labels.get(each.name)
            is_pid = each.name == "pid" and each.unit is ID
            style = self.styles.get(each.name, by_process if is_pid else None)
            columns.append(Column(each, priority, style, label, grow=grow))
        for bar in self.bars:
            for at, column in enumerate(columns):
                if column.field.name == bar.field:
                    drawn = Column(column.field, _BAR_PRIORITY, bar.style, bar=bar, grow=bar.grow)
                    columns.insert(at + 1 if bar.beside else len(columns), drawn)
                    break
        return columns
