"""Where cycles and joules go: issue, stalls, misses and mispredictions."""

from collections.abc import Sequence
from typing import Any

from textual.app import ComposeResult

from blockwatt.analysis.run import snapshots as shots
from blockwatt.analysis.run.snapshots import Part
from blockwatt.base.units import percent
from blockwatt.costs.models.registry import model_named
from blockwatt.tui.common import misses
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.canvas import Line, flow, span
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import Column, Table

_COLOURS = (2, 3, 1, 5, 4, 6)
_TERMS = {"instructions": "instr", "l1": "L1", "l2": "L2", "dram": "DRAM"}
_Process = tuple[int, str, tuple[Part, ...]]


def _colour(index: int) -> int:
    return _COLOURS[index % len(_COLOURS)]


def _sum(parts: Sequence[Part], metric: str) -> float:
    return float(sum(getattr(part, metric) for part in parts))


def _share(part: Part, parts: Sequence[Part], metric: str) -> float:
    return float(getattr(part, metric) / (_sum(parts, metric) or 1))


class Breakdown(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._parts = Table[Part]("Cycles and joules", [], lambda part: part.name)
        self._processes = Table[_Process]("Each process", [], lambda row: row[0])
        self._processes.active = True
        self._terms = Caption()
        self._joules_by_term: list[Line] = []
        self._metric = "cycles"

    def compose(self) -> ComposeResult:
        yield from (self._parts, self._terms, self._processes)

    @property
    def table(self) -> Table[_Process]:
        return self._processes

    def lay_out(self) -> None:
        boxes: list[Table[Any]] = [self._parts, self._processes]
        show_only(boxes, boxes[self.zoomed :])
        self._parts.styles.height = max(3, len(self._parts.rows) + 2)
        terms = [] if self.zoomed else self._joules_by_term
        self._terms.set_lines(
            flow([[span(" Terms:")], *terms], self.app.size.width) if terms[1:] else []
        )

    def watches(self) -> list[Watch[Any]]:
        scope = self.host.scope
        return [Watch(lambda session: session.breakdown(scope), self._set, "breakdown")]

    def show(self, overview: shots.Overview) -> None:
        model = overview.status.model
        self._parts.detail = (
            misses.uncertainty(overview)
            if model_named(model).uses_events
            else f"the {model} model has one part; d picks a model"
        )
        self._parts.empty, self._processes.empty = self.why_no_counts(), ""

    def _set(self, found: shots.Breakdown) -> None:
        parts = found.parts if _sum(found.parts, "cycles") else ()
        self._parts.columns = self._part_columns(parts)
        self._parts.set_rows(parts)
        self._joules_by_term = [
            [span(f"  {_TERMS.get(name, name)} "), span(text.joules(joules), palette.BOLD)]
            for name, joules in found.terms
            if joules
        ]
        self._processes.detail = f"in shares of its {self._metric}"
        self._processes.columns = self._process_columns(parts)
        self._processes.set_rows(found.processes if parts else ())

    def _part_columns(self, parts: Sequence[Part]) -> list[Column[Part]]:
        def ink(part: Part) -> Any:
            return palette.ink(_colour(parts.index(part)))

        def name(part: Part) -> str:
            return f"{palette.pattern(parts.index(part)) if patterned else '■'} {part.name}"

        patterned = self._parts.patterned
        return [
            Column("Part", name, 16, style=ink),
            Column("Cycles", lambda part: part.cycles, 7, text.count),
            Column("Share", lambda part: _share(part, parts, "cycles"), 6, percent),
            Column("", lambda part: part.cycles, 4, grow=1, style=ink, bar=True),
            Column("Energy", lambda part: part.joules, 7, text.joules),
            Column("Share", lambda part: _share(part, parts, "joules"), 6, percent),
            Column("", lambda part: part.joules, 4, grow=1, style=ink, bar=True),
        ]

    def _process_columns(self, parts: Sequence[Part]) -> list[Column[_Process]]:
        metric, patterned = self._metric, self._parts.patterned

        def share(index: int, name: str) -> Column[_Process]:
            return Column(
                name.replace("mispredictions", "mispred").title(),
                lambda row: _share(row[2][index], row[2], metric),
                max(6, min(7, len(name))),
                percent,
                field=f"{name}_share_of_{metric}",
            )

        def stacked(row: _Process, width: int) -> Line:
            line, reached, drawn = [], 0.0, 0
            for index, part in enumerate(row[2]):
                reached += _share(part, row[2], metric) * width
                glyphs = (palette.pattern(index) if patterned else "█") * (round(reached) - drawn)
                line.append(span(glyphs, palette.ink(_colour(index))))
                drawn += len(glyphs)
            return line

        title, show = ("Cycles", text.count) if metric == "cycles" else ("Energy", text.joules)
        return [
            Column("PID", lambda row: row[0], 5, str, field="pid"),
            Column("Process", lambda row: row[1], 10, grow=1, field="name"),
            Column(title, lambda row: _sum(row[2], metric), 7, show, field=metric),
            *(share(index, part.name) for index, part in enumerate(parts)),
            Column("", lambda _: 0, 6, grow=6, bar=True, draw=stacked),
        ]

    def keys(self) -> list[Key]:
        other = "joules" if self._metric == "cycles" else "cycles"
        return [Key("m", lambda: self._switch(other), f"by {other}"), *self.table_keys()]

    def _switch(self, metric: str) -> None:
        self._metric = metric
