"""Which thread ran on each core over time, and what each core did in all."""

from collections import Counter
from typing import Any

from textual.app import ComposeResult

from blockwatt.analysis.reports.cores import CORES, CoreRow, occupancy
from blockwatt.analysis.reports.kind import Answer
from blockwatt.analysis.run.question import Question
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Pane
from blockwatt.tui.common.reports import ReportBox
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.columns import Bar, Styling
from blockwatt.tui.widgets.lanes import Chart, Lane, Lanes

#: Threads with a colour and a name of their own.
_MOST_NAMED = 8
_STYLING = Styling({"share": 7}, last=["busy_share"], bars=[Bar("busy_share")])


class Cores(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._lanes = Lanes("Threads on cores", "over elapsed time")
        self.table: ReportBox[CoreRow] = ReportBox(
            "Cores", "core", lambda row: row.core, _STYLING, sort=None
        )

    def compose(self) -> ComposeResult:
        yield from (self._lanes, self.table)

    def lay_out(self) -> None:
        width, height = self.app.size
        self._lanes.display = not self.zoomed
        self._lanes.styles.height = min(self._lanes.height_for(width), height * 5 // 9)
        self._lanes.chosen = row.core if (row := self.table.current) else 0

    def watches(self) -> list[Watch[Any]]:
        columns = Lanes.columns(self.app.size.width)

        def fetch(q: Question) -> tuple[Answer[CoreRow], Chart | None]:
            found = CORES.answer(q)
            return found, _chart(q, list(found.rows), columns)

        return [self.watching(fetch, self._set, ("cores", columns))]

    def _set(self, answer: tuple[Answer[CoreRow], Chart | None]) -> None:
        found, self._lanes.chart = answer
        self._lanes.empty = self.why_no_counts()
        self.table.detail = " ".join(found.notes)
        self.table.set_rows(found.rows)


def _chart(q: Question, cores: list[CoreRow], columns: int) -> Chart | None:
    found, threads = occupancy(q, columns), q.profile.facts.threads
    if not found.busy.any():
        return None
    seen = Counter(found.tid[found.busy > 0].tolist())
    named = sorted(tid for tid, _ in seen.most_common(_MOST_NAMED) if tid in threads)
    legend = [
        (f"{tid} {text.fit(text.plain(threads[tid].name), 12).rstrip()}", colour)
        for tid, colour in zip(named, palette.distinct_colours(named), strict=True)
    ]
    legend += [("others", palette.OTHERS_COLOUR)] * (len(seen) > len(named))
    places = {tid: place for place, tid in enumerate(named)}
    lanes = [
        Lane(_label(row), busy, [places.get(tid, len(named)) for tid in tids])
        for row, busy, tids in zip(cores, found.busy.tolist(), found.tid.tolist(), strict=True)
    ]
    return Chart(lanes, legend, found.start_seconds, found.end_seconds)


def _label(row: CoreRow) -> str:
    kind = row.cluster.partition(" (")[0].removeprefix("cortex-").removeprefix("atom-")
    return f"{row.core:>2} {kind}"
