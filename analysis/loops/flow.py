"""How often each node ran, and how often one followed another within a function."""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.loops.nodes import Ending, Nodes
from blockwatt.base.arrays import Flags, Ints, add_up, pair, ratios, sum_by, unpair
from blockwatt.costs.models.facts import Edges
from blockwatt.engine.store.read.exits import Exits
from blockwatt.engine.store.read.shapes import NONE


class Flow(NamedTuple):
    #: By node. All the rounds of a `rep` count as one.
    counts: Ints
    #: By edge, in order of source and target. A call leads to the place to which it returns.
    source: Ints
    target: Ints
    times: Ints
    #: By node: whether a direct call names it.
    called: Flags

    def along(self, source: Ints, target: Ints) -> Ints:
        """The times of these edges; 0 for any that it lacks."""
        keys, wanted = np.append(pair(self.source, self.target), -1), pair(source, target)
        at = np.searchsorted(keys[:-1], wanted)
        return np.where(keys[at] == wanted, np.append(self.times, 0)[at], 0)


def node_counts(nodes: Nodes, executions: Ints) -> Ints:
    """From those of blocks."""
    ends = nodes.first[nodes.real], nodes.after[nodes.real]
    begun, ended = (sum_by(each, executions[nodes.real], len(nodes)) for each in ends)
    counts: Ints = (begun - ended).cumsum()
    return counts


def flow_of(nodes: Nodes, executions: Ints, exits: Exits) -> Flow:
    """`executions` are by block."""
    size, ending, after = len(nodes), nodes.ending, nodes.after
    times = executions * nodes.real
    fell = exits.distance == 0
    falls = sum_by(exits.block[fell], exits.times[fell], len(times))
    falls = np.where(ending == Ending.PLAIN, times, falls)
    jumped = Exits(*(column[~fell] for column in exits))
    rest = times - falls - sum_by(jumped.block, jumped.times, len(times))

    def by_node(places: Ints, values: Ints, which: Flags = nodes.real) -> Ints:
        return sum_by(places[which], values[which], size)

    counts = node_counts(nodes, executions)
    onward = counts - by_node(after - 1, times - falls)
    counts -= by_node(after - 1, rest, ending == Ending.REPEAT)
    aimed = (nodes.target != NONE) & (rest > 0)
    taken = aimed & (ending != Ending.CALL)
    each = np.arange(size - 1)
    source = np.concatenate([each, after[taken] - 1, after[jumped.block] - 1])
    beyond = nodes.node_beyond(jumped.block, jumped.distance)
    target = np.concatenate([each + 1, nodes.target[taken], beyond])
    # After a fault or the thread's end, the next node may not have run.
    along = np.concatenate([np.minimum(onward[:-1], counts[1:]), rest[taken], jumped.times])
    along[(target == NONE) | (counts[target] == 0)] = 0

    called = by_node(nodes.target, rest, aimed & (ending == Ending.CALL)) > 0
    # What else reached the node after a call has returned there, unless a function begins there.
    calls = by_node(after, rest, np.isin(ending, (Ending.CALL, Ending.INDIRECT)))
    returns = np.minimum(calls, counts - sum_by(target, along, size)).clip(0)
    along[: size - 1] += (returns * ~(called | nodes.begins_symbol))[1:]
    keys, along = add_up(pair(source[along > 0], target[along > 0]), along[along > 0])
    return Flow(counts, *unpair(keys), along, called)


def with_untraced(nodes: Nodes, flow: Flow) -> Flow:
    """Adds, with no times, the edges that the code has to and from nodes that ran only untraced.

    They show where a loop that tracing met halfway has its head, and what lies around it.
    """
    size, real, ending, last = len(nodes), nodes.real, nodes.ending, nodes.after - 1
    called = flow.called.copy()
    called[nodes.target[(ending == Ending.CALL) & (nodes.target != NONE)]] = True
    opened = np.bincount(nodes.first[real], None, size) - np.bincount(last[real], None, size)
    within = np.flatnonzero(opened.cumsum())
    falling = last[real & ~np.isin(ending, (Ending.JUMP, Ending.INDIRECT, Ending.RETURN))]
    falling = falling[((nodes.block_at != NONE) & ~called & ~nodes.begins_symbol)[falling + 1]]
    jumping = (nodes.target != NONE) & (ending != Ending.CALL)
    source = np.concatenate([within, falling, last[jumping]])
    target = np.concatenate([within + 1, falling + 1, nodes.target[jumping]])
    unseen = (flow.counts[source] == 0) | (flow.counts[target] == 0)
    keys = np.union1d(pair(flow.source, flow.target), pair(source[unseen], target[unseen]))
    return Flow(flow.counts, *unpair(keys), flow.along(*unpair(keys)), called)


def estimated_exits(nodes: Nodes, executions: Ints, edges: Edges | None) -> Exits:
    """For a run that has none: from its sampled edges, or else from what ran after each block."""
    code, size = nodes.code, len(executions)
    following = nodes.block_at[nodes.after.clip(max=len(nodes) - 1)]
    branches = np.isin(nodes.ending, (Ending.CONDITIONAL, Ending.REPEAT)) & (following != NONE)
    falls = np.minimum(executions, executions[following]) * branches
    guessed = Exits(np.arange(size), np.zeros(size, np.int64), falls)
    if edges is None:
        return guessed
    source, target = edges.from_block, edges.to_block
    distance = (code.pc[target] - code.pc[source]).astype(np.int64) - code.size_bytes[source]
    leaving = sum_by(source, edges.count, size)
    times = np.rint(executions[source] * ratios(edges.count, leaving[source])).astype(np.int64)
    wanted = (distance == 0) | (nodes.ending[source] == Ending.INDIRECT)
    falls[leaving > 0] = 0
    seen = (column[wanted] for column in (source, distance, times))
    return Exits(*map(np.append, guessed, seen))
