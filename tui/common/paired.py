"""A pane of two tables, of which the lower has the details of the upper's row."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from textual.app import ComposeResult

from blockwatt.tui.common.host import Host, Place
from blockwatt.tui.common.pane import Back, Pane, show_only
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import Row, TableBox

Detail = TypeVar("Detail")


class PairedPane(Pane, Generic[Row, Detail]):
    def __init__(self, host: Host, upper: TableBox[Row], lower: TableBox[Detail]) -> None:
        super().__init__(host)
        self.upper, self.lower = upper, lower
        upper.keeps_cursor, lower.empty = True, ""
        self.table: TableBox[Any] = upper

    def details(self, row: Row) -> Sequence[Detail]:
        return ()

    def place(self, row: Row | Detail) -> Place | None:
        """Where Enter leads."""
        return None

    def compose(self) -> ComposeResult:
        yield from (self.upper, self.lower)

    def lay_out(self) -> None:
        row = self.upper.current
        self.lower.set_rows(self.details(row) if row else ())
        self.table = self.table if row else self.upper
        boxes: list[TableBox[Any]] = [self.upper, self.lower]
        show_only(boxes, [self.table] if self.zoomed or not row else boxes)
        self.upper.styles.height, self.lower.styles.height = "3fr", "2fr"

    def keys(self) -> list[Key]:
        cross = Key("o", self._cross, self._other.title.lower())
        return [Key("enter a", self._enter, "source"), cross, *self.table_keys()]

    def back(self) -> Back:
        up = self.upper.title.lower(), self._cross
        return super().back() or (up if self.table is self.lower else None)

    @property
    def _other(self) -> TableBox[Any]:
        return self.upper if self.table is self.lower else self.lower

    def _cross(self) -> None:
        self.upper.move(0)
        self.table = self._other

    def _enter(self) -> None:
        if (row := self.table.pick()) and (place := self.place(row)):
            self.host.visit("Source", place)
