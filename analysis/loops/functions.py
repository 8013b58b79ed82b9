"""Makes a run's flow that of its functions: without tail calls, and with the ways of exceptions."""

from functools import cache
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.loops.flow import Flow
from blockwatt.analysis.loops.nodes import Ending, Nodes
from blockwatt.base.arrays import Flags, Ints, sum_by

#: So many nodes are searched for the calls whose exceptions a handler caught.
_SEARCHED = 1000


class Control(NamedTuple):
    """The ways that loops can take."""

    #: By edge, in order of source.
    source: Ints
    target: Ints
    #: By node: how the blocks that end with it end, and whether a function is entered there.
    ending: Ints
    entered: Flags

    def successors(self) -> tuple[list[int], list[int]]:
        """A node's targets lie in the second list, from its place in the first to the next."""
        starts = np.searchsorted(self.source, np.arange(len(self.ending) + 1))
        return starts.tolist(), self.target.tolist()


def control_of(nodes: Nodes, flow: Flow) -> Control:
    size, source, target = len(nodes), flow.source, flow.target
    ending = np.zeros(size, np.int64)
    np.maximum.at(ending, nodes.after[nodes.real] - 1, nodes.ending[nodes.real])
    # A return that leads on within its function has a condition.
    ending[source[ending[source] == Ending.RETURN]] = Ending.CONDITIONAL
    unexplained = flow.counts - sum_by(target, flow.times, size)
    entered = flow.called | (nodes.begins_symbol & (unexplained > 0))
    # By node, where its function or cold part begins.
    starts = np.maximum.accumulate(np.arange(size) * (entered | nodes.begins_symbol))
    within = starts[source] == starts[target]
    tail_call = entered[target] & ~within & ~nodes.is_cold[starts[source]]
    # An indirect jump is a switch if it, or another to the same place, leads within its function.
    indirect = ending[source] == Ending.INDIRECT
    is_switch = np.isin(source, source[indirect & within])
    is_switch |= np.isin(target, target[indirect & is_switch])
    kept = ~tail_call & (~indirect | is_switch)
    control = Control(source[kept], target[kept], ending, entered)

    lost = (flow.counts - sum_by(source, flow.times, size)) * (ending == Ending.CALL)
    # A jump from the unwinder explains nothing.
    landed = (flow.counts - sum_by(control.target, flow.times[kept], size)) * ~entered
    landed[control.target[ending[control.source] == Ending.CALL]] = 0
    thrown = _thrown(control, starts, lost.clip(0), landed.clip(0))
    source, target = np.hstack([control[:2], thrown])
    order = np.argsort(source, kind="stable")
    return Control(source[order], target[order], ending, entered)


def _thrown(control: Control, starts: Ints, lost: Ints, landed: Ints) -> Ints:
    """Edges from calls that did not return, to the handlers that lead back to them soonest.

    Other code too is reached by no edge: a stripped function's start, or the place where tracing
    began. So the call must lie before the handler, or be one that its function's start leads to.
    """
    handlers = np.flatnonzero((landed > 0) & (sum_by(starts, lost, len(lost))[starts] > 0)).tolist()
    firsts, targets = control.successors() if handlers else ([], [])

    @cache
    def distances(start: int) -> dict[int, int]:
        reached, found = [start], {start: 0}
        for node in reached:
            for after in targets[firsts[node] : firsts[node + 1]]:
                if after not in found and len(reached) < _SEARCHED:
                    found[after] = found[node] + 1
                    reached.append(after)
        return found

    pairs = [
        (distance, call, handler)
        for handler, start in zip(handlers, starts[handlers].tolist(), strict=True)
        for call, distance in distances(handler).items()
        if lost[call]
        and (start <= call < handler or (control.entered[start] and call in distances(start)))
    ]
    edges = []
    for _, call, handler in sorted(pairs):
        if times := min(lost[call], landed[handler]):
            lost[call] -= times
            landed[handler] -= times
            edges.append((call, handler))
    return np.array(edges, np.int64).reshape(-1, 2).T
