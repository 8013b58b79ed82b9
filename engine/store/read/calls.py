"""Reads the calling contexts, and what ran and was called in them.

Counts and calls add up. They gain rows only at their end until `sums_revision` changes, so a
reader that has some asks for those from `first_row` on.
"""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Array
from blockwatt.engine.store.read.shapes import NONE, among, by_column
from blockwatt.engine.store.types import Query


class Contexts(NamedTuple):
    """By context id. Parents come before their children."""

    parent: Array
    entry_block: Array


class Lanes(NamedTuple):
    """Where each of some rows belongs."""

    window: Array
    tid: Array


class ContextCounts(NamedTuple):
    context: Array
    block: Array
    executions: Array


class CallCounts(NamedTuple):
    caller_context: Array
    call_block: Array
    callee_block: Array
    callee_context: Array
    calls: Array


def contexts(first: int = 0) -> Query[Contexts]:
    def build(parent: Array, entry_block: Array) -> Contexts:
        # A damaged file must not make a loop of parents.
        parent = np.where(parent < first + np.arange(len(parent)), parent, NONE)
        return Contexts(parent.astype(np.int64), entry_block.astype(np.int64))

    return by_column(
        build,
        f"SELECT coalesce(parent_context_id, {NONE}), entry_block_id FROM _raw.contexts "
        f"WHERE context_id >= {first:d} ORDER BY context_id",
    )


def context_counts(first_row: int = 0) -> Query[tuple[Lanes, ContextCounts]]:
    return by_column(
        lambda window, tid, *rest: (Lanes(window, tid), ContextCounts(*rest)),
        "SELECT window_id, tid, context_id, block_id, count FROM _raw.context_counts "
        f"WHERE rowid >= {first_row:d}",
    )


def context_counts_part(rows: range) -> Query[ContextCounts]:
    return by_column(
        ContextCounts,
        f"SELECT context_id, block_id, count FROM _raw.context_counts WHERE {among(rows)}",
    )


def context_lanes_part(rows: range) -> Query[Lanes]:
    return by_column(Lanes, f"SELECT window_id, tid FROM _raw.context_counts WHERE {among(rows)}")


def calls(first_row: int = 0) -> Query[tuple[Lanes, CallCounts]]:
    return by_column(
        lambda window, tid, *rest: (Lanes(window, tid), CallCounts(*rest)),
        f"SELECT window_id, tid, caller_context_id, coalesce(call_block_id, {NONE}), "
        f"callee_block_id, callee_context_id, count FROM _raw.calls WHERE rowid >= {first_row:d}",
    )
