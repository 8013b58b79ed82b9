"""Where in the source the executed code is."""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.exports.subject import Subject
from blockwatt.analysis.run.profile import Costs, MissCounts
from blockwatt.analysis.source.lines import NO_FILE
from blockwatt.base.arrays import Ints, pair, run_starts


class Places(NamedTuple):
    """A place is a line of a function; line 0 is all of it that has none."""

    files: list[str]
    #: By function id: where it begins.
    function_file: Ints
    function_line: Ints
    #: By place, in order of function. A function's own file comes first.
    function: Ints
    file: Ints
    line: Ints
    #: By entry of the selection's `Blame`.
    block: Ints
    #: As the leaves of the call tree have it.
    piece: Ints
    place: Ints
    costs: Costs
    misses: MissCounts | None


def find_places(subject: Subject) -> Places:
    ran = subject.calls.instructions(subject.profile, subject.selection)
    subject.notes += ran.notes
    functions = len(subject.graph.names)
    known = np.flatnonzero(ran.file != NO_FILE)
    known = known[np.lexsort((ran.offset[known], ran.function[known]))]
    first = known[run_starts(ran.function[known])]
    function_file, function_line = np.full(functions, NO_FILE), np.zeros(functions, np.int64)
    function_file[ran.function[first]] = ran.file[first]
    function_line[ran.function[first]] = ran.line[first]

    file = np.where(ran.file == NO_FILE, function_file[ran.function], ran.file)
    line = np.where(ran.file == NO_FILE, 0, ran.line)
    inlined = np.where(file == function_file[ran.function], 0, file + 1)
    _, part = np.unique(pair(ran.function, inlined), return_inverse=True)
    _, row, place = np.unique(pair(part, line), return_index=True, return_inverse=True)
    return Places(
        ran.files,
        function_file,
        function_line,
        function=ran.function[row],
        file=file[row],
        line=line[row],
        block=ran.block,
        piece=subject.graph.pieces_of(ran.block, ran.row),
        place=place,
        costs=ran.costs,
        misses=ran.misses,
    )
