"""The flat profile, and one function's callers and callees."""

from typing import Any

from textual.app import ComposeResult
from textual.containers import Container

from blockwatt.analysis.reports.functions import (
    NEIGHBOURS,
    CallRow,
    FunctionRow,
    Neighbours,
    home,
    neighbours,
)
from blockwatt.analysis.reports.kind import Answer
from blockwatt.analysis.session.session import Session
from blockwatt.base import units
from blockwatt.tui.common import inlines, misses, native
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Back, Pane, show_only
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import TableBox

_ORDERS = ["joules", "inclusive_share", "cycles", "calls", "name", *misses.NAMES]
_FUNCTIONS = Styling(
    {"inclusive_joules_per_call": 0, "instructions": None},
    last=["share", "inclusive_cycles", "inclusive_joules", "inclusive_share"],
    bars=[Bar()],
)
_Answer = tuple[Answer[FunctionRow], Neighbours | None, bool]


def _named(row: FunctionRow) -> str:
    return f"{row.name} ({home(row)})" if row.line else row.name


def _calls(title: str) -> TableBox[CallRow]:
    return TableBox(title, NEIGHBOURS, lambda r: r.function_id, Styling(bars=[Bar()]), sort="share")


class Functions(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._functions = ReportBox[FunctionRow](
            "Functions", "function", lambda row: row.function_id, _FUNCTIONS, orders=_ORDERS
        )
        self._callers, self._callees = _calls("Callers"), _calls("Callees")
        self._both = Container(self._callers, self._callees)
        self._misses = misses.Switch(host, [self._functions])
        self._native, self._inlines = native.Switch(host), inlines.Switch(host)
        #: The functions entered so far, the one in view last.
        self._trail: list[int] = []
        self._visited = False
        self._side = self._callees
        self._shown: FunctionRow | None = None
        self.table: TableBox[Any] = self._functions

    def compose(self) -> ComposeResult:
        yield from (self._functions, self._both)

    def arrive(self, function_id: int) -> None:
        self._trail, self._visited = [function_id], True

    def rescope(self) -> None:
        self._trail.clear()
        self._functions.rewind()

    def lay_out(self) -> None:
        entered = bool(self._trail)
        self.table = self._side if entered else self._functions
        boxes: list[TableBox[Any]] = [self._functions, self._callers, self._callees]
        show_only(boxes, [self.table] if self.zoomed else boxes[entered:])
        self._both.display = entered or not self.zoomed
        self._both.styles.layout = "vertical" if entered else "horizontal"
        self._both.styles.height = "1fr" if entered else max(6, self.app.size.height // 4)
        self._callees.styles.margin = (0, 0, 0, int(not entered))
        # Most functions have few callers.
        callers = max(4, min(len(self._callers.rows) + 2, self.app.size.height // 3))
        self._callers.styles.height = callers if entered and not self.zoomed else "1fr"

    def watches(self) -> list[Watch[Any]]:
        scope, table = self.host.scope, self._functions
        keep = table.current.function_id if table.current and table.follows else None
        picked = self._trail[-1] if self._trail else keep
        page = table.question(scope, table.limit, keep)

        def fetch(session: Session) -> _Answer:
            graph, found = session.graph(scope), page(session)
            chosen = next((row.function_id for row in found.rows), None)
            chosen = chosen if picked is None else picked
            return found, None if chosen is None else neighbours(graph, chosen), graph.has_calls

        return [Watch(fetch, self._set), self._native.watch(), self._inlines.watch()]

    def _set(self, answer: _Answer) -> None:
        found, around, has_calls = answer
        table = self._functions
        table.detail = self._misses.detail or "by own cost; Incl and J/call add callees"
        table.empty = self.why_no_counts()
        if table.set_page(found.rows, found.available):
            self.host.rewatch()
        before, self._shown = self._shown, around.function if around else None
        moved = not (before and self._shown and before.function_id == self._shown.function_id)
        for side, rows, nothing in (
            (self._callers, around.callers if around else (), "No call of it was seen."),
            (self._callees, around.callees if around else (), "It calls nothing."),
        ):
            side.detail = f"of {_named(self._shown)}" if self._shown else ""
            side.empty = nothing if has_calls else "The run was recorded without calls."
            side.empty *= bool(around)
            if moved:
                side.set_filter("")
            side.set_rows(rows)
        if self._trail and (row := self._shown) and row.inclusive:
            own, whole = units.joules(row.cost.joules), units.joules(row.inclusive.joules)
            self._callees.detail += f" · {own} of its own, {whole} in all"
        if not self._side.given:
            self._side = self._callees if self._callees.given else self._callers

    def keys(self) -> list[Key]:
        keys = [
            Key("enter", self._enter, "go there" if self._trail else "calls"),
            Key("a", lambda: self._visit("Source"), "source"),
            Key("F", lambda: self._visit("Flame graph"), "flame"),
            Key("M", lambda: self._visit("Data"), "data missed", minor=True),
        ]
        if self._trail:
            keys += [
                Key("left right h l", self._change_side, "list", "←→"),
                Key("j down", lambda: self._walk(1)),
                Key("k up", lambda: self._walk(-1)),
            ]
        else:
            keys += self._misses.keys()
        return [*keys, *self._native.keys(), *self._inlines.keys(), *self.table_keys()]

    def back(self) -> Back:
        if own := super().back():
            return own
        # A visit ends at the function that it began with.
        return ("back", self._trail.pop) if self._trail[self._visited :] else None

    def leave(self) -> None:
        if self._visited:
            self._trail, self._visited = [], False

    def _change_side(self) -> None:
        self._side = self._callers if self._side is self._callees else self._callees

    def _walk(self, step: int) -> None:
        """The two lists read as one."""
        side = self._side
        other = self._callers if side is self._callees else self._callees
        towards = (step < 0) == (side is self._callees)
        if towards and other.rows and not 0 <= side.cursor + step < len(side.rows):
            self._side = other
            other.move(-step * len(other.rows))
        else:
            side.move(step)

    def _enter(self) -> None:
        if row := self.table.pick():
            self._trail.append(row.function_id)

    def _visit(self, pane: str) -> None:
        if self._trail:
            self.host.visit(pane, self._trail[-1])
        elif row := self._functions.pick():
            self.host.visit(pane, row.function_id)
