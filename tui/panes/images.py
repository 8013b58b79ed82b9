"""Cost by program and library."""

import glob
from dataclasses import replace

from blockwatt.analysis.calls.snapshots import ImageRow
from blockwatt.base.units import percent
from blockwatt.tui.common import columns
from blockwatt.tui.common.host import Host
from blockwatt.tui.common.pane import TablePane
from blockwatt.tui.widgets import text
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import Column, Table

_COLUMNS: list[Column[ImageRow]] = [
    Column("Image", lambda row: row.image.rpartition("/")[2], 14, grow=2),
    Column("Path", lambda row: row.image, 20, grow=4, needs=120, field="image"),
    Column("Functions", lambda row: row.functions, 9, text.count, field="functions"),
    Column("Calls in", lambda row: row.calls, 8, text.count, field="calls"),
    Column("Cycles", lambda row: row.self_cost.cycles, 7, text.count, field="cycles"),
    Column("Energy", lambda row: row.self_cost.joules, 7, text.joules, field="joules"),
    columns.share(),
    Column("Incl", lambda row: row.inclusive_share, 6, percent, field="inclusive_share"),
    columns.share_bar(columns.accent, needs=100, grow=2),
]


class Images(TablePane[ImageRow]):
    def __init__(self, host: Host) -> None:
        table = Table("Images", _COLUMNS, lambda row: row.image, sort="Energy")
        super().__init__(
            host,
            table,
            lambda session, scope: session.graph(replace(scope, images=("*",))).images(),
        )

    def keys(self) -> list[Key]:
        return [
            Key("enter", self._enter, "this image alone"),
            Key("a", lambda: self._narrow("*"), "all images"),
            *self.table_keys(),
        ]

    def _enter(self) -> None:
        if row := self.table.current:
            self.table.move(0)
            self._narrow(glob.escape(row.image))
            self.host.visit("Functions")

    def _narrow(self, pattern: str) -> None:
        self.host.narrow(replace(self.host.scope, images=(pattern,)))
