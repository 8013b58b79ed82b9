"""Reports of spans: by name, each instance, and a histogram of their lengths."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from blockwatt.analysis.layers.split import Layers
from blockwatt.analysis.reports.kind import (
    ERROR,
    PID,
    TID,
    Answer,
    Kind,
    Row,
    added,
    costliest,
    costs,
    shares,
)
from blockwatt.analysis.run import timeline
from blockwatt.analysis.run.pauses import (
    by_name,
    covered,
    disjoint,
    pauses,
    time_share,
    traced_edges,
)
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.analysis.run.spans import SpanRow, read_spans
from blockwatt.analysis.table.model import COUNT, FLAG, JOULES, MOMENT, NAME, SECONDS, SHARE, Field
from blockwatt.engine.options import PAUSE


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
    #: All that the device used while at least one was open.
    elapsed_joules: float
    sampling_error: float | None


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
class Detail:
    """Of the spans of one name."""

    name: str
    instances: list[SpanRow]
    bins: list[Bin]
    #: From the start of the first traced window to the end of the last, in equal columns.
    start_seconds: float
    end_seconds: float
    #: The share of each column that is inside one of them.
    shares: list[float]
    untraced: list[bool]


def _read(q: Question) -> list[SpanRow]:
    """Kept, so that moving from name to name does not price them again."""
    return q.part.latest(_priced, q)


def _priced(q: Question) -> list[SpanRow]:
    return read_spans(q.source, q.profile, q.selection)


def remark(q: Question) -> str:
    """What pauses leave to the application, or why there are no spans."""
    if spans := _read(q):
        paused = any(span.name == PAUSE for span in spans)
        return pauses(spans, q.profile, q.selection).sentence() if paused else ""
    if not (runtimes := " and ".join(q.part(Layers).runtimes())):
        return "The run has no spans; name some with `record --span`."
    advice = "Name spans of your own with `record --span`."
    if not q.profile.facts.run.calls:
        advice = f"With --no-calls, pauses are recorded only if --pauses is given. {advice}"
    return f"No pause or collection of {runtimes} was traced. {advice}"


def summaries(q: Question) -> list[Summary]:
    traced, share, found = traced_edges(q.profile, q.selection), shares(q), []
    for name, group in by_name(_read(q)).items():
        lengths = np.array([span.length_seconds for span in group])
        median, p99, most = np.quantile(lengths, [0.5, 0.99, 1], method="inverted_cdf").tolist()
        times = float(lengths.sum()), median, p99, most, time_share(group, traced)
        cost = added([span.cost for span in group])
        used = float(q.profile.energy.spent(*disjoint(group)).elapsed.sum())
        found.append(Summary(name, len(group), *times, cost, share(cost), used, _error(group)))
    return costliest(found)


def _error(spans: Sequence[SpanRow]) -> float | None:
    """Of their sum, if they all err the same way."""
    if spans[0].sampling_error is None:
        return None
    errors = sum((span.sampling_error or 0) * span.cost.cycles for span in spans)
    return errors / max(sum(span.cost.cycles for span in spans), 1)


def detail(q: Question, name: str, columns: int) -> Detail:
    spans, windows = by_name(_read(q))[name], timeline.windows(q.profile, q.selection.scope.window)
    start, end = (windows[0].start_seconds, windows[-1].end_seconds) if windows else (0.0, 0.0)
    edges = np.linspace(start, end, columns + 1)
    inside = (covered(spans, edges) / ((end - start) / columns or 1)).round(6).tolist()
    untraced = (covered(windows, edges) == 0).tolist()
    return Detail(name, spans, _histogram(spans, shares(q)), start, end, inside, untraced)


def _histogram(spans: Sequence[SpanRow], share: Callable[[Cost], float]) -> list[Bin]:
    """From the shortest to the longest, with edges at 1, 2 and 5 times a power of ten."""
    lengths = np.array([span.length_seconds for span in spans])
    steps = (float(f"{step}e{power}") for power in itertools.count(-9) for step in (1, 2, 5))
    edges = [0.0]
    while edges[-1] <= lengths.max():
        edges.append(next(steps))
    place = np.searchsorted(edges, lengths, "right") - 1
    bins = []
    for at in range(place.min(), place.max() + 1):
        inside = np.flatnonzero(place == at).tolist()
        total, cost = float(lengths[inside].sum()), added([spans[index].cost for index in inside])
        low, high = edges[at : at + 2]
        bins.append(Bin(spans[0].name, low, high, len(inside), total, cost, share(cost)))
    return bins


def _answer(q: Question, rows: Sequence[Row]) -> Answer[Row]:
    notes = [remark(q), "Spans may nest and overlap, and then so do their costs." * bool(rows)]
    if unended := sum(span.open for span in _read(q)):
        notes.append(f"{unended:,} of the spans had not ended; they count up to the run's end.")
    return Answer(rows, list(filter(None, notes)))


def _lengths(q: Question) -> Answer[Bin]:
    groups, share = by_name(_read(q)).values(), shares(q)
    return _answer(q, [each for group in groups for each in _histogram(group, share)])


_NAME, _COUNT = Field("name", NAME, "span"), Field("count", COUNT)
_TOTAL = Field("total_seconds", SECONDS, "total")
_COSTS = costs(instructions=3, cycles=2, seconds=None)
_ELAPSED = Field("elapsed_joules", JOULES, "device", 4)
SPANS = Kind(
    lambda q: _answer(q, summaries(q)),
    (
        _NAME,
        _COUNT,
        _TOTAL,
        Field("median_seconds", SECONDS, "median"),
        Field("p99_seconds", SECONDS, "p99"),
        Field("max_seconds", SECONDS, "max"),
        Field("time_share", SHARE, "of time", 1),
        *_COSTS,
        ERROR,
        _ELAPSED,
    ),
)
INSTANCES = Kind(
    lambda q: _answer(q, _read(q)),
    (
        _NAME,
        PID,
        TID,
        Field("start_seconds", replace(SECONDS, brief=MOMENT.show), "from"),
        Field("end_seconds", SECONDS, priority=None),
        Field("length_seconds", SECONDS, "length"),
        Field("open", FLAG, priority=1, label=lambda row: "open" * row.open),
        *_COSTS,
        ERROR,
        _ELAPSED,
    ),
)
LENGTHS = Kind(
    _lengths,
    (
        _NAME,
        Field("from_seconds", SECONDS, "from"),
        Field("to_seconds", SECONDS, "below"),
        _COUNT,
        _TOTAL,
        *costs(instructions=None, cycles=None, seconds=None),
    ),
)
