"""Where cycles and joules go: issue, stalls, misses and mispredictions."""

from typing import Any

from rich.style import Style
from textual.app import ComposeResult

from blockwatt.analysis.reports import breakdown
from blockwatt.analysis.reports.breakdown import Part, ProcessParts, Term, by_process_fields
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.session.overview import Overview
from blockwatt.base import units
from blockwatt.costs.models.registry import model_named
from blockwatt.costs.models.terms import TERMS
from blockwatt.tui.common import misses
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.canvas import Line, flow, span
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import TableBox

_COLOURS = (2, 3, 1, 5, 4, 6)


def _colour(index: int) -> int:
    return _COLOURS[index % len(_COLOURS)]


def _term(term: Term) -> Line:
    heading = TERMS[term.name].heading if term.name in TERMS else term.name
    return [span(f"  {heading} "), span(units.joules(term.elapsed_joules), palette.BOLD)]


class Breakdown(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        styling = Styling(
            {"seconds": None},
            styles={"name": self._ink},
            labels={"name": self._marked},
            bars=[Bar(name, self._ink, 8, beside=True) for name in ("cycle_share", "share")],
        )
        self._parts = ReportBox[Part](
            "Cycles and joules", "part", lambda part: part.name, styling, sort=None
        )
        self.table: TableBox[ProcessParts] = TableBox("Each process", [], lambda row: row.pid)
        self._terms = Caption()
        self._joules_by_term: list[Line] = []
        self._metric = "cycles"

    def compose(self) -> ComposeResult:
        yield from (self._parts, self._terms, self.table)

    def lay_out(self) -> None:
        boxes: list[TableBox[Any]] = [self._parts, self.table]
        show_only(boxes, boxes[self.zoomed :])
        self._parts.styles.height = max(3, len(self._parts.rows) + 2)
        terms = [] if self.zoomed else self._joules_by_term
        self._terms.set_lines(
            flow([[span(" Terms:")], *terms], self.app.size.width) if terms[1:] else []
        )

    def watches(self) -> list[Watch[Any]]:
        def fetch(q: Question) -> tuple[breakdown.Breakdown, list[Term]]:
            found = breakdown.breakdown(q)
            return found, breakdown.terms(q, found)

        return [self.watching(fetch, self._set, "breakdown")]

    def show(self, overview: Overview) -> None:
        model = overview.status.model
        self._parts.detail = (
            misses.uncertainty(overview)
            if model_named(model).uses_events
            else f"the {model} model has one part; d picks a model"
        )
        self._parts.empty, self.table.empty = self.why_no_counts(), ""

    def _set(self, answer: tuple[breakdown.Breakdown, list[Term]]) -> None:
        found, terms = answer
        ran = any(part.cost.cycles for part in found.parts)
        self._parts.set_rows(found.parts if ran else ())
        self._joules_by_term = [_term(term) for term in terms if term.elapsed_joules]
        bar = Bar(self._metric, grow=16, draw=self._stacked)
        self.table.detail = f"in shares of its {self._metric}"
        self.table.show(Styling(bars=[bar]), by_process_fields(found, self._metric))
        self.table.set_rows(found.processes if ran else ())

    def _ink(self, part: Part) -> Style:
        return palette.ink(_colour(self._parts.given.index(part)))

    def _marked(self, part: Part) -> str:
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
