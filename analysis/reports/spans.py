"""Reports of spans: by name, each instance, and a histogram of their lengths."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from blockwatt.analysis.layers.split import Layers
from blockwatt.analysis.reports.kind import (
    PID,
    TID,
    Answer,
    Kind,
    Row,
    costs,
    shares,
)
from blockwatt.analysis.run import tasks
from blockwatt.analysis.run.pauses import (
    Bin,
    Summary,
    by_name,
    histogram,
    length,
    pauses,
    summaries,
)
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import SpanRow
from blockwatt.analysis.run.spans import read_spans
from blockwatt.analysis.table.model import (
    COUNT,
    FLAG,
    NAME,
    SECONDS,
    SHARE,
    Field,
)
from blockwatt.engine.options import PAUSE


def why_none(layers: Layers, has_calls: bool) -> str:
    advice = "Name spans of your own with `record --span`."
    if not (runtimes := " and ".join(layers.runtimes())):
        return "The run has no spans; name some with `record --span`."
    hint = "" if has_calls else " With --no-calls, pauses are recorded only if --pauses is given."
    return f"No pause or collection of {runtimes} was traced.{hint} {advice}"


def _answer(q: Question, spans: tuple[SpanRow, ...], rows: Sequence[Row]) -> Answer[Row]:
    if not spans:
        return Answer([], [why_none(q.part(Layers), q.profile.facts.run.calls)])
    notes = ["Spans may nest and overlap, and then so do their costs."]
    if any(span.name == PAUSE for span in spans):
        notes.insert(0, pauses(spans, q.profile, q.selection).sentence())
    if unended := sum(span.open for span in spans):
        notes.append(f"{unended:,} of the spans had not ended; they count up to the run's end.")
    return Answer(rows, notes)


@dataclass(frozen=True)
class Instance(SpanRow):
    share: float


def _spans(q: Question) -> Answer[Summary]:
    spans = read_spans(q.source, q.profile, q.selection)
    return _answer(q, spans, summaries(spans, q.profile, q.selection))


def _instances(q: Question) -> Answer[Instance]:
    spans, share = read_spans(q.source, q.profile, q.selection), shares(q)
    return _answer(q, spans, [Instance(**vars(span), share=share(span.cost)) for span in spans])


def _lengths(q: Question) -> Answer[Bin]:
    spans = read_spans(q.source, q.profile, q.selection)
    total = tasks.totals(q.profile, q.selection)
    groups = by_name(spans).values()
    return _answer(q, spans, [each for group in groups for each in histogram(group, total)])


_NAME, _COUNT = Field("name", NAME, "span"), Field("count", COUNT)
_TOTAL = Field("total_seconds", SECONDS, "total")
_COSTS = costs(instructions=3, cycles=2, seconds=None)
SPANS = Kind(
    _spans,
    (
        _NAME,
        _COUNT,
        _TOTAL,
        Field("median_seconds", SECONDS, "median"),
        Field("p99_seconds", SECONDS, "p99"),
        Field("max_seconds", SECONDS, "max"),
        Field("time_share", SHARE, "of time", 1),
        *_COSTS,
    ),
    timeline=True,
)
INSTANCES = Kind(
    _instances,
    (
        _NAME,
        PID,
        TID,
        Field("start_seconds", replace(SECONDS, brief="{:.6f} s".format), "from"),
        Field("end_seconds", SECONDS, priority=None),
        Field("length_seconds", SECONDS, "length", of=length),
        Field("open", FLAG, priority=1, label=lambda row: "open" * row.open),
        *_COSTS,
    ),
    timeline=True,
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
    timeline=True,
)
