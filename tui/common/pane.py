"""What panes have in common, and what they may ask of the app."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, Generic

from textual.app import ComposeResult
from textual.containers import Container

from blockwatt.analysis.run.snapshots import EVERYTHING
from blockwatt.analysis.session.overview import Overview
from blockwatt.analysis.table.model import ADDRESS, Table
from blockwatt.tui.common import exports, transfers
from blockwatt.tui.common.host import Host, Result, Watch
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets.canvas import Canvas
from blockwatt.tui.widgets.dialogs import Choice, Question
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import MOST_ROWS, Row, TableBox
from blockwatt.tui.widgets.text import plain

if TYPE_CHECKING:
    from blockwatt.analysis.reports.kind import Answer
    from blockwatt.analysis.run.question import Question as RunQuestion
    from blockwatt.analysis.session.session import Session


#: What Esc would do, after its name.
Back = tuple[str, Callable[[], object]] | None


class Pane(Container):
    DEFAULT_CSS = """
    Pane { display: none; }
    Pane Canvas { width: 1fr; height: 1fr; }
    Pane Caption { height: 1; }
    """
    #: The one that keys go to.
    table: TableBox[Any] | None = None

    def __init__(self, host: Host) -> None:
        super().__init__()
        self.host = host
        self.zoomed = False

    @property
    def roomy(self) -> bool:
        width, height = self.app.size
        return width >= 140 and height >= 32

    @property
    def typing(self) -> bool:
        """Whether keys that it does not name go to `send`, and none to the app."""
        return False

    def send(self, data: bytes) -> None:
        """Takes what is typed while `typing`."""

    def arrive(self, subject: Any) -> None:
        """Another pane has sent the user here to look at `subject`."""

    def leave(self) -> None:
        """The user has gone elsewhere, and Esc will not lead back here."""

    def toggle_zoom(self) -> None:
        self.zoomed = not self.zoomed

    def watches(self) -> list[Watch[Any]]:
        """What to fetch while it is in view. `fetch` runs on another thread: it gets values."""
        return []

    def watching(
        self,
        work: Callable[["RunQuestion"], Result],
        show: Callable[[Result], object],
        key: Hashable,
    ) -> Watch[Result]:
        """For what a report works out from the present scope."""
        scope = self.host.scope
        return Watch(lambda session: work(session.question(scope, MOST_ROWS)), show, key)

    def show(self, overview: Overview) -> None:
        """Comes before the answers to its watches."""

    def rescope(self) -> None:
        """Another process or window has been chosen."""

    def lay_out(self) -> None:
        """Shows the boxes that suit the screen's size, the zoom and the pane's own state."""

    def redraw(self) -> None:
        self.lay_out()
        for canvas in self.query(Canvas):
            if isinstance(canvas, TableBox):
                canvas.active = canvas is self.table
            canvas.redraw()

    def keys(self) -> list[Key]:
        return self.table_keys()

    def back(self) -> Back:
        if self.table and self.table.filter:
            return "clear filter", lambda: self.set_filter("")
        return None

    def table_keys(self) -> list[Key]:
        if self.table is None:
            return []
        return [
            *self.table.movement_keys(),
            Key("/", self.ask_filter, "filter"),
            Key("s", self.table.sort_next, "sort", minor=True),
            Key("S", self.table.sort_backwards),
            Key("y", self.copy_row, "copy", minor=True),
            Key("e", self.export, "export", minor=True),
        ]

    def set_filter(self, text: str) -> None:
        if self.table:
            self.table.set_filter(text)

    def ask_filter(self, hint: str = "rows that contain all these words") -> None:
        text = self.table.filter if self.table else ""
        self.host.ask(Question("Filter", hint, self.set_filter, text, preview=self.set_filter))

    def copy_row(self) -> None:
        if self.table is None or (row := self.table.current) is None:
            self.host.say("There is no row to copy.")
            return
        cells = (
            column.text(row)
            if column.field.unit is ADDRESS
            else plain(str(column.field.value(row)))
            for column in self.table.columns
            if not column.bar
        )
        self.host.copy("\t".join(cells))

    def export(self) -> None:
        title = self.table.title if self.table else "table"
        self.offer_exports(title, self.rows_to_export())

    def rows_to_export(self) -> Callable[["Session"], Table]:
        """The result runs on the worker thread, where it may fetch rows that are not at hand."""
        box = self.table
        assert box
        fields, rows = box.fields, box.rows
        if isinstance(box, ReportBox) and box.arranged:
            every_row = box.question(self.host.scope)
            return lambda session: Table(fields, every_row(session).rows)
        return lambda _: Table(fields, rows)

    def offer_exports(self, title: str, what: Callable[["Session"], str | Table]) -> None:
        this = Choice(title, lambda: self.export_csv(title, what), "what is listed here, as CSV")
        exports.offer(self.host, [this])

    def export_csv(self, title: str, what: Callable[["Session"], str | Table]) -> None:
        scope = self.host.scope
        transfers.save(
            self.host,
            "Export as CSV",
            f"-{title.lower().replace(' ', '-')}.csv",
            lambda session, path, replace: session.export_csv(
                path, what(session), scope, replace=replace
            ),
        )

    def why_no_counts(self) -> str:
        """For a table or plot with nothing in it."""
        overview, scope = self.host.overview, self.host.scope
        if overview is None:
            return "Loading…"
        status = overview.status
        if scope != EVERYTHING and overview.windows:
            return "Nothing was traced in this part of the run. Esc shows the whole run."
        if status.live and not status.tracing:
            return "Tracing is off, so nothing is counted. Press t to switch it on."
        if status.live:
            return "Nothing has been counted yet."
        return "Nothing was counted: " + (
            "tracing was off while the guest ran."
            if status.instructions
            else "the guest never ran."
        )


class ReportPane(Pane, Generic[Row]):
    """A pane that is one report, with the keys that move, sort, filter, copy and export."""

    table: ReportBox[Row]

    def __init__(self, host: Host, table: ReportBox[Row], limit: int | None = None) -> None:
        super().__init__(host)
        self.table, self._limit = table, limit

    def compose(self) -> ComposeResult:
        yield self.table

    def watches(self) -> list[Watch[Any]]:
        return [self.table.rows_watch(self.host.scope, self._limit, self.take)]

    def take(self, answer: "Answer[Row]") -> None:
        self.table.empty = self.why_no_counts()
        self.table.set_rows(answer.rows)


def show_only(boxes: Sequence[Canvas | Container], wanted: Sequence[Canvas | Container]) -> None:
    for box in boxes:
        box.display = box in wanted
