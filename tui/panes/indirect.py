"""Calls through a pointer, and the targets of the one that the cursor is on."""

from typing import TYPE_CHECKING, Any

from blockwatt.analysis.calls.snapshots import IndirectSite, Target
from blockwatt.analysis.reports.indirect import NO_CALLS, IndirectCalls
from blockwatt.tui.common import columns
from blockwatt.tui.common.host import Host, Place, Watch
from blockwatt.tui.common.paired import PairedPane
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.table import MOST_ROWS, Column, Table

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session

_SITES: list[Column[IndirectSite]] = [
    Column("Call site", lambda row: row.name, 16, grow=3, field="name"),
    columns.image(needs=100),
    Column(
        "Shape",
        lambda row: row.shape,
        5,
        style=lambda row: palette.WARNING if row.shape == "many" else palette.PLAIN,
        field="shape",
    ),
    Column("Targets", lambda row: len(row.targets), 7, text.count, field="targets"),
    Column("Calls", lambda row: row.calls, 7, text.count, field="calls"),
    Column("Mispred", lambda row: row.mispredictions, 7, text.count, field="mispredictions"),
    columns.cycles(),
    columns.energy(needs=90),
]
_TARGETS: list[Column[Target]] = [
    Column("Target", lambda row: row.name, 16, grow=3, field="name"),
    columns.image(),
    Column("Calls", lambda row: row.calls, 7, text.count, field="calls"),
    columns.share(),
    columns.share_bar(columns.accent),
]


class Indirect(PairedPane[IndirectSite, Target]):
    def __init__(self, host: Host) -> None:
        super().__init__(
            host,
            Table("Indirect calls", _SITES, lambda row: row.pc, sort="Calls"),
            Table("Targets", _TARGETS, lambda row: (row.function_id, row.name), sort="Calls"),
        )

    def details(self, row: IndirectSite) -> tuple[Target, ...]:
        return row.targets

    def place(self, row: IndirectSite | Target) -> Place:
        return Place(row.function_id, pc=row.pc)

    def watches(self) -> list[Watch[Any]]:
        scope = self.host.scope

        def fetch(session: "Session") -> tuple[tuple[IndirectSite, ...], bool]:
            sites = session.part(IndirectCalls).sites(session.graph(scope))
            return sites[:MOST_ROWS], session.facts.run.calls

        return [Watch(fetch, self._set, "indirect")]

    def _set(self, found: tuple[tuple[IndirectSite, ...], bool]) -> None:
        self.upper.empty = "No call through a pointer was traced." if found[1] else NO_CALLS
        self.upper.set_rows(found[0])
