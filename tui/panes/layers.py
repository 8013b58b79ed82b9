"""Cost by the parts of a managed runtime, with the functions of the chosen one."""

from typing import Any, NamedTuple

from textual.app import ComposeResult

from blockwatt.analysis.layers import split
from blockwatt.analysis.reports.kind import Answer
from blockwatt.analysis.reports.layers import (
    FUNCTIONS,
    LAYERS,
    LayerFunction,
    LayerRow,
    functions_in,
)
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.session.session import Session
from blockwatt.tui.common import transfers
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Back, Pane, show_only
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import TableBox


class _Found(NamedTuple):
    layers: Answer[LayerRow]
    runtimes: tuple[str, ...]
    chosen: str
    functions: list[LayerFunction]


class Layers(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        styling = Styling(bars=[Bar(grow=12)])
        self._layers = ReportBox[LayerRow]("Layers", "layer", lambda row: row.name, styling)
        self._layers.keeps_cursor = True
        self._functions = TableBox[LayerFunction](
            "Functions", FUNCTIONS, lambda row: row.function_id, sort="joules"
        )
        self._caption, self._notes = Caption(), ""
        self.table: TableBox[Any] = self._layers
        #: The user's file.
        self._rules = ""

    def compose(self) -> ComposeResult:
        yield from (self._layers, self._functions, self._caption)

    def lay_out(self) -> None:
        layers = self._layers
        boxes: list[TableBox[Any]] = [layers, self._functions]
        alone = self.zoomed or not layers.given
        show_only(boxes, [self.table] if alone else boxes)
        rows = min(len(layers.given), self.app.size.height // 2 - 3)
        layers.styles.height = "1fr" if alone else rows + 2
        self._caption.set_text("" if alone else self._notes, most=3)

    def watches(self) -> list[Watch[Any]]:
        wanted = row.name if (row := self._layers.current) else None

        def fetch(q: Question) -> _Found:
            layers = LAYERS.answer(q)
            names = [row.name for row in layers.rows]
            name = wanted if wanted in names else next(iter(names), "")
            return _Found(layers, q.part(split.Layers).runtimes(), name, functions_in(q, name))

        return [self.watching(fetch, self._set, ("layers", wanted))]

    def _set(self, found: _Found) -> None:
        self._layers.empty, self._functions.empty = self.why_no_counts(), ""
        self._layers.detail = " and ".join(found.runtimes)
        self._layers.set_rows(found.layers.rows)
        self._functions.detail = f"in {found.chosen}"
        self._functions.set_rows(found.functions)
        self._notes = " ".join(found.layers.notes)
        if not found.layers.rows:
            self._leave_functions()

    def keys(self) -> list[Key]:
        does = "its functions" if self.table is self._layers else "callers"
        return [Key("enter", self._enter, does), Key("r", self._ask, "rules"), *self.table_keys()]

    def back(self) -> Back:
        inside = self.table is self._functions
        return super().back() or (("back", self._leave_functions) if inside else None)

    def _leave_functions(self) -> None:
        self.table = self._layers

    def _enter(self) -> None:
        if row := self.table.pick():
            if self.table is self._functions:
                self.host.visit("Functions", row.function_id)
            self.table = self._functions

    def _ask(self) -> None:
        def read(session: Session, path: str) -> str:
            session.part(split.Layers).add_rules(path)
            return ""

        def keep(path: str) -> None:
            self._rules = path

        hint = "a TOML file; they come before the built-in ones"
        transfers.ask_and_edit(self.host, "Layer rules", hint, read, self._rules, keep, files=True)
