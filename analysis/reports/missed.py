"""A selection's misses by instruction and data, and what that data is called."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from posixpath import basename
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.calls.frames import Caller, is_system_site
from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.heap.sites import is_wrapper, is_wrappers_name, site_key, site_namer
from blockwatt.analysis.reports.functions import graph_of
from blockwatt.analysis.run.profile import Costs, MissCounts
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.source.analysis import CallAnalysis
from blockwatt.base.arrays import Flags, Ints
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

    @classmethod
    def of(cls, graph: Graph, function: int) -> "Place":
        return cls(function, graph.names[function], graph.image_names[function])

    @property
    def name(self) -> str:
        """The line comes first, since a long name is cut."""
        return f"{basename(self.file)}:{self.line} {self.function}" if self.file else self.function


@dataclass(frozen=True)
class Data:
    name: str
    kind: str
    image: str | None = None
    size_bytes: int | None = None
    tid: int | None = None
    #: Of the heap's blocks: the call that allocated them, and the function that it called.
    site: Place | None = None
    allocator: str | None = None

    @property
    def label(self) -> str:
        if self.image and self.name.startswith("["):
            return f"{self.name} of {basename(self.image)}"
        return self.site.name if self.site and self.site.file else self.name


_CODE = Data("[code]", "code")


class _Site(NamedTuple):
    caller: Caller
    allocator: str | None


class Names:
    """Gives one place to all that a run keeps apart but has one name: the paths to a site."""

    def __init__(self, q: Question) -> None:
        # A block may have been allocated anywhere in the run, by another process even.
        if q.selection.scope != Scope():
            q = q._replace(selection=Selection(q.profile.facts, Scope()))
        self._graph, self._calls = graph_of(q), q.part(CallAnalysis)
        self._caller_of = site_namer(self._graph)
        self._stored = {datum.data_id: datum for datum in q.source.read(data())}
        #: By a key that holds for as long as the run is open.
        self.places: dict[Hashable, int] = {}
        self._known: list[Data | _Site] = []

    def place_of(self, data_id: int) -> int:
        key: Hashable = data_id
        what: Data | _Site = _CODE
        if (datum := self._stored.get(data_id)) and datum.name is None:
            what = self._site(datum)
            key = site_key(self._graph, what.caller)
        elif datum:
            what = Data(datum.name or "", datum.kind, datum.image, datum.size_bytes, datum.tid)
        if self.places.setdefault(key, len(self.places)) == len(self._known):
            self._known.append(what)
        return self.places[key]

    def describe(self, place: int) -> Data:
        if isinstance(what := self._known[place], Data):
            return what
        graph, (function, block, _) = self._graph, what.caller
        site, name = Place.of(graph, function), graph.names[function]
        if block in graph.interpreted.functions:
            file, line = graph.interpreted.functions[block]
            site = replace(site, file=file, line=line)
        elif block != NONE:
            site, name = self._call(site, block), graph.branches.name(block)
        return Data(name, "heap", site.image, site=site, allocator=what.allocator)

    def _site(self, datum: Datum) -> _Site:
        graph = self._graph
        # A live run may not know them all yet.
        blocks = [int(block) for block in datum.block_ids if 0 <= block < len(graph.block_function)]
        context = NONE if datum.context_id is None else datum.context_id
        node = int(graph.frames.nodes(np.array([context]))[0])
        caller = self._caller_of(node, blocks[0] if blocks else NONE)
        called = None if node == NONE else graph.frames.name(caller.callee_node)
        inner = None
        for block in blocks:
            function = graph.function_of_block(block)
            if function == caller.function if called else not is_wrapper(graph, function):
                return _Site(Caller(function, block, NONE), called or inner)
            inner = graph.names[function]
        return _Site(caller, called)

    def _call(self, host: Place, block: int) -> Place:
        """The program's own line, past what was inlined there from a library or a wrapper."""
        instruction, inlines = int(self._graph.branches.last[block]), self._calls.inlines()
        place = replace(host, **vars(self._calls.place(instruction)))
        for number in inlines.outwards(int(inlines.of_instruction[instruction])):
            site, function = inlines.sites[number], int(inlines.function[number])
            if not (is_system_site(site) or is_wrappers_name(site.name)):
                shown = replace(place, function_id=function, function=site.name)
                return shown if self._calls.shows_inlines else place
            if site.call_file:
                place = replace(place, file=site.call_file, line=site.call_line)
        return place


class Missed(NamedTuple):
    """By entry of `data_costs`."""

    #: A place in `names`.
    data: Ints
    block: Ints
    #: Of the code's instructions, or `NO_ROW` for a fetch.
    instruction: Ints
    costs: Costs
    misses: MissCounts
    names: Names


def missed_in(q: Question) -> Missed | None:
    """None if the run does not say."""
    return q.part.latest(_missed, q)


def _missed(q: Question) -> Missed | None:
    profile, selection = q.profile, q.selection
    chosen = profile.chosen_rows(selection)
    found = data_costs(profile.prices, profile.facts.counted, selection.block_counts, chosen)
    if found is None:
        return None
    names, (ids, which) = Names(q), np.unique(found.data, return_inverse=True)
    places = np.array([*map(names.place_of, ids.tolist())], np.int64)[which]
    costs = Costs(np.zeros(len(which), np.int64), *found.prices)
    return Missed(places, found.block, found.row, costs, MissCounts(found.events), names)


def most_missed(q: Question, instructions: Flags) -> Data | None:
    """What has over half of the cost of these instructions' misses, if anything has."""
    if not (missed := missed_in(q)):
        return None
    own = np.append(instructions, False)[missed.instruction]
    cycles = np.bincount(missed.data[own], missed.costs.cycles[own], 1)
    return missed.names.describe(int(cycles.argmax())) if cycles.max() > cycles.sum() / 2 else None
