"""Sets the reports of several sides beside each other."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import Any

from blockwatt.analysis.compare import names
from blockwatt.analysis.compare.headline import headline, with_traced
from blockwatt.analysis.compare.matching import Key, Match, match
from blockwatt.analysis.compare.result import LETTERS, METRICS, About, Comparison, Row
from blockwatt.analysis.compare.survey import every_device
from blockwatt.analysis.reports.report import Report
from blockwatt.analysis.run.snapshots import EVERYTHING, Cost, Scope
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.base.errors import BlockwattError, about
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.kernel_work import KERNEL
from blockwatt.engine.store.read.run import program_image

KINDS = ("process", "image", "function", "category")

#: A comparison shows own costs alone, and has its own account of elapsed energy.
_BESIDE_THE_POINT = re.compile("inclusive (costs|cycles)|see --by term", re.IGNORECASE)


@dataclass(frozen=True)
class Side:
    """A part of a run, and how to price it. What is left out stays as the viewer has it."""

    viewer: Viewer
    scope: Scope = EVERYTHING
    device: Device | str | None = None
    model: str | None = None
    frequency: str | float | None = None
    settings: tuple[str, ...] = ()
    cores: str | None = None
    cpus: int | None = None

    def device_in_use(self) -> Device:
        """Before its frequency and settings."""
        return self.viewer.priced(device=self.device)[0].device


def on_devices(side: Side) -> list[Side]:
    """The side as it is, and then on each other bundled device, with the user's categories."""
    _, *others = every_device(side.device_in_use(), side.viewer.facts.run.isa)
    return [side, *(replace(side, device=other) for other in others)]


def compare(
    sides: Sequence[Side], by: str = "function", metric: str = "joules", top: int = 0
) -> Comparison:
    """The first `top` rows, or all for 0. The total is of each whole side either way."""
    if by not in KINDS:
        raise BlockwattError(f"cannot compare by {by!r}; choose one of {', '.join(KINDS)}")
    if metric not in METRICS:
        raise BlockwattError(f"there is no metric {metric!r}; choose one of {', '.join(METRICS)}")
    if top < 0:
        raise BlockwattError(f"top is a number of rows, or 0 for all, not {top}")
    if not 2 <= len(sides) <= len(LETTERS):
        raise BlockwattError(f"a comparison has 2 to {len(LETTERS)} sides, not {len(sides)}")
    reports = [_report(side, by) for side in sides]
    costs = [_costs(report, by) for report in reports]
    programs = [_program(side, report, by) for side, report in zip(sides, reports, strict=True)]
    rows = [_row(found, costs) for found in match(by, costs, programs)]
    rows.sort(key=lambda row: _rank(row, metric))
    abouts = tuple(map(_about, sides, reports))
    total = Row("total", None, tuple(_cost(report.totals) for report in reports))
    traced = [report.totals["traced"] for report in reports]
    judged = headline(total, traced, is_one_run=len({each.path for each in abouts}) == 1)
    notes = (
        judged.notes
        + _within_error(total, abouts)
        + _differences(abouts)
        + _formats(sides)
        + _merged_notes(reports)
    )
    if 0 < top < len(rows):
        notes.insert(0, f"These are {top} of {len(rows):,} rows; the totals cover them all.")
    return Comparison(
        by=by,
        metric=metric,
        labels=_labels(sides, abouts),
        sides=abouts,
        total=total,
        elapsed=tuple(each.elapsed for each in traced),
        headline=judged.row,
        covers=judged.covers,
        rows=tuple(rows[: top or None]),
        notes=tuple(notes),
    )


def _report(side: Side, by: str) -> Report:
    # Only one side may have debug information.
    with about(str(side.viewer.source.path)), side.viewer.without_inlines():
        return side.viewer.report(
            by,
            side.scope,
            device=side.device,
            model=side.model,
            frequency=side.frequency,
            settings=side.settings,
            cores=side.cores,
            cpus=side.cpus,
            tabulate=with_traced,
        )


def _cost(figures: dict[str, Any]) -> Cost:
    return Cost(*(figures[name] for name in ("instructions", "cycles", "seconds", "joules")))


def _costs(report: Report, by: str) -> dict[Key, Cost]:
    """Rows of one name add up: the processes of a program, the clones of a function."""
    costs: dict[Key, Cost] = {}
    for row in report.rows:
        if not (row["instructions"] or row["cycles"] or row["joules"]):
            continue
        name, cost = row["name"], _cost(row)
        key = Key(names.without_clone(name), row["image"]) if by == "function" else Key(name)
        if key in costs:
            cost = Cost(*map(add, vars(cost).values(), vars(costs[key]).values()))
        costs[key] = cost
    return costs


