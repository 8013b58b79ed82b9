"""pprof's profile.proto, gzipped. Fields are numbered as in that file."""

import zlib
from collections.abc import Iterator

import numpy as np

from blockwatt.analysis.exports.measures import MEASURES, PEAK, scaled, whole_by
from blockwatt.analysis.exports.places import Places, find_places
from blockwatt.analysis.exports.protobuf import field, message, packed, varint
from blockwatt.analysis.exports.stacks import stacks
from blockwatt.analysis.exports.subject import Subject
from blockwatt.analysis.run.profile import Costs
from blockwatt.analysis.source.lines import NO_FILE
from blockwatt.base.arrays import Ints, joined, pair, sum_by, unpair
from blockwatt.base.text import printable
from blockwatt.engine.store.read.run import program_image

_SAMPLE_TYPE, _SAMPLE, _MAPPING, _LOCATION, _FUNCTION, _STRING = range(1, 7)
_COMMENT, _DEFAULT_SAMPLE_TYPE = 13, 14
#: As pprof's own heap profiles name them.
_PEAK_TYPES = {"inuse_objects": "count", "inuse_space": "bytes"}
_GZIP = 16 + zlib.MAX_WBITS


class _Strings(dict[str, int]):
    """The string table, which grows as it is asked."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def write(subject: Subject) -> Iterator[bytes]:
    compressor = zlib.compressobj(wbits=_GZIP)
    yield from map(compressor.compress, _profile(subject))
    yield compressor.flush()


def _profile(subject: Subject) -> Iterator[bytes]:
    strings = _Strings({"": 0})
    places = find_places(subject)
    metric = subject.options.metric
    # pprof prints a unit that it does not know after every figure.
    types = (
        _PEAK_TYPES
        if metric == PEAK
        else {
            each.name: "count" if each.scale == 1 else each.unit.replace("picojoules", "pJ")
            for each in MEASURES.values()
        }
    )
    for name, unit in types.items():
        yield field(_SAMPLE_TYPE, message(strings[name], strings[unit]))
    yield from (_peak_samples if metric == PEAK else _samples)(subject, places)
    yield from _locations(subject, places, strings)
    yield field(
        _DEFAULT_SAMPLE_TYPE, strings["inuse_space" if metric == PEAK else MEASURES[metric].name]
    )
    for comment in (subject.command, subject.pricing, *subject.notes):
        yield field(_COMMENT, strings[comment])
    # pprof prints these to the terminal as they are.
    yield from (field(_STRING, printable(text).encode()) for text in strings)


def _samples(subject: Subject, places: Places) -> Iterator[bytes]:
    """A place is the location one above its number. After those, each function has one more."""
    tree = subject.graph.tree
    node, place, costs = _lines(subject, places)
    values = np.column_stack([whole_by(place, scaled(costs, metric)) for metric in MEASURES])
    frames = {function: varint(len(places.line) + 1 + function) for function in subject.labels}
    starts = np.searchsorted(node, np.arange(len(tree.parent) + 1)).tolist()
    for number, path in stacks(tree, frames):
        rows = slice(starts[number], starts[number + 1])
        callers = b"".join(path[-2::-1])
        for leaf, row in zip(place[rows].tolist(), values[rows].tolist(), strict=True):
            yield field(_SAMPLE, message(varint(leaf + 1) + callers, packed(row)))


def _peak_samples(subject: Subject, places: Places) -> Iterator[bytes]:
    tree = subject.tree
    frames = {function: varint(len(places.line) + 1 + function) for function in subject.labels}
    # The last sum is that of the roots.
    below = sum_by(tree.parent, tree.calls, len(tree.parent) + 1)[:-1]
    values = np.column_stack([tree.calls - below, tree.self_costs.instructions]).tolist()
    for node, path in stacks(tree, frames):
        if values[node][0]:
            yield field(_SAMPLE, message(b"".join(path[::-1]), packed(values[node])))


def _lines(subject: Subject, places: Places) -> tuple[Ints, Ints, Costs]:
    """Each line that ran in each node of the call tree, in order of node."""
    keys, part = np.unique(pair(places.piece, places.place), return_inverse=True)
    part_piece, part_place = unpair(keys)
    totals = places.costs.by(part, len(keys))
    node, piece, shares = subject.graph.call_tree.leaves
    leaf, part = joined(piece, part_piece)
    keys, row = np.unique(pair(node[leaf], part_place[part]), return_inverse=True)
    sums = [
        sum_by(row, column[part] * shares[name][leaf], len(keys))
        for name, column in totals._asdict().items()
    ]
    return *unpair(keys), Costs(np.rint(sums[0]).astype(np.int64), *sums[1:])


def _locations(subject: Subject, places: Places, strings: _Strings) -> Iterator[bytes]:
    graph, labels = subject.graph, subject.labels
    # pprof takes the first mapping for the program.
    program = subject.source.read(program_image())
    images = sorted(
        {graph.image_names[f] for f in labels}, key=lambda name: (name != program, name)
    )
    mappings = {name: number for number, name in enumerate(images, 1)}
    for name, number in mappings.items():
        # It has functions, file names and lines, so pprof looks for no binary.
        yield field(_MAPPING, message(number, 0, 0, 0, strings[name], 0, 1, 1, 1))

    homes, first_lines = places.function_file.tolist(), places.function_line.tolist()
    columns = (places.function, places.file, places.line)
    locations = dict(enumerate(zip(*(column.tolist() for column in columns), strict=True), 1))
    locations |= {len(places.line) + 1 + f: (f, homes[f], first_lines[f]) for f in labels}
    # In pprof a function has one file, so what was inlined from another is one more of its name.
    functions: dict[tuple[int, int], int] = {}
    for number, (function, file, line) in locations.items():
        function_id = functions.setdefault((function, file), len(functions) + 1)
        mapping = mappings[graph.image_names[function]]
        yield field(_LOCATION, message(number, mapping, 0, message(function_id, line)))
    for (function, file), number in functions.items():
        path = strings["" if file == NO_FILE else places.files[file]]
        start = first_lines[function] if file == homes[function] else 0
        # With a system name equal to the name, pprof would cut out all that is in brackets.
        yield field(_FUNCTION, message(number, strings[labels[function]], 0, path, start))
