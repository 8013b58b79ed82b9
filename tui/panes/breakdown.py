"""Where cycles and joules go: issue, stalls, misses and mispredictions."""

from typing import TYPE_CHECKING, Any

from rich.style import Style
from textual.app import ComposeResult

from blockwatt.analysis.reports.breakdown import (
    Portion,
    ProcessParts,
    by_process_fields,
    portions,
)
from blockwatt.analysis.run import snapshots as shots
from blockwatt.costs.models.registry import model_named
from blockwatt.costs.models.terms import TERMS
from blockwatt.tui.common import misses
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.canvas import Line, flow, span
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import TableBox

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session

_COLOURS = (2, 3, 1, 5, 4, 6)


def _colour(index: int) -> int:
    return _COLOURS[index % len(_COLOURS)]


class Breakdown(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        styling = Styling(
            {"seconds": None},
            styles={"name": self._ink},
            labels={"name": self._marked},
            bars=[Bar(name, self._ink, 8, beside=True) for name in ("cycle_share", "share")],
        )
        self._parts = ReportBox[Portion](
            "Cycles and joules", "part", lambda part: part.name, styling, sort=None
        )
        self._processes = TableBox[ProcessParts]("Each process", [], lambda row: row.pid)
        self._processes.active = True
        self._terms = Caption()
        self._joules_by_term: list[Line] = []
        self._metric = "cycles"

    def compose(self) -> ComposeResult:
        yield from (self._parts, self._terms, self._processes)

    @property
    def table(self) -> TableBox[ProcessParts]:
        return self._processes

    def lay_out(self) -> None:
        boxes: list[TableBox[Any]] = [self._parts, self._processes]
        show_only(boxes, boxes[self.zoomed :])
        self._parts.styles.height = max(3, len(self._parts.rows) + 2)
        terms = [] if self.zoomed else self._joules_by_term
        self._terms.set_lines(
            flow([[span(" Terms:")], *terms], self.app.size.width) if terms[1:] else []
        )

    def watches(self) -> list[Watch[Any]]:
        scope = self.host.scope

        def fetch(session: "Session") -> tuple[shots.Breakdown, list[Portion]]:
            found = session.breakdown(scope)
            return found, portions(*session.priced(scope), found)

        return [Watch(fetch, self._set, "breakdown")]

    def show(self, overview: shots.Overview) -> None:
        model = overview.status.model
        self._parts.detail = (
            misses.uncertainty(overview)
            if model_named(model).uses_events
            else f"the {model} model has one part; d picks a model"
        )
        self._parts.empty, self._processes.empty = self.why_no_counts(), ""

    def _set(self, answer: tuple[shots.Breakdown, list[Portion]]) -> None:
        found, parts = answer
        ran = any(part.cost.cycles for part in parts)
        self._parts.set_rows(parts if ran else ())
        self._joules_by_term = [
            [
                span(f"  {TERMS[name].heading if name in TERMS else name} "),
                span(text.joules(joules), palette.BOLD),
            ]
            for name, joules in found.terms
            if joules
        ]
        bar = Bar(self._metric, grow=16, draw=self._stacked)
        self._processes.detail = f"in shares of its {self._metric}"
        self._processes.show(Styling(bars=[bar]), by_process_fields(found, self._metric))
        self._processes.set_rows([ProcessParts(*row) for row in found.processes if ran])

    def _ink(self, part: Portion) -> Style:
        return palette.ink(_colour(self._parts.given.index(part)))

    def _marked(self, part: Portion) -> str:
        return f"{self._glyph(self._parts.given.index(part), '■')} {part.name}"

    def _glyph(self, index: int, usual: str) -> str:
        return palette.pattern(index) if self._parts.patterned else usual

    def _stacked(self, row: ProcessParts, width: int) -> Line:
        line, reached, drawn = [], 0.0, 0
        for index in range(len(row.parts)):
            reached += row.part_share(index, self._metric) * width
            glyphs = self._glyph(index, "█") * (round(reached) - drawn)
            line.append(span(glyphs, palette.ink(_colour(index))))
            drawn += len(glyphs)
        return line

    def keys(self) -> list[Key]:
        other = "joules" if self._metric == "cycles" else "cycles"
        return [Key("m", lambda: self._switch(other), f"by {other}"), *self.table_keys()]

    def _switch(self, metric: str) -> None:
        self._metric = metric
