"""Reports by function, image, source line and call."""

from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import basename
from typing import Any

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.reports.kind import MISSES, Answer, Kind, costs, inclusive_costs, shares
from blockwatt.analysis.run.profile import Costs, MissCounts, share
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost, Misses
from blockwatt.analysis.source.analysis import CallAnalysis
from blockwatt.analysis.table.model import (
    AMOUNT,
    COUNT,
    FLAG,
    ID,
    NAME,
    PATH,
    SHARE,
    TALLY,
    Field,
)
from blockwatt.base.arrays import Array, Ints, smallest, sum_by
from blockwatt.base.errors import BlockwattError
from blockwatt.base.events import EVENTS_BY_NAME


@dataclass(frozen=True)
class _Figures:
    """Of some functions. None stands for what a run without calls cannot tell."""

    #: Of their own instructions, as are the misses.
    cost: Cost
    share: float
    misses: Misses | None
    #: While any of them was on the stack. Recursion counts once.
    inclusive: Cost | None
    inclusive_share: float | None
    #: Of a function, recursive ones too. Of an image, those from other images.
    calls: int | None


@dataclass(frozen=True)
class FunctionRow(_Figures):
    #: The same for as long as the run is open.
    function_id: int
    #: Demangled; <image> for all of an image's code that has no symbol.
    name: str
    image: str
    #: Where an interpreted function begins.
    file: str | None
    line: int | None
    #: Whether some or all of it is inlined, and so ran with no call.
    inlined: bool


@dataclass(frozen=True)
class ImageRow(_Figures):
    name: str
    #: How many of its functions ran.
    functions: int
    #: Whether it is a source file.
    interpreted: bool


@dataclass(frozen=True)
class CallRow:
    """The other end of some calls: a caller or a callee."""

    function_id: int
    name: str
    image: str
    #: 0 for code that is jumped into, such as a PLT stub, or was entered before tracing began.
    calls: int
    #: The callee's inclusive cost in these calls. Calls of a function that is running already
    #: add nothing, so a function's callers never sum to more than its inclusive cost.
    cost: Cost
    share: float
    #: Whether some of the calls found the callee running already.
    recursive: bool


@dataclass(frozen=True)
class Neighbours:
    function: FunctionRow
    #: Both costliest first.
    callers: list[CallRow]
    callees: list[CallRow]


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


def shown_graph(q: Question) -> Graph:
    """With inlined functions, if the viewer shows them."""
    return q.part(CallAnalysis).shown(q.profile, q.selection)


def _functions(q: Question) -> Answer[FunctionRow]:
    """`q.text` is part of a name or an image."""
    graph, text = shown_graph(q), q.text.strip().casefold()
    ids = graph.shown
    if text:
        names, images = graph.names, graph.image_names
        has = (text in names[i].casefold() or text in images[i].casefold() for i in ids.tolist())
        ids = ids[np.fromiter(has, np.bool_)]
    chosen = ids[smallest(_sort_keys(graph, ids, q.order), q.limit)]
    if q.keep is not None and q.keep in ids and q.keep not in chosen:
        chosen = np.append(chosen, q.keep)
    return Answer(_function_rows(graph, chosen), graph.notes(), matched=len(ids))


def _sort_keys(graph: Graph, ids: Ints, order: str) -> Array:
    if order == "name":
        names = [graph.names[i].casefold() for i in ids.tolist()]
        return np.argsort(np.array(sorted(range(len(ids)), key=names.__getitem__), np.int64))
    if order == "calls" and graph.has_calls:
        return -graph.calls[ids]
    if order == "inclusive_share":
        return -graph.inclusive.joules[ids]
    if order in EVENTS_BY_NAME and graph.misses:
        return -graph.misses[order][ids] if order in graph.misses else np.zeros(len(ids))
    own: Array = getattr(graph.self_costs, order, graph.self_costs.joules)
    return -own[ids]


def _function_rows(graph: Graph, ids: Ints) -> list[FunctionRow]:
    each = _figures(graph, ids, graph.self_costs, graph.misses, graph.inclusive, graph.calls)
    rows = []
    for i, figures in each:
        file, line = graph.sources.get(i, (None, 0))
        name, image, inlined = graph.names[i], graph.image_names[i], bool(graph.inlined[i])
        rows.append(FunctionRow(*figures, i, name, image, file, line or None, inlined))
    return rows


def _figures(
    graph: Graph, ids: Ints, own: Costs, misses: MissCounts | None, inclusive: Costs, calls: Ints
) -> Iterator[tuple[int, tuple[Cost, float, Misses | None, Cost | None, float | None, int | None]]]:
    """Each of `ids`, with its `_Figures`."""
    missed = misses.at(ids).each() if misses else [None] * len(ids)
    columns = own.at(ids).each(), missed, inclusive.at(ids).each()
    for i, cost, counts, whole in zip(ids.tolist(), *columns, strict=True):
        if graph.has_calls:
            yield i, (cost, _share(graph, cost), counts, whole, _share(graph, whole), int(calls[i]))
        else:
            yield i, (cost, _share(graph, cost), counts, None, None, None)


