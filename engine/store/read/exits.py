"""Reads where blocks led: what their branches name, and which way they went."""

from typing import NamedTuple

from blockwatt.base.arrays import Array
from blockwatt.engine.store.read.shapes import by_column, one_row
from blockwatt.engine.store.types import Query


class Exits(NamedTuple):
    block: Array
    #: From the block's end to where the thread went on, in bytes.
    distance: Array
    times: Array


class Executions(NamedTuple):
    block: Array
    times: Array


class Named(NamedTuple):
    """By block, the number with which its last instruction ends, and the one before; or 0."""

    last: Array
    before_last: Array


def exits(blocks: int, pid: int | None = None, window: int | None = None) -> Query[Exits]:
    """Of the first `blocks`: a live run may have more than its reader knows."""
    return by_column(
        Exits,
        "SELECT block_id, distance, sum(count)::BIGINT FROM _raw.exits "
        f"{_where(blocks, pid, window)} GROUP BY ALL",
    )


def executions(blocks: int, pid: int | None = None, window: int | None = None) -> Query[Executions]:
    """Read together with `exits`, they are of the same moment of a live run."""
    return by_column(
        Executions,
        "SELECT block_id, sum(count)::BIGINT FROM _raw.counts "
        f"{_where(blocks, pid, window)} GROUP BY ALL",
    )


def are_counted() -> Query[bool]:
    """Runs of format 4 and earlier have no exits."""
    return one_row(bool, "SELECT EXISTS (FROM _raw.exits)")


def named_addresses(block_ids: range) -> Query[Named]:
    def number(line: int) -> str:
        digits = f"regexp_extract(lines[{line}], '[ #](0x[0-9a-f]+|[0-9]+)$', 1)"
        return f"coalesce(TRY_CAST({digits} AS UBIGINT), 0)"

    return by_column(
        Named,
        f"SELECT {number(-1)} AS last, {number(-2)} AS before_last FROM ("
        "SELECT block_id, string_split(disassembly, chr(10)) AS lines FROM _raw.blocks "
        f"WHERE block_id >= {block_ids.start} AND block_id < {block_ids.stop}) ORDER BY block_id",
    )


def _where(blocks: int, pid: int | None, window: int | None) -> str:
    terms = [f"block_id < {blocks:d}"]
    terms += [] if pid is None else [f"tid IN (SELECT tid FROM _raw.threads WHERE pid = {pid:d})"]
    terms += [] if window is None else [f"window_id = {window:d}"]
    return f"WHERE {' AND '.join(terms)}"
