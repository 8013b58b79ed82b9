"""Reports by source line and by instruction."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from posixpath import basename

import numpy as np

from blockwatt.analysis.reports.causes import BY_CAUSE, CAUSE
from blockwatt.analysis.reports.functions import shown_graph
from blockwatt.analysis.reports.kind import MISSES, Answer, Kind, costs, inclusive_costs, shares
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.source.analysis import CallAnalysis
from blockwatt.analysis.source.lines import Executed, executed
from blockwatt.analysis.source.listing import (
    AnnotatedInstruction,
    Lister,
    Spent,
    Sums,
    by_instruction,
    by_line,
)
from blockwatt.analysis.source.targets import with_target
from blockwatt.analysis.table.model import ADDRESS, AMOUNT, COUNT, ID, JOULES, NAME, PATH, Field
from blockwatt.base.arrays import Ints, smallest
from blockwatt.costs.devices.kernel_work import KERNEL
from blockwatt.costs.models.registry import model_named


@dataclass(frozen=True)
class LineRow(Spent):
    #: As the compiler named it. None, with line 0, for all of a function's code that has no line.
    file: str | None
    line: int
    function_id: int
    function: str
    image: str
    share: float


@dataclass(frozen=True)
class PcRow(AnnotatedInstruction):
    category: str | None
    function: str
    image: str
    share: float


def _lines(q: Question) -> Answer[LineRow]:
    """`q.text` is words that each are part of a function's name, its image or its file:line."""
    graph, (found, sums) = shown_graph(q), q.part.latest(_by_line, q)
    paths, share, matched = [*found.files, None], shares(q), np.arange(len(sums.first))
    if words := q.text.casefold().split():
        names = [*map(basename, found.files), ""]
        texts = (
            f"{names[file]}:{line} {graph.names[i]} {basename(graph.image_names[i])}".casefold()
            for file, line, i in _places(found, sums.first)
        )
        matched = np.flatnonzero([all(word in text for word in words) for text in texts])
    chosen = matched[smallest(-sums.figure(q.order)[matched], q.limit)]
    places = _places(found, sums.first[chosen])
    rows = [
        LineRow(*spent, paths[file], line, i, graph.names[i], graph.image_names[i], share(spent[0]))
        for spent, (file, line, i) in zip(sums.each(chosen), places, strict=True)
    ]
    return Answer(rows, [*found.notes, *_method(q)], matched=len(matched))


def _by_line(q: Question) -> tuple[Executed, Sums]:
    found = q.part(CallAnalysis).instructions(q.profile, q.selection)
    return found, by_line(shown_graph(q), found)


def _places(found: Executed, entries: Ints) -> Iterator[tuple[int, int, int]]:
    """The file, line and function of each."""
    columns = found.file, found.line, found.function
    return zip(*(column[entries].tolist() for column in columns), strict=True)


def _pcs(q: Question) -> Answer[PcRow]:
    calls = q.part(CallAnalysis)
    graph = calls.graph(q.profile, q.selection, native=True)
    found = executed(graph, calls.byte_offsets(), calls.files)
    sums, share = by_instruction(graph, found), shares(q)
    forms = q.profile.facts.code.forms
    categories: dict[str | None, str] = dict(zip(forms, q.profile.form_categories, strict=True))
    chosen = smallest(-sums.figure(q.order), q.limit)
    rows = [
        PcRow(
            **vars(each),
            category=categories.get(each.form),
            function=graph.names[each.function_id],
            image=graph.image_names[each.function_id],
            share=share(each.cost),
        )
        for each in Lister(q.source).instructions(graph, found, sums, chosen)
    ]
    return Answer(rows, [*found.notes, *_method(q)], matched=len(sums.first))


def _method(q: Question) -> list[str]:
    notes = []
    if model_named(q.profile.model).apportions:
        notes.append("An instruction has the cycles by which it delays the end: none if hidden.")
    if q.profile.prices.lead.simulated and q.profile.prices.lead.by_instruction is None:
        notes.append(
            "The run counted misses by block, so which instruction missed is estimated. "
            "Record again for the count of each."
        )
    return notes


def _line_name(row: LineRow) -> str:
    if row.file:
        return f"{row.file}:{row.line}"
    return KERNEL if row.image == KERNEL else "<no line>"


def _short_line(row: PcRow) -> str:
    return f"{basename(row.file)}:{row.line}" if row.file else ""


def _offset(row: AnnotatedInstruction) -> int:
    """In its symbol, as the names of branches' targets have it."""
    found = re.search(r"\+(0x[0-9a-f]+)$", row.name)
    return int(found[1], 0) if found else 0


_FILE = Field("file", NAME, priority=None)
_LINE = Field("line", ID, priority=None, of=lambda row: row.line if row.file else None)
_TEXT = Field("instruction", NAME, of="text", label=lambda row: with_target(row.text, row.target))
_TARGET = Field("target", NAME, priority=None)
#: Screens show only the count that belongs to the main cause.
_DETAILS = *BY_CAUSE, *(replace(each, priority=None) for each in MISSES)
_INCLUSIVE = inclusive_costs(cycles=("incl cyc", 4), joules=("incl J", 2))
LINES = Kind(
    _lines,
    (
        Field("name", NAME, "line", of=_line_name),
        _FILE,
        _LINE,
        Field("function", NAME),
        Field("image", PATH, priority=5),
        *costs(instructions=3, seconds=None),
        CAUSE,
        *_INCLUSIVE,
        *BY_CAUSE,
        *MISSES,
    ),
)
PCS = Kind(
    _pcs,
    (
        Field("name", NAME, "place"),
        Field("pc", ADDRESS, "PC", 6),
        Field("function", NAME, priority=None),
        Field("image", PATH, priority=7),
        _FILE,
        replace(_LINE, priority=1, label=_short_line),
        _TEXT,
        _TARGET,
        Field("form", NAME, priority=None),
        Field("category", NAME, priority=None),
        Field("count", COUNT, priority=3),
        *costs(instructions=None, seconds=None, joules=2),
        CAUSE,
        *inclusive_costs(cycles=("incl cyc", 5)),
        *_DETAILS,
    ),
    last="instruction",
)
#: Of a `SourceLine`.
SOURCE = (
    _FILE,
    Field("line", ID),
    Field("cycles", AMOUNT, of=lambda row: row.cost and row.cost.cycles),
    Field("joules", JOULES, "energy", of=lambda row: row.cost and row.cost.joules),
    *_INCLUSIVE,
    CAUSE,
    Field("source", NAME, of="text"),
    *_DETAILS,
)
#: Of an `AnnotatedInstruction`.
ANNOTATED = (
    Field("pc", ADDRESS, "PC", 12),
    Field("offset", ADDRESS, "at", of=_offset, label=lambda row: f"+{_offset(row):#x}"),
    Field("count", COUNT, priority=11),
    *costs(instructions=None, seconds=None)[:-1],
    *_INCLUSIVE,
    CAUSE,
    _TEXT,
    _TARGET,
    *_DETAILS,
)
