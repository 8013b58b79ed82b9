"""One function's source beside its disassembly, with the cost of each line."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import groupby
from posixpath import basename
from typing import Any

from rich.style import Style
from textual.app import ComposeResult
from textual.containers import Container

from blockwatt.analysis.reports.causes import explained
from blockwatt.analysis.reports.lines import ANNOTATED, SOURCE
from blockwatt.analysis.session.session import Session
from blockwatt.analysis.source.annotate import Annotated, SourceLine
from blockwatt.analysis.source.listing import AnnotatedInstruction
from blockwatt.analysis.table.model import Table
from blockwatt.tui.common.host import Host, Place, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import TableBox

_Row = SourceLine | AnnotatedInstruction

#: On a narrower screen, the source is above the disassembly.
_BESIDE_COLUMNS = 150
#: The line of the row that begins a file.
_HEADING = 0


def _look(row: SourceLine) -> Style:
    if row.line == _HEADING:
        return palette.BOLD
    return palette.PLAIN if row.cost else palette.FAINT


def _compact(row: SourceLine) -> str:
    """With half its indentation, since it shares the screen."""
    line = row.text or ""
    return line[(len(line) - len(line.lstrip(" "))) // 2 :]


def _joules(row: _Row) -> float:
    cost = row.inclusive or row.cost
    return cost.joules if cost else 0.0


def _line_of(row: _Row) -> Hashable:
    return row.file, row.line


def _with_headings(lines: Sequence[SourceLine]) -> list[SourceLine]:
    """The box's own heading names the first file."""
    found: list[SourceLine] = []
    for file, own in groupby(lines, lambda line: line.file):
        found += [SourceLine(file, _HEADING, f"── {basename(file)}")] * bool(found)
        found += own
    return found


def _stylings(usual: Styling) -> dict[bool, Styling]:
    """By whether any row calls. Inclusive costs then take the place of the bar, if need be."""
    hidden = dict.fromkeys(("inclusive_joules", "inclusive_cycles"))
    order = {"inclusive_joules": 0, "inclusive_cycles": 13}
    return {False: replace(usual, priorities=hidden), True: replace(usual, priorities=order)}


_BARS = [Bar("joules", grow=0, beside=True)]
_LINES = _stylings(
    Styling(
        last=["cause", "source"],
        styles={"line": _look, "source": _look},
        labels={"source": _compact, "line": lambda row: str(row.line or "")},
        bars=_BARS,
    )
)
_CODE = _stylings(Styling(last=["cause", "instruction"], bars=_BARS))


class Source(Pane):
    """Visit it with a function's id, or with a `Place`."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._lines = TableBox[SourceLine]("Source", SOURCE, _line_of, _LINES[False])
        self._code = TableBox[AnnotatedInstruction](
            "Disassembly", ANNOTATED, lambda row: row.pc, _CODE[False]
        )
        self._lines.keeps_cursor = True
        self._boxes = Container(self._lines, self._code)
        self._why, self._notes = Caption(), Caption()
        self.table: TableBox[Any] = self._lines
        self._place: Place | None = None
        self._found: Annotated | None = None

    def compose(self) -> ComposeResult:
        yield from (self._boxes, self._why, self._notes)

    def arrive(self, subject: int | Place) -> None:
        self._place = subject if isinstance(subject, Place) else Place(subject)
        self._found = None
        for table in (self._lines, self._code):
            table.empty, table.detail, table.sort = "Loading…", "", None
            table.set_rows(())
            table.set_filter("")

    def lay_out(self) -> None:
        boxes: list[TableBox[Any]] = [self._lines, self._code]
        both = self._has_both and not self.zoomed
        show_only(boxes, boxes if both else [self.table])
        beside = self.app.size.width >= _BESIDE_COLUMNS
        self._boxes.styles.layout = "horizontal" if beside else "vertical"
        self._code.styles.margin = (0, 0, 0, int(both and beside))
        for box in boxes:
            box.styles.height = (
                "1fr" if beside or not both else "3fr" if box is self.table else "2fr"
            )
        self._follow()
        row = self.table.current
        self._why.set_line(explained(row) if row else "")
        self._notes.set_text(" ".join(self._found.notes) if self._found else "", palette.WARNING, 2)

    @property
    def _has_both(self) -> bool:
        """An interpreted function has lines alone."""
        return bool(self._lines.given and self._code.given)

    def _follow(self) -> None:
        """Brings the other side to the line that the cursor is on."""
        row = self.table.current
        line = _line_of(row) if row else None
        ours = [each for each in self._code.rows if each.file and _line_of(each) == line]
        self._code.related = {each.pc for each in ours}
        if self.table is self._code and ours:
            self._lines.follow(line)
        elif ours and (self._code.current not in ours or not self._code.follows):
            self._code.follow(max(ours, key=_joules).pc, centre=True)
        if current := self._lines.current:
            self._lines.detail = basename(current.file)

    def watches(self) -> list[Watch[Any]]:
        scope, place = self.host.scope, self._place
        if place is None:
            return []

        def fetch(session: Session) -> Annotated:
            return session.calls.annotate(*session.priced(scope), place.function_id)

        return [Watch(fetch, self._set, ("source", place.function_id))]

    def _set(self, found: Annotated) -> None:
        first, self._found = self._found is None, found
        self._code.detail = f"of {found.function}"
        self._code.empty = "None of its instructions ran in this part of the run."
        rows: list[_Row] = [*found.lines, *found.instructions]
        calls = any(row.inclusive for row in rows)
        self._lines.show(_LINES[calls])
        self._code.show(_CODE[calls])
        self._lines.set_rows(_with_headings(found.lines))
        self._code.set_rows(found.instructions)
        if not found.lines:
            self.table = self._code
        if first and (place := self._place):
            at_pc = place.pc is not None and bool(found.instructions)
            self.table = self._code if at_pc or not found.lines else self._lines
            if at_pc:
                self._code.follow(place.pc, centre=True)
            elif place.file:
                self._lines.follow((place.file, place.line), centre=True)
            else:
                self._by_cost(0)

    def keys(self) -> list[Key]:
        both = self._has_both
        left, right = (self._lines, self._code) if both else (self.table, self.table)
        return [
            Key("left h", lambda: self._go(left), "side" * both, "←→"),
            Key("right l", lambda: self._go(right)),
            Key("n", lambda: self._by_cost(1), "next costliest"),
            Key("N", lambda: self._by_cost(-1)),
            Key("s S", lambda: self.host.say("Code keeps its order; n goes by cost.")),
            *self.table_keys(),
        ]

    def rows_to_export(self) -> Callable[[Session], Table]:
        if self.table is self._code:
            return super().rows_to_export()
        rows = [row for row in self._lines.rows if row.line != _HEADING]
        return lambda _: Table(SOURCE, rows)

    def _go(self, side: TableBox[Any]) -> None:
        self.table = side

    def _by_cost(self, step: int) -> None:
        """To the next row in order of energy, with its calls; with no step, to the first."""
        table, joules = self.table, self._line_joules() if self.table is self._lines else _joules
        if ranked := sorted(filter(joules, table.rows), key=joules, reverse=True):
            at = ranked.index(table.current) + step if step and table.current in ranked else 0
            table.follow(table.identity(ranked[at % len(ranked)]), centre=True)

    def _line_joules(self) -> Callable[[_Row], float]:
        """By its instructions, if there are any: an inlined callee has lines of its own."""
        if not self._code.given:
            return _joules
        sums: defaultdict[Hashable, float] = defaultdict(float)
        for each in self._code.given:
            sums[_line_of(each)] += _joules(each)
        return lambda row: sums[_line_of(row)]