def _share(graph: Graph, cost: Cost) -> float:
    # Sums taken in different orders can differ in their last digit.
    return min(share(cost.joules, graph.total.joules), 1.0)


def neighbours(graph: Graph, function_id: int) -> Neighbours:
    if not 0 <= function_id < len(graph.names):
        raise BlockwattError(f"the run has no function {function_id}")
    edges, names, images = graph.call_tree.edges, graph.names, graph.image_names

    def others(this_end: Ints, other_end: Ints) -> list[CallRow]:
        rows = np.flatnonzero(this_end == function_id)
        rows = rows[np.lexsort((-edges.calls[rows], -edges.costs.joules[rows]))]
        columns = (column[rows].tolist() for column in (other_end, edges.calls, edges.recursive))
        return [
            CallRow(i, names[i], images[i], calls, cost, _share(graph, cost), again)
            for i, calls, again, cost in zip(*columns, edges.costs.at(rows).each(), strict=True)
        ]

    (own,) = _function_rows(graph, np.array([function_id]))
    return Neighbours(own, others(edges.callee, edges.caller), others(edges.caller, edges.callee))


def _images(q: Question) -> Answer[ImageRow]:
    graph, code = graph_of(q), q.profile.facts.code
    image, edges, size = graph.image_ids, graph.call_tree.edges, max(code.images, default=0) + 1
    own, inclusive = graph.self_costs.by(image, size), graph.call_tree.inclusive(image, size)
    misses = graph.misses and graph.misses.by(image, size)
    ran = np.unique(graph.block_function[graph.block_counts > 0])
    functions = np.bincount(image[ran], minlength=size)
    crossing = image[edges.caller] != image[edges.callee]
    calls = sum_by(image[edges.callee[crossing]], edges.calls[crossing], size)
    ids = np.unique(image[graph.shown])
    each = _figures(graph, ids[smallest(-own.joules[ids], None)], own, misses, inclusive, calls)
    files = {file for file, _ in graph.sources.values()}
    rows = [
        ImageRow(*figures, code.images[i], int(functions[i]), code.images[i] in files)
        for i, figures in each
    ]
    return Answer(rows, graph.notes())


def _calls(q: Question) -> Answer[EdgeRow]:
    graph, share = shown_graph(q), shares(q)
    edges, names, images = graph.call_tree.edges, graph.names, graph.image_names
    chosen = smallest(-edges.costs.joules, q.limit)
    columns = edges.caller, edges.callee, edges.calls, edges.recursive
    rows = [
        EdgeRow(names[to], images[to], names[by], images[by], calls, again, cost, share(cost))
        for by, to, calls, again, cost in zip(
            *(column[chosen].tolist() for column in columns),
            edges.costs.at(chosen).each(),
            strict=True,
        )
    ]
    note = "A row's cost is its callee's inclusive cost in those calls, so the rows overlap."
    return Answer(rows, [*[note] * graph.has_calls, *graph.notes()], matched=len(edges.calls))


def _per_call(prefix: str, cost: str, **shown: tuple[str, int]) -> Iterator[Field]:
    def field(own: Field) -> Field:
        def value(row: FunctionRow) -> Any:
            if not row.calls or row.inlined:
                return None
            return getattr(getattr(row, cost), own.name) / row.calls

        unit = AMOUNT if own.unit is COUNT else own.unit
        heading, priority = shown.get(own.name, ("", None))
        return Field(f"{prefix}{own.name}_per_call", unit, heading, priority, value)

    return map(field, costs()[:-1])


def home(row: FunctionRow) -> str:
    return f"{basename(row.file)}:{row.line}" if row.file and row.line else basename(row.image)


def _marked(row: FunctionRow) -> str:
    # A narrow screen has no image, and Python has many a <module> and <lambda>.
    if row.line and row.name.startswith("<"):
        return f"{row.name} ({home(row)})"
    return f"{row.name} (inlined)" if row.inlined and not row.calls else row.name


_CALLS = Field("calls", TALLY)
_INCLUSIVE_SHARE = Field("inclusive_share", SHARE, "incl")
FUNCTIONS = Kind(
    _functions,
    (
        Field("name", NAME, "function", label=_marked),
        Field("image", PATH, priority=1, label=home),
        _CALLS,
        *inclusive_costs(cycles=("incl cyc", 9), joules=("incl J", 8)),
        _INCLUSIVE_SHARE,
        *_per_call("", "cost"),
        *_per_call("inclusive_", "inclusive", cycles=("cyc/call", 2), joules=("J/call", 7)),
        *costs(instructions=2, seconds=None),
        *MISSES,
        Field("file", NAME, priority=None),
        Field("line", ID, priority=None),
        Field("inlined", FLAG, priority=None),
    ),
)
IMAGES = Kind(
    _images,
    (
        Field("name", NAME, "image"),
        Field("path", NAME, priority=8, of="name", pane_only=True),
        Field("functions", COUNT, priority=7),
        Field("calls", TALLY, "calls in"),
        *inclusive_costs(),
        _INCLUSIVE_SHARE,
        *costs(seconds=1),
        *MISSES,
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
