"""Many tiny reads or writes that one buffer would join, and many syncs."""

from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import basename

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


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    total = subject.graph.total
    for (function, operation), found in _by_asker(subject, limits["size"]).items():
        if found.calls < limits["syncs" if operation == "sync" else "count"]:
            continue
        kernel = limits["sync_cycles" if operation == "sync" else "kernel_cycles"]
        each = "" if operation == "sync" else f" of about {found.bytes / found.calls:.0f} B"
        evidence = (
            f"{units.count(found.calls)} {operation}s{each}, as on {basename(found.target)}; "
            f"{kernel:,.0f} kernel cycles each assumed"
        )
        cycles = found.cycles + kernel * found.calls
        joules = cycles * share(total.joules, total.cycles)
        place = subject.branch_of(found.block)
        yield Lead(
            function, place, cycles, joules, evidence, _ADVICE[operation], kernel * found.calls
        )


def _by_asker(subject: Subject, most_bytes: float) -> dict[tuple[int, str], _Calls]:
    graph, tree, arrivals = subject.graph, subject.graph.tree, subject.graph.frames.arrivals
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
        if caller.function != tree.function[node]:
            sums.cycles += calls * tree.inclusive.cycles[node] / max(arrivals[node], calls)
    return found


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
