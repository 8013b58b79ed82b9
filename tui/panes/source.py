"""One function's source beside its disassembly, with the cost of each line."""

from collections.abc import Hashable
from typing import Any

from rich.style import Style
from textual.app import ComposeResult
from textual.containers import Horizontal

from blockwatt.analysis.calls.annotate import Annotated, AnnotatedInstruction, SourceLine
from blockwatt.analysis.reports.functions import ANNOTATED, SOURCE
from blockwatt.analysis.session.session import Session
from blockwatt.tui.common.host import Host, Place, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import TableBox


def _idle(row: SourceLine) -> Style:
    return palette.PLAIN if row.cost else palette.FAINT


def _compact(row: SourceLine) -> str:
    """With half its indentation, since it has half a screen."""
    line = row.text or ""
    return line[(len(line) - len(line.lstrip(" "))) // 2 :]


def _joules(row: SourceLine | AnnotatedInstruction) -> float:
    return row.cost.joules if row.cost else 0.0


def _line_of(row: SourceLine | AnnotatedInstruction) -> Hashable:
    return row.file, row.line


_BARS = [Bar("joules", grow=0, beside=True)]
_LINES = Styling(
    last=["source"],
    styles={"line": _idle, "source": _idle},
    labels={"source": _compact},
    bars=_BARS,
)
_CODE = Styling(last=["instruction"], bars=_BARS)


class Source(Pane):
    """Visit it with a function's id, or with a `Place`."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._lines = TableBox[SourceLine]("Source", SOURCE, _line_of, _LINES)
        self._code = TableBox[AnnotatedInstruction](
            "Disassembly", ANNOTATED, lambda row: row.pc, _CODE
        )
        self._lines.keeps_cursor = True
        self._notes = Caption()
        self.table: TableBox[Any] = self._lines
        self._place: Place | None = None
        self._found: Annotated | None = None

    def compose(self) -> ComposeResult:
        yield from (Horizontal(self._lines, self._code), self._notes)

    def arrive(self, subject: int | Place) -> None:
        self._place = subject if isinstance(subject, Place) else Place(subject)
        self._found = None
        for table in (self._lines, self._code):
            table.empty, table.detail, table.sort = "Loading…", "", None
            table.set_rows(())
            table.set_filter("")

    def lay_out(self) -> None:
        boxes: list[TableBox[Any]] = [self._lines, self._code]
        beside = bool(self._lines.given) and not self.zoomed
        show_only(boxes, boxes if beside else [self.table])
        self._code.styles.margin = (0, 0, 0, int(beside))
        narrow = self.app.size.width < 120
        for box in boxes:
            box.styles.width = "8fr" if box is (self.table if narrow else self._lines) else "5fr"
        self._follow()
        self._notes.set_text(" ".join(self._found.notes) if self._found else "", palette.WARNING, 2)

    def _follow(self) -> None:
        """Brings the other side to the line that the cursor is on."""
        row = self.table.current
        line = _line_of(row) if row else None
        ours = [each.pc for each in self._code.rows if each.file and _line_of(each) == line]
        self._code.related = set(ours)
        if self.table is self._code and ours:
            self._lines.follow(line)
        elif ours and self._code.current and self._code.current.pc not in ours:
            self._code.follow(ours[0], centre=True)
        if current := self._lines.current:
            self._lines.detail = current.file.rpartition("/")[2]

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
        self._lines.set_rows(found.lines)
        self._code.set_rows(found.instructions)
        if not found.lines:
            self.table = self._code
        if first and (place := self._place):
            self.table = self._lines if found.lines and place.pc is None else self._code
            if place.pc is not None:
                self._code.follow(place.pc, centre=True)
            elif place.file:
                self._lines.follow((place.file, place.line), centre=True)
            else:
                self._by_cost(0)

    def keys(self) -> list[Key]:
        both = bool(self._lines.given)
        left = self._lines if both else self._code
        return [
            Key("left h", lambda: self._go(left), "side" * both, "←→"),
            Key("right l", lambda: self._go(self._code)),
            Key("n", lambda: self._by_cost(1), "next costliest"),
            Key("N", lambda: self._by_cost(-1)),
            Key("s S", lambda: self.host.say("Code keeps its order; n goes by cost.")),
            *self.table_keys(),
        ]

    def _go(self, side: TableBox[Any]) -> None:
        self.table = side

    def _by_cost(self, step: int) -> None:
        """To the next row in order of energy; with no step, to the first."""
        table = self.table
        if ranked := sorted(filter(_joules, table.rows), key=_joules, reverse=True):
            at = ranked.index(table.current) + step if step and table.current in ranked else 0
            table.follow(table.identity(ranked[at % len(ranked)]), centre=True)
