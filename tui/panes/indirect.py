"""Calls through a pointer, and the targets of the one that the cursor is on."""

from typing import Any

from blockwatt.analysis.reports.indirect import (
    NO_CALLS,
    SITES,
    TARGETS,
    IndirectSite,
    Target,
    indirect_sites,
)
from blockwatt.analysis.run.question import Question
from blockwatt.tui.common.host import Host, Place, Watch
from blockwatt.tui.common.paired import PairedPane
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.table import TableBox

_SITES = Styling(
    styles={"shape": lambda r: palette.WARNING if r.shape == "many" else palette.PLAIN}
)
_TARGETS = Styling(bars=[Bar()])


class Indirect(PairedPane[IndirectSite, Target]):
    def __init__(self, host: Host) -> None:
        super().__init__(
            host,
            TableBox("Indirect calls", SITES, lambda row: row.pc, _SITES, sort="calls"),
            TableBox("Targets", TARGETS, lambda r: (r.function_id, r.name), _TARGETS, sort="calls"),
        )

    def details(self, row: IndirectSite) -> tuple[Target, ...]:
        return row.targets

    def place(self, row: IndirectSite | Target) -> Place:
        return Place(row.function_id, pc=row.pc)

    def watches(self) -> list[Watch[Any]]:
        def fetch(q: Question) -> tuple[tuple[IndirectSite, ...], bool]:
            return indirect_sites(q)[: q.limit], q.profile.facts.run.calls

        return [self.watching(fetch, self._set, "indirect")]

    def _set(self, found: tuple[tuple[IndirectSite, ...], bool]) -> None:
        self.upper.empty = "No call through a pointer was traced." if found[1] else NO_CALLS
        self.upper.set_rows(found[0])
