"""Reports by function, image, source line and call."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np

from blockwatt.analysis.calls.analysis import CallAnalysis
from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.reports.tables import MISSES, apportioned_to_instructions
from blockwatt.analysis.run.question import Answer, Entry, Kind, Question
from blockwatt.analysis.run.snapshots import Cost, Misses
from blockwatt.base.arrays import Ints, smallest

_FIGURES = ("instructions", "cycles", "seconds", "joules")
_INCLUSIVE = " ".join(f"inclusive_{figure}" for figure in (*_FIGURES, "share"))
_PER_CALL = " ".join(f"{kind}{name}_per_call" for kind in ("", "inclusive_") for name in _FIGURES)
_UNKNOWN = (None,) * len(_FIGURES)


def _functions(q: Question) -> Answer:
    graph = _graph(q)
    found = graph.functions(limit=q.limit)
    ids = np.array([row.function_id for row in found.rows], np.int64)
    entries = [
        Entry(
            (
                row.name,
                row.image,
                row.calls,
                *_figures(row.inclusive),
                row.inclusive_share,
                *(row.self_per_call or _UNKNOWN),
                *(row.inclusive_per_call or _UNKNOWN),
            ),
            row.self_cost,
            misses,
        )
        for row, misses in zip(
            found.rows, _misses(q, graph.block_function, len(graph.names), ids), strict=True
        )
    ]
    return Answer(entries, found.matched, graph.notes())


def _images(q: Question) -> Answer:
    graph, code = _graph(q), q.profile.facts.code
    rows = graph.images()
    by_name = {name: image_id for image_id, name in code.images.items()}
    groups = np.zeros(max(code.images, default=0) + 1, np.int64)
    groups[list(code.images)] = [by_name[name] for name in code.images.values()]
    ids = np.array([by_name[row.image] for row in rows], np.int64)
    each = _misses(q, groups[code.image_id], len(groups), ids)
    entries = [
        Entry(
            (row.image, row.functions, row.calls, *_figures(row.inclusive), row.inclusive_share),
            row.self_cost,
            misses,
        )
        for row, misses in zip(rows, each, strict=True)
    ]
    return Answer(entries, len(entries), graph.notes())


def _lines(q: Question) -> Answer:
    found = q.part(CallAnalysis).lines(q.profile, q.selection, limit=q.limit)
    entries = [
        Entry(
            (f"{row.file}:{row.line}", row.file, row.line, row.function, row.image)
            if row.file is not None
            else ("<no line>", None, None, row.function, row.image),
            row.cost,
        )
        for row in found.rows
    ]
    return Answer(entries, found.matched, [*found.notes, *apportioned_to_instructions(q)])


def _calls(q: Question) -> Answer:
    graph = _graph(q)
    edges, names, images = graph.edges, graph.names, graph.image_names
    rows = smallest(-edges.costs.joules, q.limit)
    entries = [
        Entry((names[callee], images[callee], names[caller], images[caller], calls, again), cost)
        for caller, callee, calls, again, cost in zip(
            edges.caller[rows].tolist(),
            edges.callee[rows].tolist(),
            edges.calls[rows].tolist(),
            edges.recursive[rows].tolist(),
            edges.costs.at(rows).each(),
            strict=True,
        )
    ]
    note = "A row's cost is its callee's inclusive cost in those calls, so the rows overlap."
    return Answer(entries, len(edges.calls), [*[note] * graph.has_calls, *graph.notes()])


def _graph(q: Question) -> Graph:
    return q.part(CallAnalysis).graph(q.profile, q.selection)


def _figures(cost: Cost | None) -> Iterable[float | None]:
    return vars(cost).values() if cost else _UNKNOWN


def _misses(q: Question, groups: Ints, size: int, wanted: Ints) -> Iterable[Misses | None]:
    """Of the wanted groups, given each block's."""
    by_block = q.profile.block_misses(q.selection)
    return by_block.by(groups, size).at(wanted).each() if by_block else repeat(None, len(wanted))


FUNCTIONS = Kind(
    _functions,
    f"name image calls {_INCLUSIVE} {_PER_CALL}",
    "share joules cycles instructions? inclusive_share calls inclusive_cycles_per_call? "
    f"{MISSES} image name",
    misses=True,
)
IMAGES = Kind(
    _images,
    f"name functions calls {_INCLUSIVE}",
    f"share joules seconds? cycles instructions inclusive_share calls {MISSES} name",
    misses=True,
)
LINES = Kind(
    _lines, "name file line function image", "share joules cycles instructions function name"
)
CALLS = Kind(
    _calls,
    "name image caller caller_image calls recursive",
    "share joules cycles instructions? calls caller name",
)
