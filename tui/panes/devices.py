"""This run on every device and clock, with the best trade-offs marked."""

import time
from typing import Any

from rich.style import Style
from textual.app import ComposeResult

from blockwatt.analysis.compare import choice
from blockwatt.analysis.compare.choice import BEST, UNPROVEN, Option
from blockwatt.analysis.compare.comparison import Side
from blockwatt.analysis.compare.limits import Limits, read_limits
from blockwatt.analysis.compare.survey import Point, Survey, every_device, operating_points
from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.session import Session
from blockwatt.base.errors import BlockwattError
from blockwatt.tui.common import transfers
from blockwatt.tui.common.comparing import ComparingPane
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Back, show_only
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.columns import Styling
from blockwatt.tui.widgets.dialogs import Question
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import TableBox

#: Keys and commands wait for the pricing no longer than this, and one device.
_STEP_SECONDS = 0.3
#: A live run is priced again only after so many times as long as that took.
_REST = 4
_LEGEND = "best: none is both faster and more frugal. unproven: so too, by unchecked figures."


def _by_mark(option: Option) -> Style:
    if option.objection:
        return palette.FAINT
    return {BEST: palette.GOOD, UNPROVEN: palette.WARNING}.get(option.mark, palette.PLAIN)


_STYLING = Styling(
    ordered=True,
    styles={
        **dict.fromkeys(("name", "elapsed_seconds", "elapsed_joules", "mark"), _by_mark),
        "cycles_validated": lambda o: (
            palette.PLAIN if o.point.cycles_validated else palette.WARNING
        ),
        "power_measured": lambda o: palette.PLAIN if o.point.power_measured else palette.WARNING,
    },
)


class _Surveyor:
    """Lives on the worker thread. It holds a live run still, so that all rows are of one moment."""

    def __init__(self) -> None:
        self._survey: Survey | None = None
        self._asked: object = None
        self._finished: list[Point] = []
        self._began = self._rested = 0.0

    def step(self, session: Session, scope: Scope) -> tuple[list[Point], int]:
        """The points to show, and how many are still to come."""
        (profile, selection), survey = session.priced(scope), self._survey
        asked, facts = (profile.device, profile.model, selection.scope), session.facts
        if asked != self._asked:
            survey, self._asked, self._finished = None, asked, []
        if survey is None or self._is_stale(survey, facts):
            if facts.status.live:
                selection = Selection(Facts(session.source), selection.scope)
            devices = every_device(profile.device, facts.run.isa)
            survey = self._survey = Survey(selection, profile.model, map(operating_points, devices))
            self._began = time.monotonic()
        if survey.left:
            survey.advance(_STEP_SECONDS)
            self._rested = time.monotonic() + _REST * (time.monotonic() - self._began)
        if not survey.left:
            self._finished = survey.points
        return self._finished or survey.points.copy(), survey.left

    def _is_stale(self, survey: Survey, facts: Facts) -> bool:
        is_behind = survey.selection.facts.status.revision < facts.status.revision
        is_due = not survey.left and time.monotonic() >= self._rested
        return is_behind and (is_due or not facts.status.live)


class Devices(ComparingPane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._options = TableBox[Option]("Devices", choice.FIELDS, _identity, _STYLING)
        self._options.empty = "Pricing the run on each device…"
        self._verdict = Caption()
        self.table: TableBox[Any] = self._options
        self._surveyor, self._steps = _Surveyor(), 0
        self._points: list[Point] = []
        self._left, self._limits, self._typed, self._all_clocks = 0, Limits(), "", False
        self._verdicts: list[str] = []
        #: The device that is set against the one in use, function by function.
        self._against: Option | None = None

    def compose(self) -> ComposeResult:
        yield from (self._options, self._verdict, self.differences)

    def lay_out(self) -> None:
        self.table = self.differences if self._against else self._options
        show_only([self._options, self.differences], [self.table])
        words = " ".join(self._verdicts) or _LEGEND
        shown = self._points and not self._against and not self.zoomed
        self._verdict.set_text(words if shown else "", palette.PLAIN, 3)

    def watches(self) -> list[Watch[Any]]:
        scope = self.host.scope
        if self._against:
            other = self._against.point.device
            return [self.comparing(lambda s: [Side(s, scope), Side(s, scope, other)], other)]
        return [Watch(lambda s: self._surveyor.step(s, scope), self._set, ("devices", self._steps))]

    def _set(self, found: tuple[list[Point], int]) -> None:
        self._points, self._left = found
        self._arrange()
        if self._left:
            self._steps += 1
            self.host.rewatch()

    def _arrange(self) -> None:
        points = [each for each in self._points if each.elapsed.elapsed_seconds]
        every = choice.options(points, self._limits)
        self._verdicts = [] if self._left else list(choice.verdicts(every, self._limits))
        self._options.set_rows(every if self._all_clocks else choice.shortlist(every, self._limits))
        self._options.empty = self.why_no_counts()
        within = f"within {self._limits}" * any(self._limits)
        to_come = f"pricing {self._left} more…" * bool(self._left)
        self._options.detail = " · ".join(filter(None, (within, to_come)))

    def titles(self) -> list[str]:
        return ["In use", self._against.name if self._against else ""]

    def keys(self) -> list[Key]:
        if self._against:
            return super().keys()
        clocks = "best clocks" if self._all_clocks else "all clocks"
        return [
            Key("enter", self._use, "use"),
            Key("n", self._ask_limits, "deadline or budget"),
            Key("o", self._switch_clocks, clocks),
            Key("b", self._compare, "by function"),
            *self.table_keys(),
        ]

    def back(self) -> Back:
        return super().back() or (("devices", self._leave_comparison) if self._against else None)

    def _use(self) -> None:
        if option := self._options.pick():
            transfers.edit(self.host, lambda session: session.use_device(option.point.device))

    def _switch_clocks(self) -> None:
        self._all_clocks = not self._all_clocks
        self._arrange()

    def _compare(self) -> None:
        self._against = self._options.pick()
        self.differences.set_rows(())

    def _leave_comparison(self) -> None:
        self._against = None

    def _ask_limits(self) -> None:
        def answer(typed: str) -> None:
            try:
                self._limits, self._typed = read_limits(typed), typed
            except BlockwattError as error:
                self.host.ask(question.refused(typed, str(error)))
                return
            self._arrange()
            self._options.rewind()

        hint = "such as 2s, 500mJ or both; nothing for none"
        question = Question("Deadline or energy budget", hint, answer, self._typed)
        self.host.ask(question)


def _identity(option: Option) -> object:
    return option.name, option.point.device.clocks
