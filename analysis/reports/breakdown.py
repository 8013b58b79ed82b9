"""Where cycles and joules go, and how they change with the clock."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.reports.kind import (
    PID,
    Answer,
    Kind,
    costs,
    shares,
)
from blockwatt.analysis.run import tasks
from blockwatt.analysis.run.profile import Profile, share
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Breakdown, Cost, Part, SweepRow
from blockwatt.analysis.table.model import (
    HERTZ,
    NAME,
    SHARE,
    Field,
)
from blockwatt.base.arrays import Array, Floats, Ints
from blockwatt.base.events import EVENTS_BY_NAME
from blockwatt.base.quantities import format_frequency
from blockwatt.costs.devices.voltages import sweep_frequencies
from blockwatt.costs.models import prices


class ProcessParts(NamedTuple):
    """One of `Breakdown.processes`."""

    pid: int
    name: str
    parts: tuple[Part, ...]

    def whole(self, metric: str) -> float:
        return float(sum(getattr(part, metric) for part in self.parts))

    def part_share(self, at: int, metric: str) -> float:
        return share(getattr(self.parts[at], metric), self.whole(metric))


def breakdown(profile: Profile, selection: Selection) -> Breakdown:
    pids, lane_group = np.unique(selection.lane_pid, return_inverse=True)
    #: By process: ("cycles" | "joules", part), or ("term", term of the energy model).
    sums: dict[tuple[str, str], Array] = {}
    for rows, priced in _priced_rows(profile, selection):
        group = lane_group[profile.facts.counts.lane[rows]]
        for key, values in _columns(priced):
            sums[key] = sums.get(key, 0) + np.bincount(group, values, len(pids))
    names = [name for kind, name in sums if kind == "cycles"]

    def parts(which: int | slice) -> tuple[Part, ...]:
        return tuple(
            Part(name, *(float(sums[kind, name][which].sum()) for kind in ("cycles", "joules")))
            for name in names
        )

    joules = np.sum([sums["joules", name] for name in names], axis=0)
    ran = np.unique(lane_group[selection.lanes])
    ranked = ran[np.argsort(-joules[ran], kind="stable")]
    return Breakdown(
        parts=parts(slice(None)),
        processes=tuple(
            (pid, profile.facts.processes[pid].name, parts(group))
            for pid, group in zip(pids[ranked].tolist(), ranked.tolist(), strict=True)
        ),
        terms=tuple((name, float(j.sum())) for (kind, name), j in sums.items() if kind == "term"),
    )


def sweep(profile: Profile, selection: Selection) -> tuple[SweepRow, ...]:
    frequencies = sweep_frequencies(profile.device)
    each = [priced.sweep(np.ones(1), frequencies) for _, priced in _priced_rows(profile, selection)]
    return tuple(
        SweepRow(hertz, cycles, seconds, joules, hertz == profile.device.frequency_hz)
        for hertz, cycles, seconds, joules in zip(
            frequencies, *np.sum(each, axis=0).tolist(), strict=True
        )
    )


def _priced_rows(profile: Profile, selection: Selection) -> Iterator[tuple[Ints, prices.Breakdown]]:
    return profile.prices.breakdowns(profile.chosen_rows(selection))


def _columns(priced: prices.Breakdown) -> Iterator[tuple[tuple[str, str], Floats]]:
    terms = priced.energy_parts
    yield from ((("term", name), joules) for name, joules in terms.items())
    yield from ((("cycles", name), cycles) for name, cycles in priced.cycle_parts.items())
    yield from ((("joules", name), priced.joules_of(name)) for name in priced.cycle_parts)


@dataclass(frozen=True)
class Portion:
    name: str
    cost: Cost
    share: float
    cycle_share: float = 0.0


@dataclass(frozen=True)
class Clock:
    """The whole selection at one frequency."""

    frequency_hz: float
    #: Whether this is the clock that prices the run.
    current: bool
    cost: Cost
    share: float


def portions(profile: Profile, selection: Selection, found: Breakdown) -> list[Portion]:
    rows: list[Portion] = []
    total = tasks.totals(profile, selection)
    for part in found.parts:
        seconds = profile.device.seconds(part.cycles)
        cost = Cost(0 if rows else total.instructions, part.cycles, seconds, part.joules)
        of_all = share(part.joules, total.joules), share(part.cycles, total.cycles)
        rows.append(Portion(part.name, cost, *of_all))
    return rows


def _parts(q: Question) -> Answer[Portion]:
    return Answer(portions(q.profile, q.selection, breakdown(q.profile, q.selection)))


def _terms(q: Question) -> Answer[Portion]:
    terms, share = breakdown(q.profile, q.selection).terms, shares(q)
    each = ((name, Cost(0, 0.0, 0.0, joules)) for name, joules in terms)
    return Answer([Portion(name, cost, share(cost)) for name, cost in each])


def _frequencies(q: Question) -> Answer[Clock]:
    rows, share = [], shares(q)
    instructions = tasks.totals(q.profile, q.selection).instructions
    for row in sweep(q.profile, q.selection):
        cost = Cost(instructions, row.cycles, row.seconds, row.joules)
        rows.append(Clock(row.frequency_hz, row.current, cost, share(cost)))
    note = "Each row is the whole selection at one clock; its share is against the present one."
    return Answer(rows, [note])


def by_process_fields(found: Breakdown, metric: str) -> list[Field]:
    """Of a `ProcessParts`: its cycles or joules, and every part's share of those."""
    (whole,) = (each for each in costs() if each.name == metric)

    def part(at: int, name: str) -> Field:
        heading = EVENTS_BY_NAME[name].heading if name in EVENTS_BY_NAME else name
        return Field(
            f"{name}_share_of_{metric}", SHARE, heading, of=lambda row: row.part_share(at, metric)
        )

    return [
        PID,
        Field("name", NAME, "process"),
        replace(whole, of=lambda row: row.whole(metric)),
        *(part(at, each.name) for at, each in enumerate(found.parts)),
    ]


_COSTS = costs(instructions=None)
_CYCLE_SHARE = Field("cycle_share", SHARE, "share", pane_only=True)
PARTS = Kind(_parts, (Field("name", NAME, "part"), *_COSTS[:2], _CYCLE_SHARE, *_COSTS[2:]))
TERMS = Kind(
    _terms, (Field("name", NAME, "term"), *costs(instructions=None, cycles=None, seconds=None))
)
FREQUENCIES = Kind(
    _frequencies,
    (
        Field("name", NAME, "frequency", of=lambda row: format_frequency(row.frequency_hz)),
        Field("frequency_hz", HERTZ, "frequency", None),
        *costs(instructions=None),
    ),
    summed=False,
)
