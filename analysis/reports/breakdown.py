"""Where cycles and joules go, and how they change with the clock."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from blockwatt.analysis.reports.kind import PID, Answer, Kind, costs
from blockwatt.analysis.run import energy
from blockwatt.analysis.run.profile import FREE, Profile, share
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost, Elapsed
from blockwatt.analysis.table.model import HERTZ, JOULES, NAME, SECONDS, SHARE, WATTS, Field
from blockwatt.base.arrays import Floats, Ints
from blockwatt.base.events import EVENTS_BY_NAME
from blockwatt.base.quantities import format_frequency
from blockwatt.costs.devices import edits
from blockwatt.costs.devices.voltages import sweep_frequencies
from blockwatt.costs.models import prices


@dataclass(frozen=True)
class Part:
    """What cycles were spent on, such as stalls; or a term of the energy model, such as DRAM."""

    name: str
    cost: Cost
    share: float
    cycle_share: float


@dataclass(frozen=True)
class ProcessParts:
    pid: int
    name: str
    parts: list[Part]

    def whole(self, metric: str) -> float:
        return float(sum(getattr(part.cost, metric) for part in self.parts))

    def part_share(self, at: int, metric: str) -> float:
        return share(getattr(self.parts[at].cost, metric), self.whole(metric))


@dataclass(frozen=True)
class Breakdown:
    """Parts add up to the totals, and come in the same order everywhere. So do terms' joules."""

    parts: list[Part]
    terms: list[Part]
    #: Costliest first.
    processes: list[ProcessParts]


@dataclass(frozen=True)
class Term:
    """Of elapsed energy. One that is drawn beside the code has no cost."""

    name: str
    cost: Cost
    elapsed_joules: float
    share: float


@dataclass(frozen=True)
class Clock:
    """The whole selection at one frequency."""

    frequency_hz: float
    #: Whether this is the clock that prices the run.
    current: bool
    cost: Cost
    elapsed: Elapsed
    share: float


def breakdown(q: Question) -> Breakdown:
    facts, total = q.profile.facts, q.total
    pids, lane_group = np.unique(q.selection.lane_pid, return_inverse=True)
    #: Rows of cycles, seconds and joules, with a column a process.
    parts: defaultdict[str, Floats] = defaultdict(lambda: np.zeros((3, len(pids))))
    by_term: defaultdict[str, float] = defaultdict(float)
    for rows, priced in _priced_rows(q):
        group = lane_group[facts.counts.lane[rows]]
        for name in priced.cycle_parts:
            parts[name] += [np.bincount(group, column, len(pids)) for column in priced.part(name)]
        for name, joules in priced.energy_parts.items():
            by_term[name] += float(joules.sum())

    def part(name: str, cost: Cost) -> Part:
        return Part(name, cost, share(cost.joules, total.joules), share(cost.cycles, total.cycles))

    def of(groups: list[int] | slice, instructions: int = 0) -> list[Part]:
        """The first part has all the instructions."""
        return [
            part(name, Cost(0 if at else instructions, *sums[:, groups].sum(axis=1).tolist()))
            for at, (name, sums) in enumerate(parts.items())
        ]

    ran = np.unique(lane_group[q.selection.lanes]).tolist()
    processes = (ProcessParts(int(pids[n]), facts.processes[pids[n]].name, of([n])) for n in ran)
    return Breakdown(
        of(slice(None), total.instructions),
        [part(name, Cost(0, 0.0, 0.0, joules)) for name, joules in by_term.items()],
        sorted(processes, key=lambda row: -row.whole("joules")),
    )


def terms(q: Question, found: Breakdown) -> list[Term]:
    """Those of the code, and then what is drawn beside it."""
    whole = energy.elapsed(q.profile, q.selection).elapsed_joules
    beside = energy.terms_beside_code(q.profile, q.selection)
    every = [(each.name, each.cost, each.cost.joules) for each in found.terms]
    every += [(name, FREE, joules) for name, joules in beside.items()]
    return [Term(name, cost, joules, share(joules, whole)) for name, cost, joules in every]


def _frequencies(q: Question) -> Answer[Clock]:
    own, rows = q.profile, []
    whole = energy.elapsed(own, q.selection).elapsed_joules
    for hertz in sweep_frequencies(own.device):
        is_current = hertz == own.device.frequency_hz
        device = edits.set_frequency(own.device, hertz)
        profile = own if is_current else Profile(own.facts, device, own.model)
        cost, elapsed = profile.total(q.selection), energy.elapsed(profile, q.selection)
        rows.append(Clock(hertz, is_current, cost, elapsed, share(elapsed.elapsed_joules, whole)))
    note = "Each row is the whole selection at one clock; its share is against the present one."
    return Answer(rows, [note])


def _priced_rows(q: Question) -> Iterator[tuple[Ints, prices.Breakdown]]:
    return q.profile.prices.breakdowns(q.profile.chosen_rows(q.selection))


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
PARTS = Kind(
    lambda q: Answer(breakdown(q).parts),
    (Field("name", NAME, "part"), *_COSTS[:2], _CYCLE_SHARE, *_COSTS[2:]),
)
TERMS = Kind(
    lambda q: Answer(terms(q, breakdown(q))),
    (
        Field("name", NAME, "term"),
        *costs(instructions=None, cycles=None, seconds=None, joules=None),
        Field("elapsed_joules", JOULES, "energy"),
    ),
)
FREQUENCIES = Kind(
    _frequencies,
    (
        Field("name", NAME, "frequency", of=lambda row: format_frequency(row.frequency_hz)),
        Field("frequency_hz", HERTZ, "frequency", None),
        *costs(instructions=None, seconds=None, joules=None),
        Field("elapsed_seconds", SECONDS, "time", of="elapsed.elapsed_seconds"),
        Field("elapsed_joules", JOULES, "energy", of="elapsed.elapsed_joules"),
        Field("mean_watts", WATTS, "power", 1, "elapsed.mean_watts"),
    ),
    summed=False,
)
