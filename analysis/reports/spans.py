"""Reports of spans: by name, each instance, and a histogram of their lengths."""

from blockwatt.analysis.layers.split import Layers
from blockwatt.analysis.pauses.summary import by_name, histogram, length, pauses, summaries
from blockwatt.analysis.run.question import Answer, Entry, Kind, Question
from blockwatt.analysis.run.snapshots import SpanRow
from blockwatt.analysis.run.spans import read_spans
from blockwatt.engine.options import PAUSE


def why_none(layers: Layers, has_calls: bool) -> str:
    advice = "Name spans of your own with `record --span`."
    if not (runtimes := " and ".join(layers.runtimes())):
        return "The run has no spans; name some with `record --span`."
    hint = "" if has_calls else " With --no-calls, pauses are recorded only if --pauses is given."
    return f"No pause or collection of {runtimes} was traced.{hint} {advice}"


def _answer(q: Question, spans: tuple[SpanRow, ...], entries: list[Entry]) -> Answer:
    if not spans:
        return Answer([], 0, [why_none(q.part(Layers), q.profile.facts.run.calls)])
    notes = ["Spans may nest and overlap, and then so do their costs."]
    if any(span.name == PAUSE for span in spans):
        notes.insert(0, pauses(spans, q.profile, q.selection).sentence())
    if unended := sum(span.open for span in spans):
        notes.append(f"{unended:,} of the spans had not ended; they count up to the run's end.")
    return Answer(entries, len(entries), notes)


def _spans(q: Question) -> Answer:
    spans = read_spans(q.source, q.profile, q.selection)
    rows = summaries(spans, q.profile, q.selection)
    return _answer(q, spans, [Entry(tuple(vars(row).values())[:-1], row.cost) for row in rows])


def _instances(q: Question) -> Answer:
    spans = read_spans(q.source, q.profile, q.selection)
    entries = [
        Entry((s.name, s.pid, s.tid, s.start_seconds, s.end_seconds, length(s), s.open), s.cost)
        for s in spans
    ]
    return _answer(q, spans, entries)


def _lengths(q: Question) -> Answer:
    spans = read_spans(q.source, q.profile, q.selection)
    entries = [
        Entry((name, b.from_seconds, b.to_seconds, b.count, b.total_seconds), b.cost)
        for name, group in by_name(spans).items()
        for b in histogram(group)
    ]
    return _answer(q, spans, entries)


SPANS = Kind(
    _spans,
    "name count total_seconds median_seconds p99_seconds max_seconds time_share",
    "share joules cycles? instructions? count total_seconds median_seconds p99_seconds "
    "max_seconds name",
    timeline=True,
)
INSTANCES = Kind(
    _instances,
    "name pid tid start_seconds end_seconds length_seconds open",
    "share joules cycles? instructions? start_seconds length_seconds pid tid name",
    timeline=True,
)
LENGTHS = Kind(
    _lengths,
    "name from_seconds to_seconds count total_seconds",
    "share joules from_seconds to_seconds count total_seconds name",
    timeline=True,
)
