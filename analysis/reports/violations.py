"""Violations with their call stacks."""

from collections import Counter
from dataclasses import dataclass, replace

from blockwatt.analysis.calls.contexts import NONE
from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.libraries import asker
from blockwatt.analysis.reports.functions import graph_of
from blockwatt.analysis.reports.kind import (
    NO_COSTS,
    PID,
    Answer,
    Kind,
)
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.table.model import (
    COUNT,
    NAME,
    TEXT,
    Field,
)
from blockwatt.base.arrays import rows_of
from blockwatt.engine.live.source import Source

NOT_RECORDED = "Strict mode was off; record with --strict."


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


def in_scope(graph: Graph) -> str:
    """A condition on rows that have a window, a context, a block and a PID.

    A live run's tables may be a commit ahead of the graph; those rows wait for the next one.
    """
    scope = graph.selection.scope
    terms = [f"block_id < {len(graph.selection.facts.code)}"]
    terms += [f"context_id < {graph.frames.context_count}"]
    terms += [f"pid = {scope.pid:d}"] if scope.pid is not None else []
    terms += [f"window_id = {scope.window:d}"] if scope.window is not None else []
    return " AND ".join(terms)


def was_strict(source: Source) -> bool:
    return bool(source.columns("SELECT len(strict) AS n FROM _raw.run")["n"][0])


def violations(source: Source, graph: Graph) -> tuple[Violation, ...]:
    """The most frequent first."""
    rows = source.columns(
        "SELECT context_id, block_id, pid, policy, syscall, target, sum(calls)::BIGINT AS calls "
        f"FROM _raw.violations JOIN _raw.threads USING (tid) WHERE {in_scope(graph)} "
        "GROUP BY ALL ORDER BY ALL"
    )
    frames = graph.frames
    counts: Counter[tuple[int, int, int, str, str, str]] = Counter()
    for *key, calls in rows_of(rows | {"context_id": frames.nodes(rows["context_id"])}):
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
    return Answer(violations(q.source, graph_of(q)), [] if was_strict(q.source) else [NOT_RECORDED])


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
