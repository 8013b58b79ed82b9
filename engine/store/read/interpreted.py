"""Reads which functions were interpreted, by which code, and what their lines took."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Flags, rows_of
from blockwatt.engine.store.read.calls import Lanes
from blockwatt.engine.store.read.shapes import by_column
from blockwatt.engine.store.types import Query


class Interpreted(NamedTuple):
    #: By the block that stands for a function: its file, and its first line or 0.
    functions: dict[int, tuple[str, int]]
    #: The image, and the offsets from which and up to which its code is an interpreter's.
    interpreters: list[tuple[int, int, int]]

    def is_function(self, blocks: int) -> Flags:
        return np.isin(np.arange(blocks), list(self.functions))

    def is_interpreter(self, image_id: Array, file_offset: Array) -> Flags:
        """For each of the run's blocks."""
        flags = np.zeros(len(image_id), np.bool_)
        for image, start, end in self.interpreters:
            flags |= (image_id == image) & (file_offset >= start) & (file_offset < end)
        return flags & ~self.is_function(len(flags))


class LineCounts(NamedTuple):
    block: Array
    line: Array
    instructions: Array


def interpreted() -> Query[Interpreted]:
    return Query(
        lambda functions, interpreters: Interpreted(
            {block: (file, line) for block, file, line in rows_of(functions)},
            list(rows_of(interpreters)),
        ),
        "SELECT block_id, file, line FROM _raw.interpreted_blocks",
        "SELECT image_id, start_offset, end_offset FROM _raw.interpreters",
    )


def line_counts() -> Query[tuple[Lanes, LineCounts]]:
    """They add up."""
    return by_column(
        lambda window, tid, *rest: (Lanes(window, tid), LineCounts(*rest)),
        "SELECT window_id, tid, block_id, line, instructions FROM _raw.interpreted_lines",
    )
