"""The flame graph: walk it, zoom into a box, search it."""

from dataclasses import replace
from typing import Any, NamedTuple

from textual.app import ComposeResult

from blockwatt.analysis.calls.flame import Frame, frames
from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.heap.peak import peak_tree
from blockwatt.analysis.heap.usage import NO_PEAK, HeapProfile
from blockwatt.analysis.reports.functions import graph_of
from blockwatt.analysis.run.question import Question as RunQuestion
from blockwatt.analysis.run.snapshots import Metric
from blockwatt.analysis.session.session import Session
from blockwatt.tui.common import inlines, native
from blockwatt.tui.common.host import AtPeak, Host, Watch
from blockwatt.tui.common.pane import Back, Pane
from blockwatt.tui.widgets.dialogs import Question
from blockwatt.tui.widgets.flames import FlameGraph, Path
from blockwatt.tui.widgets.keys import Key, movement_keys

#: In the order that one key goes through them.
_LABELS: dict[Metric, str] = {
    "joules": "by energy",
    "cycles": "by cycles",
    "instructions": "heap's peak",
}
#: The least share of the energy with which an interpreted function is opened on.
_HOT = 0.05


class _Shown(NamedTuple):
    root: Frame
    total: float
    has_calls: bool
    has_heap: bool
    #: Why there is nothing, if not for lack of counts.
    empty: str = ""
    #: The function to open on.
    first: int | None = None


def _hottest_interpreted(graph: Graph) -> int | None:
    """An interpreter's own frames above it would fill a small screen."""
    joules = graph.self_costs.joules
    hottest = max(graph.sources, key=lambda function: joules[function], default=None)
    return None if hottest is None or joules[hottest] <= _HOT * graph.total.joules else hottest


def _at_peak(q: RunQuestion, root: Path, least: float) -> _Shown:
    heap, graph = q.part(HeapProfile), graph_of(q)
    forest, tree = peak_tree(graph, heap.sites(graph))
    flame = frames(graph, "instructions", root, least, (forest, tree))
    empty = "No allocation was traced." if heap.knows_peak(graph) else NO_PEAK
    return _Shown(flame, tree.self_costs.instructions.sum(), graph.has_calls, True, empty)


class Flame(Pane):
    """Visit it with a function's id to start on that function, or with an `AtPeak`."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._graph = FlameGraph()
        self._native, self._inlines = native.Switch(host), inlines.Switch(host)
        #: The boxes zoomed into, the one in view last.
        self._zooms: list[Path] = []
        self._sought: int | None = None
        self._has_heap = self._opened = False

    def compose(self) -> ComposeResult:
        yield self._graph

    def arrive(self, subject: int | AtPeak) -> None:
        self._show_heap(isinstance(subject, AtPeak))
        self._zooms.clear()
        self._sought = subject.function_id if isinstance(subject, AtPeak) else subject

    def watches(self) -> list[Watch[Any]]:
        scope, metric, shows_heap = self.host.scope, self._graph.metric, self._graph.shows_heap
        root = self._zooms[-1] if self._zooms else ()
        least = 0.25 / max(1, self.app.size.width)

        def fetch(session: Session) -> _Shown:
            if shows_heap:
                return _at_peak(session.question(replace(scope, window=None)), root, least)
            graph = session.graph(scope)
            flame, total = frames(graph, metric, root, least), getattr(graph.total, metric)
            has_heap, first = graph.profile.facts.run.heap, _hottest_interpreted(graph)
            return _Shown(flame, total, graph.has_calls, has_heap, first=first)

        return [
            Watch(fetch, self._set, ("flame", metric, root, least)),
            self._native.watch(),
            self._inlines.watch(),
        ]

    def _set(self, answer: _Shown) -> None:
        graph = self._graph
        root, graph.total, has_calls, self._has_heap, empty, first = answer
        if not self._opened and self._sought is None:
            self._sought = first
        self._opened = True
        graph.set_root(root)
        graph.empty = empty or self.why_no_counts()
        graph.detail = "zoomed" if root.path else "" if has_calls else "recorded without calls"
        if self._sought is not None:
            boxes = (box for row in graph.rows for box in row)
            found = [box for box in boxes if box.frame.path[-1:] == (self._sought,)]
            if found:
                graph.select(max(found, key=lambda box: box.width).frame.path)
            else:
                self.host.say("That function is too small to have a box here.")
            self._sought = None

    def keys(self) -> list[Key]:
        graph = self._graph
        question = Question(
            "Find", "functions that contain this", self._find, graph.search, self._light
        )
        return [
            Key("left h", lambda: graph.sidestep(-1), "walk", "←↓↑→"),
            Key("right l", lambda: graph.sidestep(1)),
            *movement_keys(graph.climb, page=graph.size.height - 4, whole=len(graph.rows)),
            Key("enter", self._zoom_in, "zoom in"),
            Key("m", self._switch, _LABELS[self._next_metric]),
            Key("a", lambda: self._visit("Source"), "source"),
            Key("F", lambda: self._visit("Functions"), "calls"),
            *self._native.keys(),
            *self._inlines.keys() * (not graph.shows_heap),
            Key("/", lambda: self.host.ask(question), "find"),
            Key("n", lambda: self._next_match(1), "next" * bool(graph.search)),
            Key("N", lambda: self._next_match(-1)),
            Key("y", self._copy, "copy", minor=True),
            Key("z", self.toggle_zoom),
        ]

    def back(self) -> Back:
        if self._graph.search:
            return "clear", lambda: self._light("")
        return ("zoom out", self._zooms.pop) if self._zooms else None

    def _zoom_in(self) -> None:
        frame = self._graph.current
        if frame and frame is not self._graph.root:
            self._zooms.append(frame.path)

    @property
    def _next_metric(self) -> Metric:
        metrics = list(_LABELS)[: None if self._has_heap else -1]
        return metrics[(list(_LABELS).index(self._graph.metric) + 1) % len(metrics)]

    def _switch(self) -> None:
        metric = self._next_metric
        self._show_heap(metric == "instructions")
        self._graph.metric = metric

    def _show_heap(self, shown: bool) -> None:
        """Its paths are not those of the costs, which have the inlined functions."""
        if shown != self._graph.shows_heap:
            self._graph.metric = "instructions" if shown else "joules"
            self._zooms.clear()

    def _light(self, text: str) -> None:
        self._graph.search = text.strip()

    def _find(self, text: str) -> None:
        self._light(text)
        self._next_match(1)

    def _next_match(self, step: int) -> None:
        graph = self._graph
        if (found := graph.matches()) and (frame := graph.current):
            at = found.index(frame.path) + step if frame.path in found else 0
            graph.select(found[at % len(found)])

    def _visit(self, pane: str) -> None:
        frame = self._graph.current
        if frame and frame.path:
            self.host.visit(pane, frame.path[-1])
        else:
            self.host.say("Move down to a function first.")

    def _copy(self) -> None:
        if frame := self._graph.current:
            self.host.copy(frame.name)
