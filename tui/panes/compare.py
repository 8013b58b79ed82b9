"""This run beside another."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rich.style import Style
from textual.app import ComposeResult

from blockwatt.analysis.compare import text as words
from blockwatt.analysis.compare.comparison import Side
from blockwatt.analysis.compare.result import METRICS, Comparison
from blockwatt.analysis.reports.kind import costs
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.session import Session
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.analysis.table.model import HERTZ, NAME, NUMBER, Field
from blockwatt.tui.common import transfers
from blockwatt.tui.common.comparing import ComparingPane, verdict
from blockwatt.tui.common.host import Host, Job, Watch
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.dialogs import Choice
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import TableBox

_MOST_OFFERED = 30


class Runs(ComparingPane):
    """Visit it with the path of the run to compare with."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._sides = TableBox[int]("Runs", [], lambda side: side)
        self._notes = Caption()
        self._notes.display = False
        self.differences.title = "Runs"
        self.differences.empty = "Press o to pick an earlier run, and see what has changed since."
        self._baseline: Viewer | None = None

    def compose(self) -> ComposeResult:
        yield from (self._sides, self.differences, self._notes)

    def arrive(self, path: str) -> None:
        self.host.submit(Job(partial(self._open, path=path), self.host.say))

    def _open(self, _: Session, path: str) -> str:
        """Like all that touches the baseline, it runs on the worker thread."""
        opened = Viewer(path)
        self._close()
        self._baseline = opened
        return f"Comparing with {path}."

    def _close(self, _: object = None) -> None:
        if self._baseline:
            self._baseline.close()

    def on_unmount(self) -> None:
        self.host.submit(Job(self._close))

    def watches(self) -> list[Watch[Any]]:
        def sides(session: Session) -> list[Side]:
            assert self._baseline
            self._baseline.refresh()
            # PIDs and windows of two runs do not match up.
            status = session.status()
            part = Scope(images=scope.images or status.only_images)
            baseline = Side(self._baseline, part, model=status.model)
            device = session.priced()[0].device
            if self._baseline.status().isa in device.isas:
                # Priced alike, so that what differs is the runs.
                baseline = replace(baseline, device=device)
            return [baseline, Side(session, part)]

        scope = self.host.scope
        return [self.comparing(sides, "runs")] if self._baseline else []

    def take(self, found: Comparison) -> None:
        if found is not self.found:
            self._sides.detail = f"(the baseline, then this run) {found.headline.name}"
            self._sides.show(*_side_table(found))
            self._sides.set_rows(range(len(found.labels)))
        super().take(found)

    def lay_out(self) -> None:
        self._sides.display = bool(self.found) and not self.zoomed
        self._sides.styles.height = len(self._sides.rows) + 2
        found, overview = self.found, self.host.overview
        own = overview.notes if overview else ()
        # Notes on one side begin with its letter; those on this run are in its own pane.
        others = [n for n in found.notes if n not in own and n[1:2] != ":"] if found else []
        self._notes.set_text("" if self.zoomed else " ".join(others), palette.WARNING, 2)

    def titles(self) -> list[str]:
        return ["Baseline", "This run"]

    def keys(self) -> list[Key]:
        pick = Key("o enter", self._offer, "other run")
        return [pick, *super().keys()] if self.found else [pick]

    def _offer(self) -> None:
        def ask() -> None:
            transfers.load(self.host, "Compare with the run", self._open)

        def show(paths: list[str]) -> None:
            choices = [Choice(path, partial(self.arrive, path)) for path in paths]
            if choices:
                self.host.choose("Compare with", [*choices, Choice("Another file…", ask, key="o")])
            else:
                ask()

        self.host.submit(Job(lambda s: _runs_beside(s.status().path), show))


def _runs_beside(path: str) -> list[str]:
    """Newest first."""
    own = Path(path)
    found = [each for each in own.parent.glob("*.duckdb") if each != own and each.is_file()]
    found.sort(key=lambda each: each.stat().st_mtime, reverse=True)
    return [str(each) for each in found[:_MOST_OFFERED]]


def _side_table(found: Comparison) -> tuple[Styling, list[Field]]:
    """Its rows are the sides' numbers."""
    total = found.headline
    fields = [
        Field("name", NAME, " ", of=lambda side: found.labels[side]),
        Field("frequency_hz", HERTZ, "clock", of=lambda side: found.sides[side].frequency_hz),
    ]

    def change(metric: str, side: int) -> str:
        return words.change(total, metric, side) if side else ""

    def style(metric: str, side: int) -> Style:
        return verdict(total.difference(metric, side))

    styles = {}
    for cost in costs(instructions=1):
        if (metric := cost.name) not in METRICS:
            continue
        ratio = Field(f"{metric}_ratio", NUMBER, " ", cost.priority, partial(total.ratio, metric))
        fields += [
            replace(cost, of=partial(total.value, metric)),
            replace(ratio, label=partial(change, metric)),
        ]
        styles[ratio.name] = partial(style, metric)
    return Styling(styles=styles, bars=[Bar(found.metric, grow=6)]), fields
