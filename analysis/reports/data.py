"""Misses by the data that they reached, and by the source lines that made them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from operator import attrgetter
from posixpath import basename
from typing import Any, NamedTuple

import numpy as np

from blockwatt.analysis.calls.analysis import CallAnalysis, InstructionPlace
from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.heap.sites import site_key, site_namer
from blockwatt.analysis.reports.functions import graph_of, shown_graph
from blockwatt.analysis.reports.kind import MISSES, Answer, Kind, costs, shares
from blockwatt.analysis.run.profile import Costs, MissCounts
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Cost, Misses, Scope
from blockwatt.analysis.table.model import BYTES, ID, NAME, PATH, TEXT, Field
from blockwatt.base import units
from blockwatt.base.arrays import Flags, Ints, pair, unpair
from blockwatt.base.events import EVENTS_BY_NAME, MISS_EVENTS
from blockwatt.costs.models.causes import NO_ROW
from blockwatt.engine.pricing.data import data_costs
from blockwatt.engine.protocol import Datum
from blockwatt.engine.store.read.data import data
from blockwatt.engine.store.read.shapes import NONE


@dataclass(frozen=True)
class Place:
    """A line of a function, or the function alone."""

    function_id: int
    function: str
    image: str
    pc: int | None = None
    file: str | None = None
    line: int | None = None

    @property
    def name(self) -> str:
        return f"{self.function} {basename(self.file)}:{self.line}" if self.file else self.function


@dataclass(frozen=True)
class Data:
    name: str
    kind: str
    image: str | None = None
    size_bytes: int | None = None
    tid: int | None = None
    #: Of the heap's blocks: the call that allocated them.
    site: Place | None = None

    @property
    def label(self) -> str:
        return self.site.name if self.site and self.site.file else self.name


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


class _Missed(NamedTuple):
    """By entry of `data_costs`."""

    #: A place in `keys`.
    data: Ints
    block: Ints
    #: Of the code's instructions, or `NO_ROW` for a fetch.
    instruction: Ints
    costs: Costs
    misses: MissCounts
    keys: list[Hashable]
    describe: Callable[[int], Data]


_CODE = Data("[code]", "code")


def _missed(q: Question) -> _Missed | None:
    profile, selection = q.profile, q.selection
    chosen = profile.chosen_rows(selection)
    found = data_costs(profile.prices, profile.facts.counted, selection.block_counts, chosen)
    if found is None:
        return None
    # A block may have been allocated anywhere in the run, by another process even.
    whole = selection if selection.scope == Scope() else Selection(profile.facts, Scope())
    graph, stored = graph_of(q._replace(selection=whole)), q.source.read(data())
    known, caller_of = {datum.data_id: datum for datum in stored}, site_namer(graph)
    places: dict[Hashable, int] = {}
    described: list[Data | tuple[int, int]] = []

    def place_of(data_id: int) -> int:
        key: Hashable = data_id
        what: Data | tuple[int, int] = _CODE
        datum = known.get(data_id)
        if datum and datum.name is None:
            caller = caller_of(*_site(graph, datum))
            key, what = site_key(graph, caller), (caller.function, caller.block)
        elif datum:
            what = Data(datum.name or "", datum.kind, datum.image, datum.size_bytes, datum.tid)
        if places.setdefault(key, len(places)) == len(described):
            described.append(what)
        return places[key]

    def describe(place: int) -> Data:
        what = described[place]
        return what if isinstance(what, Data) else _heap_data(q, graph, *what)

    ids, which = np.unique(found.data, return_inverse=True)
    merged = np.array([*map(place_of, ids.tolist())], np.int64)[which]
    each = Costs(np.zeros(len(which), np.int64), *found.prices), MissCounts(found.events)
    return _Missed(merged, found.block, found.row, *each, [*places], describe)


def _site(graph: Graph, datum: Datum) -> tuple[int, int]:
    """Its node and the block that called. A live run's may not be known yet."""
    context, block = (
        NONE if one is None else one for one in (datum.context_id, datum.call_block_id)
    )
    node = int(graph.frames.nodes(np.array([context]))[0])
    return node, block if block < len(graph.block_function) else NONE


def _heap_data(q: Question, graph: Graph, function: int, block: int) -> Data:
    site, name = _function(graph, function), graph.names[function]
    if function in graph.sources:
        site = replace(site, file=graph.sources[function][0], line=graph.sources[function][1])
    elif block != NONE:
        call = q.part(CallAnalysis).place(int(graph.branches.last[block]))
        site, name = replace(site, **vars(call)), graph.branches.name(block)
    return Data(name, "heap", site.image, site=site)


def _function(graph: Graph, function: int) -> Place:
    return Place(function, graph.names[function], graph.image_names[function])


def _ranked(sums: Costs, misses: MissCounts) -> Ints:
    """A model that does not price misses leaves only their counts to go by."""
    return np.lexsort((-np.sum([*misses.values()], axis=0), -sums.joules))


