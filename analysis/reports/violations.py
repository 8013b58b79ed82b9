"""Violations with their call stacks."""

from collections import Counter
from dataclasses import dataclass, replace

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.libraries import asker
from blockwatt.analysis.reports.functions import graph_of
from blockwatt.analysis.reports.kind import NO_COSTS, PID, Answer, Kind
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.table.model import COUNT, NAME, PATH, TEXT, Field
from blockwatt.base.arrays import rows_of
from blockwatt.engine.live.source import Source
from blockwatt.engine.store.read import heap_and_io
from blockwatt.engine.store.read.shapes import NONE


@dataclass(frozen=True)
class StackFrame:
    function_id: int
    name: str
    image: str
    #: The block that it was in, or -1.
    block_id: int
    pc: int | None


@dataclass(frozen=True)
class Violation:
    pid: int
    policy: str
    syscall: str
    target: str
    count: int
    #: The innermost frame outside the C library.
    culprit: StackFrame | None
    #: Innermost first.
    stack: tuple[StackFrame, ...]


def violations(source: Source, graph: Graph) -> tuple[Violation, ...]:
    """The most frequent first."""
    rows = source.read(heap_and_io.violations(graph.within))
    frames = graph.frames
    counts: Counter[tuple[int, int, int, str, str, str]] = Counter()
    for *key, calls in rows_of(rows._replace(context=frames.nodes(rows.context))._asdict()):
        counts[tuple(key)] += calls
    found = []
    for (node, block, pid, policy, syscall, target), count in counts.most_common():
        nodes = list(frames.upwards(node))
        blocks = [block, *map(frames.call_block, nodes)]
        stack = tuple(
            _frame(graph, frames.function[n], b) for n, b in zip(nodes, blocks, strict=False)
        )
        culprit = None if node == NONE else _frame(graph, *asker(graph, node, block)[:2])
        found.append(Violation(pid, policy, syscall, target, count, culprit, stack))
    return tuple(found)


def _frame(graph: Graph, function: int, block: int) -> StackFrame:
    pc = graph.branches.pc(block) if block != NONE else None
    return StackFrame(function, graph.names[function], graph.image_names[function], block, pc)


def _violations(q: Question) -> Answer[Violation]:
    if not q.profile.facts.run.strict:
        return Answer([], ["Strict mode was off; record with --strict."])
    return Answer(violations(q.source, graph_of(q)))


VIOLATIONS = Kind(
    _violations,
    (
        Field("stack", NAME, of=lambda row: " < ".join(frame.name for frame in row.stack)),
        replace(PID, priority=1),
        Field("policy", TEXT),
        Field("syscall", TEXT, "call"),
        Field("target", NAME),
        Field("count", COUNT),
        Field("name", NAME, "function", of=lambda row: row.culprit and row.culprit.name),
        *NO_COSTS,
    ),
    last="stack",
    summed=False,
)
#: Of a `StackFrame`.
STACK = (Field("name", NAME, "function"), Field("image", PATH))
