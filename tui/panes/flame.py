"""The flame graph: walk it, zoom into a box, search it."""

from typing import Any

from textual.app import ComposeResult

from blockwatt.analysis.calls.flame import Frame, frames
from blockwatt.analysis.session.session import Session
from blockwatt.tui.common import inlines, native
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Back, Pane
from blockwatt.tui.widgets.dialogs import Question
from blockwatt.tui.widgets.flames import FlameGraph, Path
from blockwatt.tui.widgets.keys import Key, movement_keys


class Flame(Pane):
    """Visit it with a function's id to start on that function."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._graph = FlameGraph()
        self._native, self._inlines = native.Switch(host), inlines.Switch(host)
        #: The boxes zoomed into, the one in view last.
        self._zooms: list[Path] = []
        self._sought: int | None = None

    def compose(self) -> ComposeResult:
        yield self._graph

    def arrive(self, function_id: int) -> None:
        self._zooms.clear()
        self._sought = function_id

    def watches(self) -> list[Watch[Any]]:
        scope, metric = self.host.scope, self._graph.metric
        root = self._zooms[-1] if self._zooms else ()
        least = 0.25 / max(1, self.app.size.width)

        def fetch(session: Session) -> tuple[Frame, float, bool]:
            graph = session.graph(scope)
            flame = frames(graph, metric, root, least)
            return flame, getattr(graph.total, metric), graph.has_calls

        return [
            Watch(fetch, self._set, ("flame", metric, root, least)),
            self._native.watch(),
            self._inlines.watch(),
        ]

    def _set(self, answer: tuple[Frame, float, bool]) -> None:
        graph = self._graph
        root, graph.total, has_calls = answer
        graph.set_root(root)
        graph.empty = self.why_no_counts()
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
            Key("m", self._switch, "by cycles" if graph.metric == "joules" else "by energy"),
            Key("a", lambda: self._visit("Source"), "source"),
            Key("F", lambda: self._visit("Functions"), "calls"),
            *self._native.keys(),
            *self._inlines.keys(),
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

    def _switch(self) -> None:
        self._graph.metric = "cycles" if self._graph.metric == "joules" else "joules"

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
