"""Callgrind's profile format, version 1, for KCachegrind, callgrind_annotate and gprof2dot."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.exports.measures import MEASURES, scaled, whole
from blockwatt.analysis.exports.places import Places, find_places
from blockwatt.analysis.exports.subject import Subject
from blockwatt.analysis.source.interpreted_lines import line_entries
from blockwatt.analysis.source.lines import NO_FILE
from blockwatt.base.arrays import Array, Ints, sum_by
from blockwatt.base.events import EVENTS_BY_NAME
from blockwatt.base.text import printable

_COSTS = {
    "instructions": ("Ir", "Instructions"),
    "cycles": ("Cycles", "Cycles"),
    "seconds": ("ns", "CPU time in nanoseconds"),
    "joules": ("pJ", "Energy in picojoules"),
}
#: What Callgrind calls the events, or would.
_MISSES = {
    "l1i_misses": ("I1m", "L1 instruction cache misses"),
    "l1d_misses": ("D1m", "L1 data cache misses"),
    "l2_misses": ("LLm", "L2 cache misses"),
    "l3_misses": ("L3m", "L3 cache misses"),
    "mispredictions": ("Bm", "Mispredicted branches"),
    "itlb_misses": ("ITLBm", "Instruction TLB misses"),
    "dtlb_misses": ("DTLBm", "Data TLB misses"),
    "tlb_walks": ("Walks", "Page table walks"),
    "coherence_misses": ("COm", "Coherence misses"),
}

#: A function of no cost, after the last.
_ROOT = -1

#: File, line, callee, calls (0 for the function's own cost) and events.
_Entry = tuple[int, int, int, int, list[int]]


class _Event(NamedTuple):
    name: str
    description: str
    by_piece: Array
    by_place: Array
    by_site: Array


class _Names:
    """Gives each name a number, and spells it out only once. After its number, any name is safe."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def __call__(self, name: str) -> str:
        if name in self._numbers:
            return f"({self._numbers[name]})"
        self._numbers[name] = len(self._numbers) + 1
        return f"({len(self._numbers)}) {printable(name).strip() or '???'}"


def write(subject: Subject) -> Iterator[str]:
    places = find_places(subject)
    branches = _branches(subject, places)
    events = [*_costs(subject, places), *_misses(subject, places)]
    own = np.column_stack([whole(event.by_place) for event in events])
    inclusive = np.column_stack([np.rint(event.by_site).astype(np.int64) for event in events])
    totals = _row(own.sum(axis=0).tolist())

    yield f"# callgrind format\nversion: 1\ncreator: {subject.creator}\n"
    yield f"cmd: {printable(subject.command)}\ndesc: Device: {printable(subject.pricing)}\n"
    yield from (f"desc: Note: {printable(note)}\n" for note in subject.notes)
    yield "positions: line\n"
    yield from (f"event: {event.name} : {event.description}\n" for event in events)
    yield f"events: {' '.join(event.name for event in events)}\nsummary: {totals}\n"
    entries = _entries(subject, places, branches, own, inclusive)
    if roots := _called_roots(subject, events):
        entries[_ROOT] = roots
    yield from _functions(subject, places, entries)
    yield f"\ntotals: {totals}\n"


def _functions(subject: Subject, places: Places, entries: dict[int, list[_Entry]]) -> Iterator[str]:
    labels = subject.labels | {_ROOT: "(root)"}
    image_name, file_name, function_name = _Names(), _Names(), _Names()
    files = dict(enumerate(places.files)) | {NO_FILE: "???"}
    images, homes = [*subject.graph.image_names, "???"], [*places.function_file.tolist(), NO_FILE]
    first_lines = places.function_line.tolist()
    for function in entries:
        current = homes[function]
        yield f"\nob={image_name(images[function])}\n"
        yield f"fl={file_name(files[current])}\nfn={function_name(labels[function])}\n"
        for file, line, callee, calls, values in entries[function]:
            if file != current:
                yield f"{'fe' if file == homes[function] else 'fi'}={file_name(files[file])}\n"
                current = file
            if calls:
                yield f"cob={image_name(images[callee])}\n"
                if homes[callee] != current:
                    yield f"cfi={file_name(files[homes[callee]])}\n"
                yield f"cfn={function_name(labels[callee])}\ncalls={calls} {first_lines[callee]}\n"
            yield f"{line} {_row(values)}\n"


