"""Reads the source lines that a runtime gave to the code that it generated."""

from typing import NamedTuple

from blockwatt.base.arrays import Array
from blockwatt.engine.store.read.shapes import by_column
from blockwatt.engine.store.types import Query


class GeneratedLines(NamedTuple):
    """A row for each instruction that has a line."""

    block: Array
    byte_offset: Array
    file: Array
    line: Array


def generated_lines() -> Query[GeneratedLines]:
    return by_column(
        GeneratedLines,
        """SELECT i.block_id, i.byte_offset, l.file, l.line
        FROM (
            SELECT block_id, byte_offset, symbol_id, b.pc - s.file_offset + byte_offset AS distance
            FROM _raw.instructions JOIN _raw.blocks b USING (block_id)
            JOIN _raw.symbols s USING (symbol_id)
            WHERE symbol_id IN (SELECT symbol_id FROM _raw.generated_lines)) i
        ASOF JOIN _raw.generated_lines l
            ON l.symbol_id = i.symbol_id AND i.distance >= l.byte_offset
        WHERE l.line > 0""",
    )
