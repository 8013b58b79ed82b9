"""The columns of cache misses and mispredictions, and the key that brings them in."""

from collections.abc import Sequence
from typing import Any, Literal

from blockwatt.analysis.run.snapshots import Overview
from blockwatt.base.units import percent
from blockwatt.tui.common.host import Host
from blockwatt.tui.widgets import text
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import Column, Table

ORDERS: dict[str, Literal["l1i", "l1d", "l2", "mispredictions"]] = {
    "L1I": "l1i",
    "L1D": "l1d",
    "L2": "l2",
    "Mispred": "mispredictions",
}


def _column(title: str, name: str) -> Column[Any]:
    field = name if name == "mispredictions" else f"{name}_misses"
    return Column(
        title, lambda row: row.misses and getattr(row.misses, name), 7, text.count, field=field
    )


COLUMNS = [_column(title, name) for title, name in ORDERS.items()]


def uncertainty(overview: Overview) -> str:
    errors = overview.miss_errors
    if errors is None:
        return "with no misses recorded"
    known = [
        f"{title} ±{percent(error)}".replace("±<", "<")
        for title, name in ORDERS.items()
        if (error := getattr(errors, name))
    ]
    return f"sampled: {', '.join(known)}" if known else "with exact misses"


class Switch:
    """Swaps the columns of some tables for those with misses, and back."""

    def __init__(
        self, host: Host, tables: Sequence[tuple[Table[Any], Sequence[Column[Any]]]]
    ) -> None:
        self._host = host
        self._tables = [(table, (table.columns, other)) for table, other in tables]
        self._on = False

    @property
    def detail(self) -> str:
        """For the tables' headings; empty while costs are shown."""
        return uncertainty(self._host.overview) if self._on and self._host.overview else ""

    def keys(self) -> list[Key]:
        return [Key("m", self._switch, "costs" if self._on else "misses")]

    def _switch(self) -> None:
        overview = self._host.overview
        if not (self._on or (overview and overview.misses)):
            self._host.say("The run holds no misses. They are recorded unless --cache is off.")
            return
        self._on = not self._on
        for table, columns in self._tables:
            table.columns = columns[self._on]
            if all(column.title != table.sort for column in table.columns):
                table.set_sort("Energy")
