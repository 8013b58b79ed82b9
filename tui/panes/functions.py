"""The flat profile, and one function's callers and callees."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.containers import Container

from blockwatt.analysis.calls import snapshots as calls
from blockwatt.analysis.calls.snapshots import CallRow, FunctionOrder, FunctionRow
from blockwatt.analysis.run import snapshots as shots
from blockwatt.base.units import percent
from blockwatt.tui.common import columns, misses
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Pane, as_export, show_only
from blockwatt.tui.widgets import text
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import Column, Table

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session

_ORDERS: dict[str, tuple[FunctionOrder, shots.Metric]] = {
    "Energy": ("self", "joules"),
    "Incl": ("inclusive", "joules"),
    "Cycles": ("self", "cycles"),
    "Calls": ("calls", "joules"),
    "Function": ("name", "joules"),
    **{title: (order, "joules") for title, order in misses.ORDERS.items()},
}


def _inclusive(title: str, metric: str, show: Callable[[float], str], needs: int) -> Column[Any]:
    def value(row: FunctionRow) -> float | None:
        return float(getattr(row.inclusive, metric)) if row.inclusive else None

    return Column(title, value, 7, show, needs=needs, field=f"inclusive_{metric}")


def _per_call(title: str, at: int, show: Callable[[float], str], needs: int) -> Column[Any]:
    def value(row: FunctionRow) -> float | None:
        each = row.inclusive_per_call
        return each[at] if each else None

    field = f"inclusive_{('instructions', 'cycles', 'seconds', 'joules')[at]}_per_call"
    return Column(title, value, 7, show, needs=needs, field=field)


_NAME = Column[Any]("Function", lambda row: row.name, 12, grow=4, field="name")
_CALLS = Column[Any]("Calls", lambda row: row.calls, 6, text.count, field="calls")
_ENERGY = Column[Any]("Energy", lambda row: row.self_cost.joules, 7, text.joules, field="joules")
_CYCLES = Column[Any]("Cycles", lambda row: row.self_cost.cycles, 6, text.count, field="cycles")
_COSTS: list[Column[FunctionRow]] = [
    _NAME,
    columns.image(needs=110),
    _CALLS,
    _per_call("Cyc/call", 1, text.count, 130),
    _per_call("J/call", 3, text.joules, 0),
    _CYCLES,
    _ENERGY,
    columns.share(),
    _inclusive("Incl cyc", "cycles", text.count, 145),
    _inclusive("Incl J", "joules", text.joules, 95),
    Column("Incl", lambda row: row.inclusive_share, 6, percent, field="inclusive_share"),
    columns.share_bar(columns.accent, needs=160, grow=2),
]
_MISSES = [_NAME, columns.image(needs=110), *misses.COLUMNS, _CYCLES, _ENERGY]
_NEIGHBOURS: list[Column[CallRow]] = [
    Column(
        "Function",
        lambda row: row.name + " (recursive)" * row.recursive,
        10,
        grow=4,
        field="name",
    ),
    columns.image(needs=76),
    _CALLS,
    columns.cycles(needs=60),
    columns.energy(needs=50),
    columns.share(),
    columns.share_bar(columns.accent, needs=100),
]
_Answer = tuple[calls.Functions, calls.Neighbours | None, bool]


class Functions(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._functions = Table("Functions", _COSTS, lambda row: row.function_id, sort="Energy")
        self._functions.take_pages(list(_ORDERS))
        self._callers = Table("Callers", _NEIGHBOURS, lambda row: row.function_id, sort="Share")
        self._callees = Table("Callees", _NEIGHBOURS, lambda row: row.function_id, sort="Share")
        self._both = Container(self._callers, self._callees)
        self._misses = misses.Switch(host, [(self._functions, _MISSES)])
        #: The functions entered so far, the one in view last.
        self._trail: list[int] = []
        self._visited = False
        self._side = self._callees
        self._shown: FunctionRow | None = None

    def compose(self) -> ComposeResult:
        yield from (self._functions, self._both)

    @property
    def table(self) -> Table[Any]:
        return self._side if self._trail else self._functions

    def arrive(self, function_id: int) -> None:
        self._trail, self._visited = [function_id], True

    def rescope(self) -> None:
        self._trail.clear()
        self._functions.rewind()

    def lay_out(self) -> None:
        entered = bool(self._trail)
        boxes: list[Table[Any]] = [self._functions, self._callers, self._callees]
        show_only(boxes, [self.table] if self.zoomed else boxes[entered:])
        self._both.display = entered or not self.zoomed
        self._both.styles.layout = "vertical" if entered else "horizontal"
        self._both.styles.height = "1fr" if entered else max(6, self.app.size.height // 4)
        self._callees.styles.margin = (0, 0, 0, int(not entered))
        # Most functions have few callers.
        callers = max(4, min(len(self._callers.rows) + 2, self.app.size.height // 3))
        self._callers.styles.height = callers if entered and not self.zoomed else "1fr"
        for box in boxes:
            box.active = box is self.table

    def watches(self) -> list[Watch[Any]]:
        scope, table = self.host.scope, self._functions
        order, metric = _ORDERS[table.sort or "Energy"]
        wanted, limit = table.filter, table.limit
        keep = table.current.function_id if table.current and table.follows else None
        picked = self._trail[-1] if self._trail else keep

        def fetch(session: "Session") -> _Answer:
            graph = session.graph(scope)
            found = graph.functions(order=order, metric=metric, text=wanted, limit=limit, keep=keep)
            chosen = next((row.function_id for row in found.rows), None)
            chosen = chosen if picked is None else picked
            return found, None if chosen is None else graph.neighbours(chosen), graph.has_calls

        return [Watch(fetch, self._set)]

    def _set(self, answer: _Answer) -> None:
        found, neighbours, has_calls = answer
        table = self._functions
        table.detail = self._misses.detail or "by own cost; Incl and J/call add callees"
        table.empty = self.why_no_counts()
        if table.set_page(found.rows, found.matched):
            self.host.rewatch()
        before, self._shown = self._shown, neighbours.function if neighbours else None
        moved = not (before and self._shown and before.function_id == self._shown.function_id)
        for side, rows, nothing in (
            (self._callers, neighbours.callers if neighbours else (), "No call of it was seen."),
            (self._callees, neighbours.callees if neighbours else (), "It calls nothing."),
        ):
            side.detail = f"of {self._shown.name}" if self._shown else ""
            side.empty = nothing if has_calls else "The run was recorded without calls."
            side.empty *= bool(neighbours)
            if moved:
                side.set_filter("")
            side.set_rows(rows)
        if self._trail and (row := self._shown) and row.inclusive:
            own, whole = text.joules(row.self_cost.joules), text.joules(row.inclusive.joules)
            self._callees.detail += f" · {own} of its own, {whole} in all"
        if not self._side.given:
            self._side = self._callees if self._callees.given else self._callers

    def keys(self) -> list[Key]:
        keys = [
            Key("enter", self._enter, "go there" if self._trail else "calls"),
            Key("a", lambda: self._visit("Source"), "source"),
            Key("F", lambda: self._visit("Flame graph"), "flame"),
        ]
        if self._trail:
            keys += [
                Key("left right h l", self._change_side, "list", "←→"),
                Key("j down", lambda: self._walk(1)),
                Key("k up", lambda: self._walk(-1)),
            ]
        else:
            keys += self._misses.keys()
        return [*keys, *self.table_keys()]

    def back(self) -> tuple[str, Callable[[], object]] | None:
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
        if row := self.table.current:
            self.table.move(0)
            self._trail.append(row.function_id)

    def _visit(self, pane: str) -> None:
        if self._trail:
            self.host.visit(pane, self._trail[-1])
        elif row := self._functions.current:
            self._functions.move(0)
            self.host.visit(pane, row.function_id)

    def rows_to_export(self) -> Callable[["Session"], shots.Table]:
        if self._trail:
            return super().rows_to_export()
        scope, table, wanted = self.host.scope, self._functions, self._functions.filter
        order, metric = _ORDERS[table.sort or "Energy"]
        return lambda session: as_export(
            table.columns,
            session.graph(scope).functions(order=order, metric=metric, text=wanted).rows,
        )
