"""Misses by the data that they reached, and by the source lines that made them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np

from blockwatt.analysis.reports.functions import shown_graph
from blockwatt.analysis.reports.kind import MISSES, Answer, Kind, costs, shares
from blockwatt.analysis.reports.missed import Data, Missed, Place, missed_in
from blockwatt.analysis.run.profile import Costs, MissCounts, share
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost, Misses
from blockwatt.analysis.source.analysis import CallAnalysis
from blockwatt.analysis.table.model import BYTES, ID, NAME, PATH, TEXT, Field
from blockwatt.base import units
from blockwatt.base.arrays import Ints, pair, unpair
from blockwatt.base.events import EVENTS_BY_NAME, MISS_EVENTS
from blockwatt.costs.models.causes import NO_ROW
from blockwatt.costs.models.registry import model_named
from blockwatt.engine.symbols.demangle import without_parameters


@dataclass(frozen=True)
class DataRow:
    #: The same for as long as the run is open.
    key: Hashable
    data: Data
    #: What made these misses; in a row for all of some data, the function with most of the cost.
    by: Place
    misses: Misses
    cost: Cost
    share: float


def _ranked(sums: Costs, misses: MissCounts) -> Ints:
    """A model that does not price misses leaves only their counts to go by."""
    return np.lexsort((-np.sum([*misses.values()], axis=0), -sums.joules))


def _rows(
    q: Question, missed: Missed, groups: Ints, by: Callable[[int], Place], limit: int | None
) -> Answer[DataRow]:
    """A row for each number in `groups` but -1. `by` is given the row's costliest entry."""
    order = _ranked(missed.costs, missed.misses)
    order = order[groups[order] >= 0]
    _, first, group = np.unique(groups[order], return_index=True, return_inverse=True)
    sums = missed.costs.at(order).by(group, len(first))
    misses = missed.misses.at(order).by(group, len(first))
    chosen, share_of, rows = _ranked(sums, misses)[:limit], shares(q), []
    keys = [*missed.names.places]
    each = order[first[chosen]].tolist(), misses.at(chosen).each(), sums.at(chosen).each()
    for entry, counts, cost in zip(*each, strict=True):
        place = int(missed.data[entry])
        what = keys[place], missed.names.describe(place)
        rows.append(DataRow(*what, by(entry), counts, cost, share_of(cost)))
    total = sums.total()
    totals = {"miss_cycles": total.cycles, "miss_joules": total.joules}
    return Answer(rows, _notes(q, total), totals, len(first))


def by_data(q: Question, function_id: int | None = None) -> Answer[DataRow]:
    """Of the misses that one function makes, or of all."""
    if not (missed := missed_in(q)):
        return _unknown(q)
    graph, groups = shown_graph(q), missed.data
    function = graph.functions_at(missed.block, missed.instruction)
    keys, user = np.unique(pair(missed.data, function), return_inverse=True)
    order = _ranked(missed.costs.by(user, len(keys)), missed.misses.by(user, len(keys)))
    # Of several for one key, the last is kept.
    foremost = dict(zip(*(each.tolist() for each in unpair(keys[order[::-1]])), strict=True))
    if function_id is not None:
        groups = np.where(function == function_id, groups, -1)
        foremost = dict.fromkeys(foremost, function_id)
    return _rows(
        q, missed, groups, lambda entry: Place.of(graph, foremost[missed.data[entry]]), q.limit
    )


def by_line(q: Question, key: Hashable = None) -> Answer[DataRow]:
    """Of the misses on the data with that key, or of all."""
    if not (missed := missed_in(q)):
        return _unknown(q)
    graph = shown_graph(q)
    function = graph.functions_at(missed.block, missed.instruction)
    wanted = np.array([key in (None, each) for each in missed.names.places], np.bool_)[missed.data]
    instructions = np.unique(missed.instruction[wanted & (missed.instruction != NO_ROW)])
    found = q.part(CallAnalysis).places(instructions)
    places = dict(zip(instructions.tolist(), found, strict=True))
    groups, numbers = np.full(len(wanted), -1), dict[Hashable, int]()
    columns = missed.data, function, missed.instruction
    each = zip(*(column[wanted].tolist() for column in columns), strict=True)
    lines = ((*rest, (at := places.get(row)) and (at.file, at.line)) for *rest, row in each)
    groups[wanted] = [numbers.setdefault(line, len(numbers)) for line in lines]

    def by(entry: int) -> Place:
        place = places.get(int(missed.instruction[entry]))
        return replace(Place.of(graph, int(function[entry])), **vars(place) if place else {})

    return _rows(q, missed, groups, by, q.limit)


def _unknown(q: Question) -> Answer[DataRow]:
    note = "The run holds no misses. They are recorded unless --cache is off."
    if q.profile.row_misses:
        note = "This run is too old to say what data it missed. Record it again."
    return Answer([], [note], {"miss_cycles": None, "miss_joules": None})


def _notes(q: Question, total: Cost) -> list[str]:
    part = units.percent(share(total.cycles, q.total.cycles))
    notes = [f"A row's cost is that of its misses alone. They take {part} of the cycles."]
    if not model_named(q.profile.model).uses_events:
        notes = [f"The model {q.profile.model} does not price misses."]
    if not q.profile.facts.run.calls:
        notes.append("The run was recorded without calls, so the heap has no sites.")
    return notes


def _label(row: DataRow) -> str:
    """One line may allocate twice."""
    label, called = row.data.label, row.data.allocator
    return f"{label} ({without_parameters(called)})" if called else label


def _of(place: str, name: str) -> Callable[[Any], Any]:
    get = attrgetter(place)
    return lambda row: get(row) and getattr(get(row), name)


#: None for those that only code has.
_PRIORITIES = {"l1d_misses": 1, "l2_misses": 2, "l1i_misses": None, "itlb_misses": None}
_DATA = (
    Field("name", NAME, "data", of="data.name", label=_label),
    Field("kind", TEXT, of="data.kind"),
    Field("image", PATH, priority=9, of="data.image"),
    Field("size_bytes", BYTES, "size", 8, "data.size_bytes"),
    Field("tid", ID, priority=None, of="data.tid"),
    Field("allocator", NAME, priority=None, of="data.allocator"),
    Field("site_function", NAME, priority=None, of=_of("data.site", "function")),
    Field("site_file", NAME, priority=None, of=_of("data.site", "file")),
    Field("site_line", ID, priority=None, of=_of("data.site", "line")),
)
_FIGURES = (
    *costs(instructions=None, seconds=None, joules=6),
    *(
        replace(each, priority=_PRIORITIES.get(each.name, each.priority))
        for each in MISSES
        if EVENTS_BY_NAME[each.name] in MISS_EVENTS
    ),
)
DATA = Kind(
    by_data,
    (*_DATA, Field("function", NAME, "most by", 4, "by.function"), *_FIGURES),
    summed=False,
)
LINES = Kind(
    by_line,
    (
        *_DATA,
        Field("function", NAME, "by", of="by.function", label=lambda row: row.by.name),
        Field("file", NAME, priority=None, of="by.file"),
        Field("line", ID, priority=None, of="by.line"),
        *_FIGURES,
    ),
    last="function",
    summed=False,
)
