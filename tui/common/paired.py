"""A pane of two tables, of which the lower has the details of the upper's row."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from textual.app import ComposeResult

from blockwatt.tui.common.host import Host, Place
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import Row, TableBox

Detail = TypeVar("Detail")


class PairedPane(Pane, Generic[Row, Detail]):
    def __init__(self, host: Host, upper: TableBox[Row], lower: TableBox[Detail]) -> None:
        super().__init__(host)
        self.upper, self.lower = upper, lower
        upper.keeps_cursor, lower.empty = True, ""
        self._below = False

    def details(self, row: Row) -> Sequence[Detail]:
        return ()

    def place(self, row: Row | Detail) -> Place | None:
        """Where Enter leads."""
        return None

    def compose(self) -> ComposeResult:
        yield from (self.upper, self.lower)

    @property
    def table(self) -> TableBox[Any]:
        return self.lower if self._below else self.upper

    def lay_out(self) -> None:
        row = self.upper.current
        self.lower.set_rows(self.details(row) if row else ())
        self._below &= row is not None
        boxes: list[TableBox[Any]] = [self.upper, self.lower]
        show_only(boxes, [self.table] if self.zoomed or not row else boxes)
        self.upper.styles.height, self.lower.styles.height = "3fr", "2fr"
        self.upper.active, self.lower.active = not self._below, self._below

    def keys(self) -> list[Key]:
        other = (self.upper if self._below else self.lower).title.lower()
        return [
            Key("enter a", self._enter, "source"),
            Key("o", self._cross, other),
            *self.table_keys(),
        ]

    def back(self) -> tuple[str, Callable[[], object]] | None:
        return super().back() or ((self.upper.title.lower(), self._cross) if self._below else None)

    def _cross(self) -> None:
        self.upper.move(0)
        self._below = not self._below

    def _enter(self) -> None:
        if (row := self.table.current) and (place := self.place(row)):
            self.table.move(0)
            self.host.visit("Source", place)