def _program(side: Side, report: Report, by: str) -> str | None:
    """What the side's program is called in such a report: two builds seldom share a name."""
    if by == "process":
        return min(((row["pid"], row["name"]) for row in report.rows), default=(0, None))[1]
    return side.viewer.source.read(program_image())


def _row(found: Match, costs: list[dict[Key, Cost]]) -> Row:
    keys = [key for key in found if key]
    image = _spellings(key.image for key in keys if key.image) or None
    same = len({key.name for key in keys}) == 1
    return Row(
        f"<{image}>" if keys[0].stripped and not same else _spellings(key.name for key in keys),
        image,
        tuple(side[key] if key else None for side, key in zip(costs, found, strict=True)),
    )


def _spellings(spelled: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(spelled))
    if len(distinct) == 1:
        return distinct[0]
    return " / ".join(dict.fromkeys(map(names.without_folder, distinct)))


def _rank(row: Row, metric: str) -> tuple[float, float, str]:
    largest = max(abs(row.difference(metric, side)) for side in range(1, len(row.costs)))
    return -largest, -row.value(metric, 0), row.name


def _about(side: Side, report: Report) -> About:
    status = side.viewer.status()
    pricing = (
        report.totals[name]
        for name in ("device", "model", "frequency_hz", "clocks", "energy_covers", "sampling_error")
    )
    return About(
        status.path, status.command, status.isa, status.state, status.exit_status, *pricing
    )


def _labels(sides: Sequence[Side], abouts: Sequence[About]) -> tuple[str, ...]:
    paths = [about.path for about in abouts]
    files = [os.path.basename(path) for path in paths]
    clocks = [(side.frequency, side.cores, side.cpus) for side in sides]
    traits = [
        files if len(set(files)) == len(set(paths)) else paths,
        [about.device for about in abouts],
        [about.model for about in abouts],
        [
            about.clocks if any(asked) and len(set(clocks)) > 1 else ""
            for asked, about in zip(clocks, abouts, strict=True)
        ],
        [" ".join(side.settings) for side in sides],
        ["" if side.scope.pid is None else f"PID {side.scope.pid}" for side in sides],
        ["" if side.scope.window is None else f"window {side.scope.window}" for side in sides],
    ]
    if len(set(paths)) == len(paths):
        return tuple(traits[0])
    differing = [trait for trait in traits if len(set(trait)) > 1] or traits[:1]
    return tuple(
        " ".join(filter(None, words)) or about.device
        for about, *words in zip(abouts, *differing, strict=True)
    )


def _differences(abouts: Sequence[About]) -> list[str]:
    """What sets runs apart besides their code."""
    notes: list[str] = []
    if len({about.path for about in abouts}) == 1:
        return notes
    if len({(about.device, about.model, about.clocks) for about in abouts}) > 1:
        same_isa = len({about.isa for about in abouts}) == 1
        advice = " --device, --model and --frequency price them alike." if same_isa else ""
        notes.append(f"The runs are priced differently, which is part of each change.{advice}")
    if len({about.exit_status for about in abouts} - {None}) > 1:
        statuses = ", ".join(str(about.exit_status) for about in abouts)
        notes.append(f"The exit statuses differ ({statuses}): the runs may not do the same work.")
    return notes


def _within_error(total: Row, abouts: Sequence[About]) -> list[str]:
    """Two prices of one selection rest on the same samples, so only runs are held apart."""
    errors = [
        (each.sampling_error or 0) * total.value("cycles", n) for n, each in enumerate(abouts)
    ]
    doubtful = [
        LETTERS[side].upper()
        for side, about in enumerate(abouts)
        if about.path != abouts[0].path
        and 0 < abs(total.difference("cycles", side)) < math.hypot(errors[0], errors[side])
    ]
    text = f"The change in cycles from A to {', '.join(doubtful)} is within its sampling error."
    return [f"{text} Record with --cache exact to be sure of it."] if doubtful else []


def _formats(sides: Sequence[Side]) -> list[str]:
    runs, notes = [side.viewer.facts.run for side in sides], []
    if len({run.version > 1 for run in runs}) > 1:
        notes.append(
            "Some runs are from a Blockwatt that placed the guest's stack elsewhere, which can "
            "change counts by several percent. Record them again."
        )
    if len({run.counts_kernel for run in runs}) > 1:
        notes.append(f"Only some runs have {KERNEL}, which is part of each change.")
    return notes


def _merged_notes(reports: Sequence[Report]) -> list[str]:
    """A note that holds for some sides only begins with their letters."""
    holders: dict[str, list[str]] = {}
    for letter, report in zip(LETTERS.upper(), reports, strict=False):
        for note in dict.fromkeys(report.notes):
            holders.setdefault(note, []).append(letter)
    return [
        note if len(letters) == len(reports) else f"{', '.join(letters)}: {note}"
        for note, letters in holders.items()
        if not _BESIDE_THE_POINT.search(note)
    ]
