"""Many tiny reads or writes that one buffer would join, and many syncs."""

from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import basename

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.libraries import asker
from blockwatt.analysis.findings.rule import Lead, Limits, Rule, Subject, at_stake, count, size
from blockwatt.analysis.run.profile import share
from blockwatt.base import units
from blockwatt.base.arrays import rows_of
from blockwatt.engine.store.read.heap_and_io import continuations

_ADVICE = {
    "read": "Read large pieces into a buffer, and take the small ones from that.",
    "write": "Gather them in a buffer, and write or flush that less often.",
    "sync": "Sync once for a batch of changes, as in one transaction.",
}


@dataclass
class _Calls:
    """The block and the target are those of the busiest place."""

    block: int
    target: str
    calls: int = 0
    bytes: float = 0.0
    cycles: float = 0.0
    joules: float = 0.0
    kernel_cycles: float = 0.0


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    total = subject.graph.total
    for (function, operation), found in _by_asker(subject, limits["size"]).items():
        if found.calls < limits["syncs" if operation == "sync" else "count"]:
            continue
        # The model may leave the kernel out, and so do runs of earlier formats.
        usual = limits["sync_cycles" if operation == "sync" else "kernel_cycles"]
        assumed = 0 if found.kernel_cycles else usual * found.calls
        each = "" if operation == "sync" else f" of about {found.bytes / found.calls:.0f} B"
        evidence = (
            f"{units.count(found.calls)} {operation}s{each}, as on {basename(found.target)}; "
            f"{(found.kernel_cycles + assumed) / found.calls:,.0f} kernel cycles each "
            + ("estimated" if found.kernel_cycles else "assumed")
        )
        more = assumed * share(total.joules, total.cycles)
        cycles, joules = found.cycles + assumed, found.joules + more
        place, advice = subject.branch_of(found.block), _ADVICE[operation]
        yield Lead(function, place, cycles, joules, evidence, advice, more)


def _by_asker(subject: Subject, most_bytes: float) -> dict[tuple[int, str], _Calls]:
    graph, tree = subject.graph, subject.graph.tree
    rows = subject.source.read(continuations(graph.within, most_bytes))
    rows = rows._replace(context=graph.frames.nodes(rows.context))
    found: dict[tuple[int, str], _Calls] = {}
    for node, block, operation, target, calls, moved in rows_of(rows._asdict()):
        if node < 0:
            continue
        caller = asker(graph, node, block)
        sums = found.setdefault((caller.function, operation), _Calls(caller.block, target))
        sums.calls += calls
        sums.bytes += moved
        kernel = _cost_of(graph, _system_call(graph, node, block), calls)
        saved = kernel if caller.function == tree.function[node] else _cost_of(graph, node, calls)
        sums.cycles += saved[0]
        sums.joules += saved[1]
        sums.kernel_cycles += kernel[0]
    return found


def _system_call(graph: Graph, node: int, block: int) -> int | None:
    """The node of the kernel's that the block entered most often."""
    ways, is_stand_in = graph.frames.ways_in, graph.profile.facts.code.is_stand_in
    rows = np.flatnonzero((ways.caller == node) & (ways.call_block == block))
    rows = rows[is_stand_in[ways.callee_block[rows]]]
    return int(ways.callee[rows[np.argmax(ways.calls[rows])]]) if len(rows) else None


def _cost_of(graph: Graph, node: int | None, calls: int) -> tuple[float, float]:
    """The cycles and joules of that many of its calls."""
    if node is None:
        return 0.0, 0.0
    part, costs = calls / max(graph.frames.arrivals[node], calls), graph.tree.inclusive
    return part * costs.cycles[node], part * costs.joules[node]


RULE = Rule(
    _find,
    {
        **at_stake(),
        "size": size(256),
        "count": count(1000),
        "syncs": count(50),
        "kernel_cycles": count(1000),
        "sync_cycles": count(100_000),
    },
    ("calls",),
)
