"""What an export is made from."""

import shlex
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property, partial

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.tree import Tree
from blockwatt.analysis.compare.names import without_folder
from blockwatt.analysis.exports.measures import PEAK
from blockwatt.analysis.heap.peak import peak_tree
from blockwatt.analysis.heap.usage import NO_PEAK, NOT_RECORDED, HeapProfile, summary
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.viewer import Pricing, Viewer
from blockwatt.base.errors import BlockwattError
from blockwatt.engine.store.version import blockwatt_version


@dataclass(frozen=True)
class Options:
    """Each format takes some of these."""

    #: The cost to show, or to show first.
    metric: str = "cycles"
    #: The kind of report.
    by: str = "function"
    #: How many rows or functions; 0 for all, None for the format's own default.
    top: int | None = None
    #: In instructions; None for the shortest that the run resolves.
    interval: int | None = None
    pricing: Pricing = field(default_factory=lambda: Pricing())


class Subject:
    """One selection of a run, priced."""

    def __init__(self, viewer: Viewer, scope: Scope, options: Options) -> None:
        self.source, self.calls, self.options = viewer.source, viewer.calls, options
        self._part = viewer.part
        if options.metric == PEAK and scope.window is not None:
            raise BlockwattError("the heap's peak is of the whole run, and not of a window")
        self.profile, self.selection = viewer.priced(scope, **options.pricing)
        self.argv = viewer.status().command
        self.command, self.creator = shlex.join(self.argv), f"blockwatt {blockwatt_version()}"
        self.table = partial(viewer.table, scope=scope, **options.pricing)
        #: What the figures rest on. A format adds its own before it writes them down.
        self.notes = list(self.table("process").notes)

    @cached_property
    def graph(self) -> Graph:
        if self.options.metric == PEAK:
            return self.calls.graph(self.profile, self.selection)
        graph = self.calls.shown(self.profile, self.selection)
        self.notes += graph.notes()
        return graph

    @cached_property
    def tree(self) -> Tree:
        """Of the costs, or of the heap's peak."""
        if self.options.metric != PEAK:
            return self.graph.tree
        heap = self._part(HeapProfile)
        if not heap.knows_peak(self.graph):
            reason = NO_PEAK if heap.recorded else NOT_RECORDED
            raise BlockwattError(reason[0].lower() + reason[1:-1])
        # Nothing here is priced.
        self.notes[:] = [summary(heap.totals(self.graph))]
        return peak_tree(self.graph, heap.sites(self.graph))[1]

    @cached_property
    def labels(self) -> dict[int, str]:
        """Of the functions that ran. Other tools go by the name alone, so no two are alike."""
        graph = self.graph
        ran = graph.ran.tolist()
        uses = Counter(graph.names[function] for function in ran)
        seen: Counter[str] = Counter()
        labels = {}
        for function in ran:
            label = graph.names[function]
            if function in graph.sources:
                label += f" ({without_folder(graph.home(function))})"
            elif uses[label] > 1:
                label += f" in {without_folder(graph.image_names[function])}"
            seen[label] += 1
            labels[function] = label if seen[label] == 1 else f"{label} #{seen[label]}"
        return labels

    @property
    def pricing(self) -> str:
        """With the part of the run, if it is not the whole."""
        device, scope = self.profile.device, self.selection.scope
        parts = [f"{device.name} at {device.clocks}"]
        parts.append(f"{self.profile.model} model")
        parts += [f"PID {scope.pid}"] if scope.pid is not None else []
        parts += [f"window {scope.window}"] if scope.window is not None else []
        parts += [f"only {image}" for image in scope.images]
        return ", ".join(parts)
