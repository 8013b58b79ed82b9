"""Reports by function, image, source line and call."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np

from blockwatt.analysis.calls.analysis import CallAnalysis
from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.snapshots import FunctionRow, LineRow
from blockwatt.analysis.reports.kind import (
    MISSES,
    Answer,
    Kind,
    apportioned,
    costs,
    shares,
)
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost, Misses
from blockwatt.analysis.table.model import (
    ADDRESS,
    AMOUNT,
    COUNT,
    FLAG,
    ID,
    JOULES,
    NAME,
    PATH,
    SHARE,
    TALLY,
    Field,
)
from blockwatt.base.arrays import smallest


@dataclass(frozen=True)
class ImageRow:
    name: str
    #: How many of its functions ran.
    functions: int
    cost: Cost
    share: float
    #: While any of its functions was on the stack.
    inclusive: Cost | None
    inclusive_share: float | None
    #: From other images.
    calls: int | None
    misses: Misses | None


@dataclass(frozen=True)
class EdgeRow:
    name: str
    image: str
    caller: str
    caller_image: str
    calls: int
    recursive: bool
    #: The callee's inclusive cost in these calls.
    cost: Cost
    share: float


def graph_of(q: Question) -> Graph:
    return q.part(CallAnalysis).graph(q.profile, q.selection)


def _functions(q: Question) -> Answer[FunctionRow]:
    """`q.text` is part of a name or an image."""
    graph = graph_of(q)
    order: Any = q.order
    metric: Any = order.removeprefix("inclusive_").replace("share", "joules")
    if metric in ("joules", "cycles", "instructions"):
        order = "inclusive" if order.startswith("inclusive") else "self"
    else:
        metric = "joules"
    found = graph.functions(order=order, metric=metric, text=q.text, limit=q.limit, keep=q.keep)
    return Answer(found.rows, graph.notes(), matched=found.matched)


def _images(q: Question) -> Answer[ImageRow]:
    graph, code = graph_of(q), q.profile.facts.code
    rows = graph.images()
    by_name = {name: image_id for image_id, name in code.images.items()}
    groups = np.zeros(max(code.images, default=0) + 1, np.int64)
    groups[list(code.images)] = [by_name[name] for name in code.images.values()]
    ids = np.array([by_name[row.image] for row in rows], np.int64)
    by_block = q.profile.block_misses(q.selection)
    each = (
        by_block.by(groups[code.image_id], len(groups)).at(ids).each() if by_block else repeat(None)
    )
    found = [ImageRow(*vars(row).values(), misses) for row, misses in zip(rows, each, strict=False)]  # type: ignore[call-arg]
    return Answer(found, graph.notes())


def _lines(q: Question) -> Answer[LineRow]:
    found = q.part(CallAnalysis).lines(q.profile, q.selection, limit=q.limit)
    return Answer(found.rows, [*found.notes, *apportioned(q)], matched=found.matched)


def _calls(q: Question) -> Answer[EdgeRow]:
    graph, share = graph_of(q), shares(q)
    edges, names, images = graph.edges, graph.names, graph.image_names
    chosen = smallest(-edges.costs.joules, q.limit)
    columns = edges.caller, edges.callee, edges.calls, edges.recursive
    rows = [
        EdgeRow(names[to], images[to], names[by], images[by], calls, again, cost, share(cost))
        for (by, to, calls, again), cost in zip(
            zip(*(column[chosen].tolist() for column in columns), strict=True),
            edges.costs.at(chosen).each(),
            strict=True,
        )
    ]
    note = "A row's cost is its callee's inclusive cost in those calls, so the rows overlap."
    return Answer(rows, [*[note] * graph.has_calls, *graph.notes()], matched=len(edges.calls))


def _inclusive(**shown: tuple[str, int]) -> Iterator[Field]:
    """`shown` has the heading and priority of those that screens show."""

    def field(own: Field) -> Field:
        def value(row: Any) -> Any:
            return row.inclusive and getattr(row.inclusive, own.name)

        heading, priority = shown.get(own.name, ("", None))
        return Field(f"inclusive_{own.name}", own.unit, heading, priority, value)

    yield from map(field, costs()[:-1])
    yield Field("inclusive_share", SHARE, "incl")


def _per_call(prefix: str, cost: str, **shown: tuple[str, int]) -> Iterator[Field]:
    def field(own: Field) -> Field:
        def value(row: FunctionRow) -> Any:
            return getattr(getattr(row, cost), own.name) / row.calls if row.calls else None

        unit = AMOUNT if own.unit is COUNT else own.unit
        heading, priority = shown.get(own.name, ("", None))
        return Field(f"{prefix}{own.name}_per_call", unit, heading, priority, value)

    return map(field, costs()[:-1])


_CALLS = Field("calls", TALLY)
FUNCTIONS = Kind(
    _functions,
    (
        Field("name", NAME, "function"),
        Field("image", PATH, priority=1),
        _CALLS,
        *_inclusive(cycles=("incl cyc", 9), joules=("incl J", 8)),
        *_per_call("", "self_cost"),
        *_per_call("inclusive_", "inclusive", cycles=("cyc/call", 2), joules=("J/call", 7)),
        *(replace(each, of=f"self_{each.of}") for each in costs(instructions=2, seconds=None)[:-1]),
        costs()[-1],
        *MISSES,
    ),
)
IMAGES = Kind(
    _images,
    (
        Field("name", NAME, "image"),
        Field("path", NAME, priority=8, of="name", pane_only=True),
        Field("functions", COUNT, priority=7),
        Field("calls", TALLY, "calls in"),
        *_inclusive(),
        *costs(seconds=1),
        *MISSES,
    ),
)
LINES = Kind(
    _lines,
    (
        Field("name", NAME, "line", of=lambda r: f"{r.file}:{r.line}" if r.file else "<no line>"),
        Field("file", NAME, priority=None),
        Field("line", ID, priority=None, of=lambda row: row.line if row.file else None),
        Field("function", NAME),
        Field("image", PATH, priority=1),
        *costs(seconds=None),
    ),
)
CALLS = Kind(
    _calls,
    (
        Field("name", NAME, "callee"),
        Field("image", PATH, priority=None),
        Field("caller", NAME),
        Field("caller_image", PATH, priority=None),
        _CALLS,
        Field("recursive", FLAG, priority=None),
        *costs(instructions=1, seconds=None),
    ),
)
#: Of a `CallRow`: a caller or a callee of one function.
NEIGHBOURS = (
    Field("name", NAME, "function", label=lambda row: row.name + " (recursive)" * row.recursive),
    Field("image", PATH, priority=3),
    _CALLS,
    *costs(instructions=None, cycles=2, seconds=None, joules=1),
)
#: Of a `SourceLine`.
SOURCE = (
    Field("file", NAME, priority=None),
    Field("line", ID),
    Field("cycles", AMOUNT, priority=11, of=lambda row: row.cost and row.cost.cycles),
    Field("joules", JOULES, "energy", of=lambda row: row.cost and row.cost.joules),
    Field("source", NAME, of="text"),
)
#: Of an `AnnotatedInstruction`.
ANNOTATED = (
    Field("pc", ADDRESS, "PC", 1),
    Field("count", COUNT, priority=2),
    *costs(instructions=None, cycles=3, seconds=None)[:-1],
    Field("instruction", NAME, of="text"),
)
