"""The instructions that ran, each with its cost and its source line."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.image_files import ImageFiles
from blockwatt.analysis.run.profile import Costs
from blockwatt.base.arrays import Array, Ints

NO_FILE = -1

_MOST_LISTED = 4


class Executed(NamedTuple):
    """One row for each instruction of each block that ran, in order of block and address."""

    block: Ints
    function: Ints
    #: In the image's file.
    offset: Array
    pc: Array
    count: Ints  # type: ignore[assignment]
    costs: Costs
    #: An index in `files`, or -1 with line 0.
    file: Ints
    line: Ints
    files: list[str]
    notes: list[str]


def executed(
    graph: Graph, byte_offsets: Ints, files: ImageFiles, function_id: int | None = None
) -> Executed:
    """`byte_offsets` are those of all instructions in their blocks."""
    code, counts = graph.profile.facts.code, graph.selection.block_counts
    wanted = counts > 0
    if function_id is not None:
        wanted &= graph.block_function == function_id
    rows = np.flatnonzero(wanted[code.instruction_block])
    # A block of the kernel's is one row, with no instructions.
    kernel = np.flatnonzero(wanted & code.is_kernel)
    at = np.searchsorted(code.instruction_block[rows], kernel)
    block = np.insert(code.instruction_block[rows], at, kernel)
    within = np.insert(byte_offsets[rows], at, 0).astype(np.uint64)
    own = graph.profile.instruction_totals(graph.selection).at(rows)
    columns = zip(own, graph.block_costs.at(kernel), strict=True)
    found = Executed(
        block=block,
        function=graph.block_function[block],
        offset=code.file_offset[block] + within,
        pc=code.pc[block] + within,
        count=counts[block],
        costs=Costs(*(np.insert(column, at, more) for column, more in columns)),
        file=np.full(len(block), NO_FILE),
        line=np.zeros(len(block), np.int64),
        files=[],
        notes=[],
    )
    _add_lines(found, graph, files)
    return found


def _add_lines(found: Executed, graph: Graph, files: ImageFiles) -> None:
    code = graph.profile.facts.code
    images = code.first_images()[found.block]
    paths: dict[str, int] = {}
    lacking = defaultdict(list)
    for image in np.unique(images[~code.is_kernel[found.block]]).tolist():
        table, problem, _ = files.lines(image)
        if table:
            rows = np.flatnonzero(images == image)
            file, found.line[rows] = table.find(files.addresses(image, found.offset[rows]))
            ids = [paths.setdefault(path, len(paths)) for path in table.files]
            found.file[rows] = np.array([*ids, NO_FILE])[file]
            if table.damaged:
                lacking["its debug information is damaged"].append(f"part of {code.images[image]}")
        else:
            lacking[problem].append(code.images[image])
    found.files.extend(paths)
    for problem, names in lacking.items():
        more = f" and {len(names) - _MOST_LISTED} more" * (len(names) > _MOST_LISTED)
        found.notes.append(f"No lines for {', '.join(names[:_MOST_LISTED])}{more}: {problem}.")
