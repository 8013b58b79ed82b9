"""Cost by program and library."""

import glob
from dataclasses import replace
from posixpath import basename
from typing import Any

from blockwatt.analysis.reports.functions import ImageRow
from blockwatt.tui.common import misses
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import ReportPane
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets.columns import SPARE, Bar, Styling
from blockwatt.tui.widgets.keys import Key

_STYLING = Styling(
    {"seconds": None, "instructions": SPARE, "functions": 0} | dict.fromkeys(misses.NAMES, SPARE),
    last=["inclusive_share"],
    labels={"name": lambda row: basename(row.name)},
    bars=[Bar()],
)


class Images(ReportPane[ImageRow]):
    def __init__(self, host: Host) -> None:
        super().__init__(host, ReportBox("Images", "image", lambda row: row.name, _STYLING))

    def watches(self) -> list[Watch[Any]]:
        return [self.table.rows_watch(replace(self.host.scope, images=("*",)), then=self.take)]

    def keys(self) -> list[Key]:
        return [
            Key("enter", self._enter, "this image alone"),
            Key("a", lambda: self._narrow("*"), "all images"),
            *self.table_keys(),
        ]

    def _enter(self) -> None:
        row = self.table.pick()
        if row and row.interpreted:
            self.host.say("Only native code is shown alone. In Functions, / finds a file's own.")
        elif row:
            self._narrow(glob.escape(row.name))
            self.host.visit("Functions")

    def _narrow(self, pattern: str) -> None:
        self.host.narrow(replace(self.host.scope, images=(pattern,)))
