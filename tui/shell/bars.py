"""The lines above and below the pane: status, tabs, totals, messages and keys."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from rich.style import Style

from blockwatt.analysis.run.snapshots import CODE, Scope, Status
from blockwatt.analysis.session.overview import Overview
from blockwatt.base import units
from blockwatt.base.units import si
from blockwatt.tui.common import story
from blockwatt.tui.shell import registry
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.canvas import Line, flow, length, paragraph, span
from blockwatt.tui.widgets.keys import Key

_FOOTER_LINES = 2
_NOTES_PANE = f"in pane {registry.number('Notes')}"
#: The error of the cycles gives way to the count of notes.
_NOTES_ROOM = 10


def _ends(left: Line, right: Line, width: int) -> Line:
    return [*left, span(" " * max(1, width - length(left) - length(right))), *right]


def status_line(status: Status | None, width: int) -> Line:
    if status is None:
        return [span(" starting… ", palette.CURSOR)]
    line = [
        span(" ● tracing on " if status.tracing else " ○ tracing off ", _tracing_style(status)),
        span(" "),
        span(f" {story.run_state(status)} ", _state_style(status)),
    ]
    moving = status.instructions_per_second and status.state not in ("paused", "waiting")
    speed = f"{si(status.instructions_per_second)} instr/s" if moving else ""
    prices = f" {status.clocks} · {status.model}"
    room = width - length(line) - len(prices) - 18
    # However narrow the screen, the mark stays.
    name = status.given_device
    mark = status.device.removeprefix(name)
    device = text.fit(text.plain(name), max(10, room - len(mark))).rstrip() + mark
    line += [span(f" {device}", palette.BOLD), span(prices), span(f" · {speed}" if speed else "")]
    room = width - length(line) - 3
    if room >= 16 and status.command:
        command = shlex.join([PurePath(status.command[0]).name, *status.command[1:]])
        line = _ends(line, [span(text.fit(text.plain(command), room).rstrip() + " ")], width)
    if status.live and not status.tracing:
        # The whole line turns red: nothing is being counted.
        line.append(span(" " * (width - length(line))))
        return [span(part.text, palette.BAD_BADGE) for part in line]
    return line


def _tracing_style(status: Status) -> Style:
    return palette.GOOD_BADGE if status.live else palette.CURSOR


def _state_style(status: Status) -> Style:
    if status.live:
        return palette.WARNING_BADGE if status.state == "paused" else palette.GOOD
    ended_well = status.state == "stopped" or (status.state == "exited" and not status.exit_status)
    return palette.BOLD if ended_well else palette.BAD


def tab_line(chosen: str | None, width: int) -> Line:
    """As roomy as the width allows."""
    line: Line = []
    for short, gap in ((False, " "), (False, ""), (True, "")):
        line = []
        for number, (title, abridged) in enumerate(registry.TABS.items(), 1):
            key, name = (palette.CHOSEN,) * 2 if title == chosen else (palette.KEY, palette.PLAIN)
            lead = span(" ", key if gap else palette.PLAIN)
            title = abridged if short else title
            line += [lead, span(str(number), key), span(f" {title}{gap}", name)]
        if length(line) <= width:
            break
    return line


def pane_lines(chosen: registry.Entry, width: int) -> list[Line]:
    """The panes of a tab that has several. Those on the left give way to the chosen one."""
    entries = registry.in_tab(chosen.tab)
    if not entries[1:]:
        return []
    names = [
        span(f" {each.name} ", palette.CHOSEN if each == chosen else palette.PLAIN)
        for each in entries
    ]
    lead, first, at = span(" Tab ", palette.KEY), 0, entries.index(chosen)
    while first < at and length([lead, *names[first : at + 1]]) > width:
        first += 1
    return [[lead, *names[first:]]]


def totals_line(overview: Overview, scope: Scope, width: int) -> Line:
    line = []
    if scope.pid is not None:
        process = story.process(overview, scope.pid)
        name = text.fit(text.plain(process.name if process else ""), 8 if width < 100 else 24)
        line += [span(f" PID {scope.pid} {name.rstrip()} ", palette.WARNING_BADGE), span(" ")]
    if scope.window is not None:
        line += [span(f" window {scope.window} ", palette.WARNING_BADGE), span(" ")]
    if images := story.images(overview, scope):
        name = text.fit(text.plain(images), 14 if width < 100 else 30).rstrip()
        line += [span(f" {name} ", palette.WARNING_BADGE), span(" ")]
    totals, elapsed = overview.totals, overview.elapsed
    is_code = elapsed.energy_covers == CODE
    figures = [
        (units.joules(elapsed.elapsed_joules), "" if is_code else f" {elapsed.energy_covers}"),
        (units.duration(totals.seconds if is_code else elapsed.elapsed_seconds), ""),
        (units.brief_count(totals.cycles), " cycles"),
        (units.brief_count(totals.instructions), " instr" if line else " instructions"),
    ]
    for index, (figure, unit) in enumerate(figures):
        lead = " · " if index else "" if line else " "
        line += [span(lead), span(figure, palette.BOLD), span(unit)]
    if overview.errors and overview.errors.cycles:
        error = span(f" ±{units.percent(overview.errors.cycles)}".replace("±<", "<"))
        if length([*line, error]) + _NOTES_ROOM <= width:
            line.insert(-3, error)
    if not overview.notes:
        return line
    notes = f"{text.plural(len(overview.notes), 'note')} {_NOTES_PANE} "
    room = width - length(line) - 2
    if room > len(notes) + 40:
        notes = (
            text.fit(text.plain(f"{notes.rstrip()}: {overview.notes[0]}"), room - 3).rstrip() + " "
        )
    elif room < len(notes):
        notes = text.plural(len(overview.notes), "note")
    return _ends(line, [span(notes, palette.WARNING)], width) if room >= len(notes) else line


def alarm_lines(overview: Overview, width: int) -> list[Line]:
    alarms = story.alarms(overview)
    if not alarms:
        return []
    more = f" (and {len(alarms) - 1} more {_NOTES_PANE})" if alarms[1:] else ""
    return paragraph(alarms[0] + more, width, palette.BAD)[:2]


def key_lines(keys: Sequence[Key], width: int) -> list[Line]:
    """Every key that has something to say; minor ones only while all fit on two lines."""
    keys = list(keys)
    for index in reversed(range(len(keys))):
        if keys[index].minor and len(_key_lines(keys, width)) > _FOOTER_LINES:
            keys[index] = replace(keys[index], does="")
    return _key_lines(keys, width)


def _key_lines(keys: Sequence[Key], width: int) -> list[Line]:
    entries = []
    taken: set[str] = set()
    for key in keys:
        names = key.names.split()
        if key.does and names[0] not in taken:
            entries.append([span(f" {key.label}", palette.KEY), span(f" {key.does} ")])
        taken.update(names)
    # The space that ends a line may be cut.
    return flow(entries, width + 1)
