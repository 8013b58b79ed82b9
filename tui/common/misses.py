"""The key that shows the simulated events, such as cache misses, in place of costs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from blockwatt.analysis.session.overview import Overview
from blockwatt.base.events import EVENTS
from blockwatt.base.units import percent
from blockwatt.tui.common.host import Host
from blockwatt.tui.widgets.columns import Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import TableBox

NAMES = [event.name for event in EVENTS]
#: The events, and what stays beside them. All that gives way does so before the events.
_SHOWN = {
    **dict.fromkeys(("pid", "tid", "name", "command"), 0),
    **{"image": 90, "instructions": 70, "count": 70},
    **{event.name: event.rank for event in EVENTS},
    **{"cycles": 80, "joules": 0},
}

#: What a heading has room for in 80 columns.
_MOST_ERRORS = 4


def uncertainty(overview: Overview) -> str:
    if overview.errors is None:
        return "with no misses recorded"
    errors, how = overview.errors.misses, "sampled" if overview.errors.is_sampled else "warmed"
    sampled = [event for event in EVENTS if errors[event.name]]
    foremost = sorted(sampled, key=lambda event: event.rank)[:_MOST_ERRORS]
    known = [
        f"{event.heading.removesuffix(' miss')} ±{percent(error)}".replace("±<", "<")
        for event in sampled
        if event in foremost and (error := errors[event.name])
    ]
    return f"{how}: {', '.join(known)}" if known else "with exact misses"


class Switch:
    """Hides the events in some tables, until `m` shows them in place of most costs."""

    def __init__(self, host: Host, tables: Sequence[TableBox[Any]]) -> None:
        self._host = host
        self._tables = [(table, _stylings(table.styling)) for table in tables]
        self._on = False
        for table, (costs, _) in self._tables:
            table.styling = costs

    @property
    def detail(self) -> str:
        """For the tables' headings; empty while costs are shown."""
        return uncertainty(self._host.overview) if self._on and self._host.overview else ""

    def keys(self) -> list[Key]:
        return [Key("m", self._switch, "costs" if self._on else "misses")]

    def _switch(self) -> None:
        overview = self._host.overview
        if not (self._on or (overview and overview.misses)):
            self._host.say("The run holds no misses. They are recorded unless --cache is off.")
            return
        self._on = not self._on
        for table, stylings in self._tables:
            table.show(stylings[self._on])
            if all(column.field.name != table.sort for column in table.columns):
                table.set_sort("joules")


def _stylings(styling: Styling) -> tuple[Styling, Styling]:
    """Without the events, and with them."""
    without = replace(styling, priorities={**styling.priorities, **dict.fromkeys(NAMES)})
    return without, replace(styling, only=_SHOWN)
