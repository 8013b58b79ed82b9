"""All that the Spans pane shows, worked out at once."""

from dataclasses import dataclass

import numpy as np

from blockwatt.analysis.layers.split import Layers
from blockwatt.analysis.reports.spans import Instance, why_none
from blockwatt.analysis.run import pauses, tasks, timeline
from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.profile import Profile, share
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import SpanRow
from blockwatt.analysis.run.spans import read_spans
from blockwatt.engine.live.source import Source
from blockwatt.engine.options import PAUSE
from blockwatt.engine.store.read.counts import UNTRACED


@dataclass(frozen=True)
class Detail:
    """Of the spans of one name."""

    name: str
    instances: tuple[Instance, ...]
    bins: tuple[pauses.Bin, ...]
    #: From the start of the first traced window to the end of the last, in equal columns.
    start_seconds: float
    end_seconds: float
    #: The share of each column that is inside one of them.
    shares: tuple[float, ...]
    untraced: tuple[bool, ...]


@dataclass(frozen=True)
class Spans:
    rows: tuple[pauses.Summary, ...]
    #: What pauses leave to the application, or why there are no spans.
    remark: str
    detail: Detail | None


class SpanViews:
    """One for an open run. Moving from name to name does not price the spans again."""

    def __init__(self, source: Source, _facts: Facts) -> None:
        self._source = source
        self._read: tuple[Profile, Selection, tuple[SpanRow, ...]] | None = None

    def view(
        self, profile: Profile, selection: Selection, layers: Layers, name: str | None, columns: int
    ) -> Spans:
        """The detail is of `name`, or else of the first row."""
        if not self._read or self._read[0] is not profile or self._read[1] is not selection:
            self._read = profile, selection, read_spans(self._source, profile, selection)
        spans = self._read[2]
        if not spans:
            return Spans((), why_none(layers, profile.facts.run.calls), None)
        groups, rows = pauses.by_name(spans), pauses.summaries(spans, profile, selection)
        remark = pauses.pauses(spans, profile, selection).sentence() if PAUSE in groups else ""
        chosen = groups[name if name in groups else rows[0].name]
        return Spans(tuple(rows), remark, _detail(chosen, profile, selection, columns))


def _detail(spans: list[SpanRow], profile: Profile, selection: Selection, columns: int) -> Detail:
    windows = [
        (stretch.start_seconds, stretch.end_seconds)
        for stretch in timeline.stretches(profile)
        if stretch.window != UNTRACED and selection.scope.window in (None, stretch.window)
    ] or [(0.0, 0.0)]
    start, end = windows[0][0], windows[-1][1]
    edges = np.linspace(start, end, columns + 1)
    width = (end - start) / columns or 1
    shares = (pauses.covered(pauses.extents(spans), edges) / width).round(6)
    untraced = pauses.covered(windows, edges) == 0
    plotted = start, end, tuple(shares.tolist()), tuple(untraced.tolist())
    total = tasks.totals(profile, selection)
    instances = tuple(Instance(**vars(s), share=share(s.cost.joules, total.joules)) for s in spans)
    return Detail(spans[0].name, instances, tuple(pauses.histogram(spans, total)), *plotted)
