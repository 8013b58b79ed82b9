"""The way in to a run's heap."""

from dataclasses import dataclass

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.heap.sites import Site, sites
from blockwatt.analysis.heap.unseen import unseen_frees
from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.profile import Profile
from blockwatt.base import units
from blockwatt.base.arrays import Floats, Ints
from blockwatt.engine.store.read.heap_and_io import (
    HeapLevels,
    allocations,
    at_peak,
    frees,
    heap_levels,
)
from blockwatt.engine.store.types import Readable

NOT_RECORDED = "The heap was not followed; record with --heap."
NO_PEAK = "The run does not say what was live at the peak; record it again."


@dataclass(frozen=True)
class Totals:
    count: int
    bytes: int
    left_count: int
    left_bytes: int
    #: Of the process that held most.
    peak_bytes: int


class HeapProfile:
    """Honours a selection's process. A block can outlive a window, so it covers them all."""

    def __init__(self, source: Readable, facts: Facts) -> None:
        self._source, self._facts = source, facts
        self.recorded = facts.run.heap
        self._sites: tuple[Graph, list[Site]] | None = None

    def sites(self, graph: Graph) -> list[Site]:
        """The most bytes first."""
        if self._sites is None or self._sites[0] is not graph:
            self._sites = graph, self._read_sites(graph) if self.recorded else []
        return self._sites[1]

    def totals(self, graph: Graph) -> Totals:
        found = self.sites(graph)
        count, size = sum(site.count for site in found), sum(site.bytes for site in found)
        return Totals(
            count,
            size,
            left_count=sum(site.left_count for site in found),
            left_bytes=sum(site.left_bytes for site in found),
            peak_bytes=int(self.levels(graph.selection.scope.pid).peak_bytes.max(initial=0)),
        )

    def live_bytes(
        self, profile: Profile, pid: int | None, columns: int, most: int
    ) -> tuple[float, list[tuple[int | None, str, tuple[float, ...]]]]:
        """The run's length, and the most that was live in each of equal stretches of it.

        The `most` largest processes have a line each, with their PID, and the rest share one.
        """
        facts, ends = self._facts, profile.schedule.axis.edges
        epoch, owner, live, peak = self.levels(pid)
        place = np.searchsorted(facts.epochs.number, epoch, "right") - 1
        edges = np.linspace(0, ends[-1], columns + 1)
        cell_pid, lines = facts.pids_of(facts.activity.cell_tid), {}
        for each in np.unique(owner).tolist():
            own = owner == each
            lines[each] = _line(edges, ends[place[own]], ends[place[own] + 1], live[own], peak[own])
            if facts.processes[each].state in ("exited", "killed"):
                final = facts.activity.cell_epoch[cell_pid == each].max(initial=0)
                lines[each][edges[:-1] >= ends[np.searchsorted(facts.epochs.number, final) + 1]] = 0
        ranked = sorted(lines, key=lambda each: -lines[each].max())
        found: list[tuple[int | None, str, tuple[float, ...]]] = [
            (each, f"{each} {facts.processes[each].name}", tuple(lines[each].tolist()))
            for each in sorted(ranked[:most])
        ]
        if rest := [lines[each] for each in ranked[most:]]:
            found.append((None, f"{len(rest)} more", tuple(np.sum(rest, axis=0).tolist())))
        return float(ends[-1]), found

    def of_exited(self, graph: Graph) -> list[Site]:
        """Of the processes that ended by their own will, and so had the chance to free all."""
        processes = self._facts.processes
        pids = [pid for pid in self._pids(graph) if processes[pid].state == "exited"]
        whole = pids == self._pids(graph) or not self.recorded
        return self.sites(graph) if whole else self._read_sites(graph, pids)

    def notes(self, graph: Graph) -> list[str]:
        if not self.recorded:
            return [NOT_RECORDED]
        windowed = graph.selection.scope.window is not None
        notes = ["The heap's figures are of all windows."] * windowed
        notes += [] if self.knows_peak(graph) else [NO_PEAK]
        if suspects := unseen_frees(graph, sum(site.left_count for site in self.sites(graph))):
            notes.append(f"What is left may have been freed by {suspects}, which is not followed.")
        return notes

    def knows_peak(self, graph: Graph) -> bool:
        """An earlier format has only its size."""
        rows = self._source.read(at_peak(graph.within._replace(pids=None, window=None)))
        return self.recorded and (len(rows.bytes) > 0 or not self.levels(None).peak_bytes.any())

    def _pids(self, graph: Graph) -> list[int]:
        pid = graph.selection.scope.pid
        return list(self._facts.processes) if pid is None else [pid]

    def _read_sites(self, graph: Graph, pids: list[int] | None = None) -> list[Site]:
        within = graph.within._replace(
            pids=self._pids(graph) if pids is None else pids, window=None
        )
        made, freed, live = allocations(within), frees(within), at_peak(within)
        rows = self._source.read_together(made, freed, live)
        found, chosen = sites(graph, rows[made], rows[freed], rows[live]), graph.selection.blocks
        return [site for site in found if chosen is None or chosen[site.block_id]]

    def levels(self, pid: int | None) -> HeapLevels:
        """A row for each epoch in which a process used its heap, in order of time."""
        return self._source.read(heap_levels(self._facts.processes if pid is None else [pid]))


def _line(edges: Floats, starts: Floats, ends: Floats, live: Ints, peak: Ints) -> Floats:
    """Within an epoch the level moves evenly, by way of its peak if that is at neither end."""
    before = np.append(0, live[:-1])
    middle = np.where(peak > np.maximum(before, live), peak, (before + live) / 2)
    moments = np.maximum.accumulate(np.column_stack([starts, (starts + ends) / 2, ends]).ravel())
    levels = np.column_stack([before, middle, live]).ravel()
    line: Floats = np.interp(edges[1:], moments, levels)
    np.maximum.at(line, np.searchsorted(edges[1:-1], moments), levels)
    return line


def summary(totals: Totals) -> str:
    made, peak, left = map(units.size, (totals.bytes, totals.peak_bytes, totals.left_bytes))
    return (
        f"{totals.count:,} allocations, {made} in all; peak {peak}; "
        f"{totals.left_count:,} not freed, {left}."
    )
