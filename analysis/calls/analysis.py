"""The way in to a run's functions, calls and source lines."""

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.index import FunctionIndex
from blockwatt.analysis.calls.tables import CallTables
from blockwatt.analysis.facts import Facts
from blockwatt.analysis.profile import Profile
from blockwatt.analysis.selection import Selection
from blockwatt.engine.live.source import Source


class CallAnalysis:
    """Reads nothing until it is asked, and follows the facts as they are refreshed."""

    def __init__(self, source: Source, facts: Facts) -> None:
        self._source = source
        self._facts = facts
        self._index = FunctionIndex(facts.code)
        self._tables = CallTables(source)
        self._graph: Graph | None = None

    def graph(self, profile: Profile, selection: Selection) -> Graph:
        graph = self._graph
        if graph is None or graph.profile is not profile or graph.selection is not selection:
            self._tables.catch_up(self._facts.status.revision)
            graph = self._graph = Graph(self._index, self._tables, profile, selection)
        return graph
