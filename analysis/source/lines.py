"""The instructions that ran, each with its cost and its source line."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.image_files import ImageFiles
from blockwatt.analysis.run.profile import Causes, Costs, MissCounts
from blockwatt.analysis.source import generated_lines
from blockwatt.analysis.source.interpreted_lines import by_line
from blockwatt.base.arrays import Array, Ints

NO_FILE = -1

_MOST_LISTED = 4


class Executed(NamedTuple):
    """The entries of a `Blame`, each with the place of its instruction.

    An interpreted function has an entry for each line, which is no instruction.
    """

    block: Ints
    row: Ints
    function: Ints
    #: In the image's file.
    offset: Array
    pc: Array
    #: Executions: 0 in an entry for another block's instruction.
    count: Ints  # type: ignore[assignment]
    costs: Costs
    causes: Causes
    misses: MissCounts | None
    #: An index in `files`, or -1 with line 0.
    file: Ints
    line: Ints
    files: list[str]
    notes: list[str]


def executed(
    graph: Graph, byte_offsets: Ints, files: ImageFiles, function_id: int | None = None
) -> Executed:
    """`byte_offsets` are those of all instructions in their blocks."""
    code, counts = graph.profile.facts.code, graph.block_counts * ~graph.is_interpreted
    (block, row, costs, causes, misses), line = by_line(graph, graph.blame(function_id))
    home, within, real = block.copy(), np.zeros(len(row), np.uint64), row >= 0
    home[real], within[real] = code.instruction_block[row[real]], byte_offsets[row[real]]
    found = Executed(
        block=block,
        row=row,
        function=graph.functions_at(block, row),
        offset=code.file_offset[home] + within,
        pc=code.pc[home] + within,
        count=counts[block] * (home == block),
        costs=costs,
        causes=causes,
        misses=misses,
        file=np.full(len(block), NO_FILE),
        line=line,
        files=[],
        notes=[],
    )
    _add_lines(found, graph, files, home, within.astype(np.int64))
    return found


def _add_lines(found: Executed, graph: Graph, files: ImageFiles, home: Ints, within: Ints) -> None:
    """`home` is the block of each entry's instruction, which lies `within` bytes into it."""
    code = graph.profile.facts.code
    images = code.first_images()[found.block]
    paths: dict[str, int] = {}
    lacking = defaultdict(list)
    interpreted = graph.is_interpreted[found.block]
    sources = (graph.interpreted.functions[block][0] for block in found.block[interpreted].tolist())
    found.file[interpreted] = [paths.setdefault(path, len(paths)) for path in sources]
    found.file[interpreted & (found.line == 0)] = NO_FILE
    if None in code.symbol_offsets(0):
        methods = generated_lines.of_methods(graph, found.function)
        for rows, names, lines in methods, generated_lines.listed(graph, home, within):
            found.file[rows] = [paths.setdefault(name, len(paths)) for name in names]
            found.line[rows] = lines
        found.notes.extend([generated_lines.FIRST_LINES] if len(methods[0]) else [])
    left = ~code.is_stand_in[found.block] & (found.file == NO_FILE)
    for image in np.unique(images[left]).tolist():
        table, problem, _ = files.lines(image)
        if table:
            rows = np.flatnonzero((images == image) & ~interpreted)
            file, found.line[rows] = table.find(files.addresses(image, found.offset[rows]))
            ids = [paths.setdefault(path, len(paths)) for path in table.files]
            found.file[rows] = np.array([*ids, NO_FILE])[file]
            if table.damaged:
                lacking["its debug information is damaged"].append(f"part of {code.images[image]}")
        else:
            is_partly = (found.file[images == image] != NO_FILE).any()
            lacking[problem].append("part of " * bool(is_partly) + code.images[image])
    found.files.extend(paths)
    for problem, names in lacking.items():
        more = f" and {len(names) - _MOST_LISTED} more" * (len(names) > _MOST_LISTED)
        found.notes.append(f"No lines for {', '.join(names[:_MOST_LISTED])}{more}: {problem}.")