def _entries(
    subject: Subject, places: Places, branches: Ints, own: Ints, inclusive: Ints
) -> dict[int, list[_Entry]]:
    """By function: its own lines, then its calls."""
    entries = defaultdict(list)
    columns: tuple[Array, ...] = (places.function, places.file, places.line, own)
    for function, file, line, values in zip(*(a.tolist() for a in columns), strict=True):
        entries[function].append((file, line, function, 0, values))

    sites = subject.graph.call_tree.sites
    # The extra entries are for calls from nowhere, or from a block outside the selection.
    place = np.append(places.place, -1)[np.append(branches, -1)[sites.call_block]]
    placed = np.append(places.function, -1)[place] == sites.caller
    call_files = np.where(
        placed, np.append(places.file, 0)[place], places.function_file[sites.caller]
    )
    call_lines = np.where(placed, np.append(places.line, 0)[place], 0)
    # With no calls, readers would take the callee's cost for the caller's own.
    columns = (sites.caller, call_files, call_lines, sites.callee, np.maximum(sites.calls, 1))
    for caller, *call in zip(*(a.tolist() for a in (*columns, inclusive)), strict=True):
        entries[caller].append(tuple(call))
    return entries


def _called_roots(subject: Subject, events: list[_Event]) -> list[_Entry]:
    """Calls of the functions that begin some stacks and are called in others.

    Readers take the inclusive cost of a function that has callers from its calls alone.
    """
    graph = subject.graph
    tree, (node, piece, parts) = graph.tree, graph.call_tree.leaves
    root = np.where(tree.parent < 0, np.arange(len(tree.parent)), tree.parent)
    while (root != root[root]).any():
        root = root[root]
    function = tree.function[root[node]]
    metrics = {name: metric for metric, (name, _) in _COSTS.items()}
    each = (
        event.by_piece[piece] * parts[metrics.get(event.name, "instructions")] for event in events
    )
    sums = [sum_by(function, values, len(graph.names)) for values in each]
    return [
        (NO_FILE, 0, callee, 1, [round(column[callee]) for column in sums])
        for callee in np.intersect1d(
            tree.function[tree.parent < 0], graph.call_tree.sites.callee
        ).tolist()
    ]


def _branches(subject: Subject, places: Places) -> Ints:
    """By block id, the instruction of `places` that is its branch; -1 if it did not run."""
    rows = subject.graph.branches
    blocks, first = np.unique(places.block, return_index=True)
    branches = np.full(len(rows.first), -1)
    branches[blocks] = first + (rows.last - rows.first)[blocks].clip(0)
    graph = subject.graph
    branches[graph.is_interpreted] = line_entries(graph, places.block, places.line[places.place])
    return branches


def _costs(subject: Subject, places: Places) -> Iterator[_Event]:
    """The chosen metric comes first: it is the one that readers sort by, or alone show."""
    graph, own = subject.graph, places.costs.by(places.place, len(places.line))
    pieces = places.costs.by(places.piece, graph.piece_count)
    for metric in dict.fromkeys((subject.options.metric, *_COSTS)):
        calls = getattr(graph.call_tree.sites.costs, metric) * MEASURES[metric].scale
        yield _Event(*_COSTS[metric], scaled(pieces, metric), scaled(own, metric), calls)


def _misses(subject: Subject, places: Places) -> Iterator[_Event]:
    for name, each in (places.misses or {}).items():
        by_piece = sum_by(places.piece, each, subject.graph.piece_count)
        by_place = sum_by(places.place, each, len(places.line))
        called = _MISSES.get(name, (name, EVENTS_BY_NAME[name].label))
        yield _Event(*called, by_piece, by_place, subject.graph.call_tree.site_totals(by_piece))


def _row(values: list[int]) -> str:
    return " ".join(map(str, values))
