"""The time that spans take, and that pauses leave to the application."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from blockwatt.analysis.run import timeline
from blockwatt.analysis.run.profile import Profile, share
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.spans import SpanRow
from blockwatt.base import units
from blockwatt.base.arrays import Floats
from blockwatt.engine.options import COLLECTION, PAUSE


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


def by_name(spans: Iterable[SpanRow]) -> dict[str, list[SpanRow]]:
    groups: dict[str, list[SpanRow]] = {}
    for span in spans:
        groups.setdefault(span.name, []).append(span)
    return groups


def pauses(spans: Iterable[SpanRow], profile: Profile, selection: Selection) -> Pauses:
    groups = by_name(spans)
    stops = groups.get(PAUSE, [])
    lengths = [span.length_seconds for span in stops]
    left = 1 - time_share(stops, traced_edges(profile, selection))
    collections = len(groups.get(COLLECTION, []))
    return Pauses(len(stops), math.fsum(lengths), max(lengths, default=0.0), collections, left)


def covered(stretches: Sequence[SpanRow | timeline.Stretch], edges: Floats) -> Floats:
    """Between each two neighbouring moments, the seconds during which any stretch lasted."""
    if not stretches:
        return np.zeros(max(len(edges) - 1, 0))
    starts, ends = disjoint(stretches)
    so_far = np.repeat(np.append(0, np.cumsum(ends - starts)), 2)[1:-1]
    seconds: Floats = np.diff(np.interp(edges, np.column_stack([starts, ends]).ravel(), so_far))
    return seconds.clip(0)


def disjoint(stretches: Sequence[SpanRow | timeline.Stretch]) -> tuple[Floats, Floats]:
    """Starts and ends, in order. What an earlier one covers is cut off."""
    starts, ends = np.array(sorted((each.start_seconds, each.end_seconds) for each in stretches)).T
    ends = np.maximum.accumulate(ends)
    return np.maximum(starts, np.append(starts[0], ends[:-1])), ends


def traced_seconds(profile: Profile, selection: Selection) -> float:
    """Device time with tracing on, idle gaps included."""
    return float(np.diff(traced_edges(profile, selection))[::2].sum())


def traced_edges(profile: Profile, selection: Selection) -> Floats:
    """The start and the end of each window in turn."""
    return np.array([s[1:] for s in timeline.windows(profile, selection.scope.window)]).ravel()


def time_share(spans: Sequence[SpanRow], traced: Floats) -> float:
    inside, whole = covered(spans, traced)[::2].sum(), np.diff(traced)[::2].sum()
    return min(1.0, share(float(inside), float(whole)))
