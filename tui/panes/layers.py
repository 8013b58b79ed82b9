"""Cost by the parts of a managed runtime, with the functions of the chosen one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from textual.app import ComposeResult

from blockwatt.analysis.layers import split
from blockwatt.analysis.layers.split import LayerFunction, LayerRow
from blockwatt.analysis.reports.layers import FUNCTIONS
from blockwatt.base.errors import BlockwattError
from blockwatt.tui.common.host import Host, Job, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets.canvas import paragraph
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.dialogs import Question
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import MOST_ROWS, TableBox

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session


class _Found(NamedTuple):
    rows: tuple[LayerRow, ...]
    runtimes: tuple[str, ...]
    notes: list[str]
    chosen: str
    functions: tuple[LayerFunction, ...]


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
        self._inside = False
        #: The user's file, and how often one was read.
        self._rules, self._readings = "", 0

    def compose(self) -> ComposeResult:
        yield from (self._layers, self._functions, self._caption)

    @property
    def table(self) -> TableBox[Any]:
        return self._functions if self._inside else self._layers

    def lay_out(self) -> None:
        layers = self._layers
        boxes: list[TableBox[Any]] = [layers, self._functions]
        alone = self.zoomed or not layers.given
        show_only(boxes, [self.table] if alone else boxes)
        rows = min(len(layers.given), self.app.size.height // 2 - 3)
        layers.styles.height = "1fr" if alone else rows + 2
        layers.active, self._functions.active = not self._inside, self._inside
        notes = "" if alone else self._notes
        self._caption.set_lines(paragraph(notes, self.app.size.width)[:3] if notes else [])

    def watches(self) -> list[Watch[Any]]:
        scope, wanted = self.host.scope, row.name if (row := self._layers.current) else None

        def fetch(session: "Session") -> _Found:
            layers = session.part(split.Layers)
            found = layers.split(*session.priced(scope))
            rows = found.rows()
            names = [row.name for row in rows]
            name = wanted if wanted in names else next(iter(names), "")
            functions = found.functions(name, session.graph(scope), MOST_ROWS)
            return _Found(rows, found.runtimes, layers.notes(), name, functions)

        return [Watch(fetch, self._set, ("layers", wanted, self._readings))]

    def _set(self, found: _Found) -> None:
        self._layers.empty, self._functions.empty = self.why_no_counts(), ""
        self._layers.detail = " and ".join(found.runtimes)
        self._layers.set_rows(found.rows)
        self._functions.detail = f"in {found.chosen}"
        self._functions.set_rows(found.functions)
        self._notes = " ".join(found.notes)
        self._inside &= bool(found.rows)

    def keys(self) -> list[Key]:
        enter = Key("enter", self._enter, "callers" if self._inside else "its functions")
        return [enter, Key("r", self._ask, "rules"), *self.table_keys()]

    def back(self) -> tuple[str, Callable[[], object]] | None:
        return super().back() or (("back", self._leave_functions) if self._inside else None)

    def _leave_functions(self) -> None:
        self._inside = False

    def _enter(self) -> None:
        if row := self.table.current:
            self.table.move(0)
            if self._inside:
                self.host.visit("Functions", row.function_id)
            self._inside = True

    def _ask(self) -> None:
        def read(path: str) -> None:
            def done(_: None) -> None:
                self._rules, self._readings = path, self._readings + 1
                self.host.rewatch()

            def failed(error: BlockwattError) -> None:
                self.host.ask(question.refused(path, str(error)))

            self.host.submit(
                Job(lambda s: s.part(split.Layers).add_rules(path.strip()), done, failed)
            )

        hint = "a TOML file; they come before the built-in ones"
        question = Question("Layer rules", hint, read, self._rules, files=True)
        self.host.ask(question)
