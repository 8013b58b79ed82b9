"""The whole phone's energy: a row a test, and power over time by component."""

from dataclasses import replace
from functools import partial
from typing import Any

from textual.app import ComposeResult

from blockwatt.analysis.phone.phone import Phone, PowerRequest
from blockwatt.analysis.phone.snapshots import (
    COMPONENTS,
    FIELDS,
    NO_DATA,
    PowerReport,
    TestRow,
    title,
)
from blockwatt.analysis.session.session import Session
from blockwatt.base.units import percent
from blockwatt.tui.common import transfers
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Back, Pane, show_only
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.canvas import Line, paragraph
from blockwatt.tui.widgets.columns import Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Page
from blockwatt.tui.widgets.plot import Layer, Stack, StackedPlot, prepare
from blockwatt.tui.widgets.table import TableBox

_COLOURS = dict(zip(COMPONENTS, (6, 5, 3, 2, 4, 1, palette.OTHERS_COLOUR), strict=True))
_HOW = (
    "This pane adds the display, GPU and radios to the run's CPU time, in mAh of a phone's "
    "battery. Press o to name that phone's power_profile.xml or framework-res.apk."
)


def _title(component: str) -> str:
    return text.capitalized(title(component))


def _of_battery(row: TestRow) -> str:
    return NO_DATA if row.battery_share is None else percent(row.battery_share)


class Battery(Pane):
    """Visit it with a `Phone`."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._tests = TableBox[TestRow]("Battery", FIELDS, lambda row: row.name)
        self._tests.empty, self._tests.pinned = _HOW, 1
        self._plot = StackedPlot("Power", "of the whole phone")
        self._plot.empty = "No component has data."
        self._notes = Page("What these figures rest on", self._note_lines)
        #: None while the notes are read.
        self.table: TableBox[TestRow] | None = self._tests
        self._phone: Phone | None = None
        self._report: PowerReport | None = None

    def compose(self) -> ComposeResult:
        yield from (self._tests, self._plot, self._notes)

    def arrive(self, phone: Phone) -> None:
        self._phone, self._tests.empty = phone, "Loading…"

    def _load(self, request: PowerRequest) -> str:
        self._phone = Phone(request)
        return ""

    def lay_out(self) -> None:
        boxes = [self._tests, self._plot, self._notes]
        plotted = bool(self._report) and not self.zoomed
        show_only(boxes, boxes[: 1 + plotted] if self.table else boxes[2:])
        rows = min(len(self._tests.given) + 2, max(4, self.app.size.height // 3))
        self._tests.styles.height = max(3, rows) if plotted else "1fr"

    def watches(self) -> list[Watch[Any]]:
        if self._phone is None:
            return []
        phone, scope, columns = self._phone, self.host.scope, self._plot.columns

        def fetch(session: Session) -> tuple[PowerReport, Stack | None]:
            report = phone.report(session, scope, columns=columns)
            layers = tuple(
                Layer(_title(name), _COLOURS[name], watts)
                for name, watts in report.timeline.watts.items()
            )
            return report, prepare(Stack(layers, 0, report.timeline.end_seconds))

        return [Watch(fetch, self._set, (phone, columns))]

    def _set(self, answer: tuple[PowerReport, Stack | None]) -> None:
        report, tests = answer[0], self._tests
        self._report = report
        self._plot.set_stack(answer[1])
        parts = {f"{name}_mah": name for name in COMPONENTS}
        absent = [part for part in parts if getattr(report.totals, part) is None]
        hidden = absent if self.app.size.width < 120 else []
        # Components are scrolled to, rather than left out.
        priorities = {part: None if part in hidden else 0 for part in parts}
        priorities["seconds"] = 0 if self.app.size.width >= 100 else None
        tests.show(Styling(priorities, last=[*parts], labels={"battery_share": _of_battery}))
        lacking = [f"{NO_DATA}: {', '.join(_title(parts[part]) for part in hidden)}"] * bool(hidden)
        tests.detail = " · ".join([*lacking, f"{report.profile} at {report.voltage_v:g} V"])
        tests.empty = "There is no test."
        tests.set_rows([*report.rows, *[report.totals] * (len(report.rows) > 1)])

    def _note_lines(self, width: int) -> list[Line]:
        notes = self._report.notes if self._report else ()
        return [line for note in notes for line in [*paragraph(note, width), []]]

    def keys(self) -> list[Key]:
        if not self.table:
            return [Key("n", self._switch_notes), *self._notes.keys()]
        keys = [Key("o enter", self._ask_profile, "profile")]
        keys += [Key("a", self._ask_activity, "activity")] * bool(self._phone)
        if self._report is None:
            return keys
        notes = len(self._report.notes)
        return [
            *keys,
            *[Key("n", self._switch_notes, text.plural(notes, "note"))] * bool(notes),
            *self._tests.column_keys(),
            *self.table_keys(),
        ]

    def back(self) -> Back:
        return super().back() if self.table else ("back", self._switch_notes)

    def _switch_notes(self) -> None:
        self.table = None if self.table else self._tests

    def _ask_profile(self) -> None:
        def load(_: Session, path: str) -> str:
            phone = self._phone
            return self._load(replace(phone.request, profile=path) if phone else PowerRequest(path))

        transfers.load(self.host, "Power profile, or the APK that holds it", load)

    def _ask_activity(self) -> None:
        def load(request: PowerRequest, _: Session, path: str) -> str:
            dropped = path in request.activity
            others = tuple(each for each in request.activity if each != path)
            self._load(replace(request, activity=others if dropped else (*others, path)))
            return f"{'Left out' if dropped else 'Added'} the activity in {path}."

        if self._phone:
            title = "Activity to add or drop: CSV, or Navitas's JSON"
            transfers.load(self.host, title, partial(load, self._phone.request))