def _rows(
    q: Question, missed: _Missed, groups: Ints, by: Callable[[int], Place], limit: int | None
) -> Answer[DataRow]:
    """A row for each number in `groups` but -1. `by` is given the row's costliest entry."""
    order = _ranked(missed.costs, missed.misses)
    order = order[groups[order] >= 0]
    _, first, group = np.unique(groups[order], return_index=True, return_inverse=True)
    sums = missed.costs.at(order).by(group, len(first))
    misses = missed.misses.at(order).by(group, len(first))
    chosen, share, rows = _ranked(sums, misses)[:limit], shares(q), []
    each = order[first[chosen]].tolist(), misses.at(chosen).each(), sums.at(chosen).each()
    for entry, counts, cost in zip(*each, strict=True):
        place = int(missed.data[entry])
        what = missed.keys[place], missed.describe(place)
        rows.append(DataRow(*what, by(entry), counts, cost, share(cost)))
    total = sums.total()
    totals = {"miss_cycles": total.cycles, "miss_joules": total.joules}
    return Answer(rows, _notes(q, total), totals, len(first))


def by_data(q: Question, function_id: int | None = None) -> Answer[DataRow]:
    """Of the misses that one function makes, or of all."""
    if not (missed := q.part.latest(_missed, q)):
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
        q, missed, groups, lambda entry: _function(graph, foremost[missed.data[entry]]), q.limit
    )


def by_line(q: Question, key: Hashable = None) -> Answer[DataRow]:
    """Of the misses on the data with that key, or of all."""
    if not (missed := q.part.latest(_missed, q)):
        return _unknown(q)
    graph = shown_graph(q)
    function = graph.functions_at(missed.block, missed.instruction)
    wanted = np.array([key in (None, each) for each in missed.keys], np.bool_)[missed.data]
    instructions = np.unique(missed.instruction[wanted & (missed.instruction != NO_ROW)])
    places = _places(q, instructions)
    groups, numbers = np.full(len(wanted), -1), dict[Hashable, int]()
    columns = missed.data, function, missed.instruction
    each = zip(*(column[wanted].tolist() for column in columns), strict=True)
    lines = ((*rest, (at := places.get(row)) and (at.file, at.line)) for *rest, row in each)
    groups[wanted] = [numbers.setdefault(line, len(numbers)) for line in lines]

    def by(entry: int) -> Place:
        place = places.get(int(missed.instruction[entry]))
        return replace(_function(graph, int(function[entry])), **vars(place) if place else {})

    return _rows(q, missed, groups, by, q.limit)


def most_missed(q: Question, instructions: Flags) -> Data | None:
    """What has over half of the cost of these instructions' misses, if anything has."""
    if not (missed := q.part.latest(_missed, q)):
        return None
    own = np.append(instructions, False)[missed.instruction]
    cycles = np.bincount(missed.data[own], missed.costs.cycles[own], 1)
    return missed.describe(int(cycles.argmax())) if cycles.max() > cycles.sum() / 2 else None


def _places(q: Question, instructions: Ints) -> dict[int, InstructionPlace]:
    """As `CallAnalysis.place`, for many."""
    code, analysis, found = q.profile.facts.code, q.part(CallAnalysis), {}
    images = code.first_images()[code.instruction_block[instructions]]
    for image in np.unique(images).tolist():
        own = instructions[images == image]
        blocks, within = code.instruction_block[own], analysis.byte_offsets()[own].astype(np.uint64)
        paths, lines = [None] * len(own), np.zeros(len(own), np.int64)
        if table := analysis.files.lines(image).table:
            offsets = code.file_offset[blocks] + within
            files, lines = table.find(analysis.files.addresses(image, offsets))
            paths = np.array([*table.files, None], object)[files].tolist()
        each = own.tolist(), (code.pc[blocks] + within).tolist(), paths, lines.tolist()
        for row, pc, path, line in zip(*each, strict=True):
            found[row] = InstructionPlace(pc, path, line if path else None)
    return found


def _unknown(q: Question) -> Answer[DataRow]:
    note = "The run holds no misses. They are recorded unless --cache is off."
    if q.profile.row_misses:
        note = "This run is too old to say what data it missed. Record it again."
    return Answer([], [note], {"miss_cycles": None, "miss_joules": None})


def _notes(q: Question, total: Cost) -> list[str]:
    notes = [f"The model {q.profile.model} does not price misses."]
    if total.cycles:
        part = units.percent(total.cycles / q.total.cycles)
        notes = [f"A row's cost is that of its misses alone. They take {part} of the cycles."]
    if not q.profile.facts.run.calls:
        notes.append("The run was recorded without calls, so the heap has no sites.")
    return notes


def _of(place: str, name: str) -> Callable[[Any], Any]:
    get = attrgetter(place)
    return lambda row: get(row) and getattr(get(row), name)


#: None for those that only code has.
_PRIORITIES = {"l1d_misses": 1, "l2_misses": 2, "l1i_misses": None, "itlb_misses": None}
_DATA = (
    Field("name", NAME, "data", of="data.name", label=lambda row: row.data.label),
    Field("kind", TEXT, of="data.kind"),
    Field("image", PATH, priority=9, of="data.image"),
    Field("size_bytes", BYTES, "size", 8, "data.size_bytes"),
    Field("tid", ID, priority=None, of="data.tid"),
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
