"""What the instances of spans add up to: lengths, histograms, and time left by pauses."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from blockwatt.analysis.run import tasks, timeline
from blockwatt.analysis.run.profile import Profile, share
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Cost, SpanRow
from blockwatt.base import units
from blockwatt.base.arrays import Floats
from blockwatt.engine.options import COLLECTION, PAUSE
from blockwatt.engine.store.read.counts import UNTRACED


@dataclass(frozen=True)
class Summary:
    """Of the instances of one name. A quantile is the length of one of them."""

    name: str
    count: int
    total_seconds: float
    median_seconds: float
    p99_seconds: float
    max_seconds: float
    #: Of traced time, during which at least one was open.
    time_share: float
    cost: Cost
    share: float


@dataclass(frozen=True)
class Bin:
    """The instances that last at least `from_seconds`, and less than `to_seconds`."""

    name: str
    from_seconds: float
    to_seconds: float
    count: int
    total_seconds: float
    cost: Cost
    share: float


@dataclass(frozen=True)
class Pauses:
    count: int
    total_seconds: float
    max_seconds: float
    collections: int
    #: Of traced time, outside every pause.
    application_share: float

    def sentence(self) -> str:
        return (
            f"Stop-the-world pauses take {units.duration(self.total_seconds)}, which leaves "
            f"{units.percent(self.application_share)} of traced time to the application."
        )


def length(span: SpanRow) -> float:
    return span.end_seconds - span.start_seconds


def by_name(spans: Iterable[SpanRow]) -> dict[str, list[SpanRow]]:
    groups: dict[str, list[SpanRow]] = {}
    for span in spans:
        groups.setdefault(span.name, []).append(span)
    return groups


def summaries(spans: Iterable[SpanRow], profile: Profile, selection: Selection) -> list[Summary]:
    """Costliest first."""
    traced, found = _traced(profile, selection), []
    joules = tasks.totals(profile, selection).joules
    for name, group in by_name(spans).items():
        lengths = np.array(list(map(length, group)))
        median, p99, most = np.quantile(lengths, [0.5, 0.99, 1], method="inverted_cdf").tolist()
        times = float(lengths.sum()), median, p99, most, _time_share(group, traced)
        cost = _cost(group)
        found.append(Summary(name, len(group), *times, cost, share(cost.joules, joules)))
    return sorted(found, key=lambda summary: -summary.cost.joules)


def pauses(spans: Iterable[SpanRow], profile: Profile, selection: Selection) -> Pauses:
    groups = by_name(spans)
    stops = groups.get(PAUSE, [])
    lengths = list(map(length, stops))
    left = 1 - _time_share(stops, _traced(profile, selection))
    collections = len(groups.get(COLLECTION, []))
    return Pauses(len(stops), math.fsum(lengths), max(lengths, default=0.0), collections, left)


def histogram(spans: Sequence[SpanRow], whole: Cost) -> list[Bin]:
    """From the shortest to the longest, with edges at 1, 2 and 5 times a power of ten."""
    if not spans:
        return []
    lengths = np.array(list(map(length, spans)))
    steps = (float(f"{step}e{power}") for power in itertools.count(-9) for step in (1, 2, 5))
    edges = [0.0]
    while edges[-1] <= lengths.max():
        edges.append(next(steps))
    place = np.searchsorted(edges, lengths, "right") - 1
    bins = []
    for at in range(place.min(), place.max() + 1):
        inside = np.flatnonzero(place == at).tolist()
        total, cost = float(lengths[inside].sum()), _cost([spans[index] for index in inside])
        part = share(cost.joules, whole.joules)
        bins.append(Bin(spans[0].name, edges[at], edges[at + 1], len(inside), total, cost, part))
    return bins


def extents(spans: Iterable[SpanRow]) -> list[tuple[float, float]]:
    return [(span.start_seconds, span.end_seconds) for span in spans]


def covered(stretches: Sequence[tuple[float, float]], edges: Floats) -> Floats:
    """Between each two neighbouring moments, the seconds during which any stretch lasted."""
    if not stretches:
        return np.zeros(max(len(edges) - 1, 0))
    starts, ends = np.array(sorted(stretches)).T
    ends = np.maximum.accumulate(ends)
    # What an earlier one covers is cut off.
    starts = np.maximum(starts, np.append(starts[0], ends[:-1]))
    so_far = np.repeat(np.append(0, np.cumsum(ends - starts)), 2)[1:-1]
    seconds: Floats = np.diff(np.interp(edges, np.column_stack([starts, ends]).ravel(), so_far))
    return seconds.clip(0)


def traced_seconds(profile: Profile, selection: Selection) -> float:
    """Device time with tracing on, idle gaps included."""
    return float(np.diff(_traced(profile, selection))[::2].sum())


def _traced(profile: Profile, selection: Selection) -> Floats:
    """The start and the end of each window in turn."""
    windows = (s for s in timeline.stretches(profile) if s.window != UNTRACED)
    return np.array([s[1:] for s in windows if selection.scope.window in (None, s.window)]).ravel()


def _time_share(spans: Sequence[SpanRow], traced: Floats) -> float:
    inside, whole = covered(extents(spans), traced)[::2].sum(), np.diff(traced)[::2].sum()
    return min(1.0, share(float(inside), float(whole)))


def _cost(spans: Sequence[SpanRow]) -> Cost:
    return Cost(
        sum(span.cost.instructions for span in spans),
        *(math.fsum(getattr(s.cost, m) for s in spans) for m in ("cycles", "seconds", "joules")),
    )
