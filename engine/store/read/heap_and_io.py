"""Reads allocations, I/O and strict mode's violations, by the place that made them.

The first two columns are that place: a context and a block, each NONE where it is not known.
"""

from collections.abc import Collection
from typing import NamedTuple

from blockwatt.base.arrays import Array
from blockwatt.engine.store.read.shapes import by_column, listed
from blockwatt.engine.store.types import Query


class Within(NamedTuple):
    """Which rows are wanted. A live run's may be ahead of the known blocks and contexts."""

    blocks: int
    contexts: int
    pids: Collection[int] | None = None
    window: int | None = None


class Allocations(NamedTuple):
    context: Array
    call_block: Array
    size_class: Array
    allocations: Array
    bytes: Array
    largest_bytes: Array


class Frees(NamedTuple):
    context: Array
    call_block: Array
    lifetime_class: Array
    frees: Array
    bytes: Array


class AtPeak(NamedTuple):
    context: Array
    call_block: Array
    blocks: Array
    bytes: Array


class HeapLevels(NamedTuple):
    epoch: Array
    pid: Array
    live_bytes: Array
    peak_bytes: Array


class Continuations(NamedTuple):
    """Reads, writes and syncs that went on where the one before had ended."""

    context: Array
    block: Array
    operation: Array
    #: One of the files or sockets.
    target: Array
    calls: Array
    bytes: Array


class Violations(NamedTuple):
    context: Array
    block: Array
    pid: Array
    policy: Array
    syscall: Array
    target: Array
    calls: Array


def allocations(within: Within) -> Query[Allocations]:
    """The heap has no windows."""
    return by_column(
        Allocations,
        "SELECT context_id, call_block_id, size_class, sum(count)::BIGINT, sum(bytes)::BIGINT, "
        f"max(largest_bytes) FROM _raw.allocations {_where(within, 'call_block_id')} "
        "GROUP BY ALL ORDER BY ALL",
    )


def frees(within: Within) -> Query[Frees]:
    return by_column(
        Frees,
        "SELECT context_id, call_block_id, lifetime_class, sum(count)::BIGINT, sum(bytes)::BIGINT "
        f"FROM _raw.frees {_where(within, 'call_block_id')} GROUP BY ALL ORDER BY ALL",
    )


def at_peak(within: Within) -> Query[AtPeak]:
    """Of the heap that grew largest."""
    rows = f"_raw.heap_peaks {_where(within, 'call_block_id')}"
    largest = f"SELECT heap_id FROM {rows} GROUP BY ALL ORDER BY sum(bytes) DESC, heap_id LIMIT 1"
    return by_column(
        AtPeak,
        f"SELECT context_id, call_block_id, sum(count)::BIGINT, sum(bytes)::BIGINT FROM {rows} "
        f"AND heap_id = ({largest}) GROUP BY ALL HAVING sum(count) > 0 ORDER BY ALL",
    )


def heap_levels(pids: Collection[int]) -> Query[HeapLevels]:
    return by_column(
        HeapLevels,
        "SELECT epoch, pid, live_bytes, peak_bytes FROM _raw.heap_levels "
        f"WHERE pid IN {listed(pids)} ORDER BY epoch, pid",
    )


def continuations(within: Within, most_bytes: float) -> Query[Continuations]:
    """Of the size classes up to `most_bytes`, the most frequent first."""
    return by_column(
        Continuations,
        "SELECT context_id, block_id, operation, any_value(target), "
        "sum(continuations)::BIGINT AS n, sum(bytes / calls * continuations) "
        f"FROM _raw.transfers {_where(within)} AND continuations > 0 "
        f"AND pow(2, size_class) <= '{float(most_bytes)}'::DOUBLE "
        "GROUP BY ALL ORDER BY n DESC, context_id, block_id",
    )


def violations(within: Within) -> Query[Violations]:
    return by_column(
        Violations,
        "SELECT context_id, block_id, pid, policy, syscall, target, sum(calls)::BIGINT "
        f"FROM _raw.violations {_where(within)} GROUP BY ALL ORDER BY ALL",
    )


def _where(within: Within, block: str = "block_id") -> str:
    terms = [f"{block} < {within.blocks:d}", f"context_id < {within.contexts:d}"]
    terms += [] if within.pids is None else [f"pid IN {listed(within.pids)}"]
    terms += [] if within.window is None else [f"window_id = {within.window:d}"]
    return f"JOIN _raw.threads USING (tid) WHERE {' AND '.join(terms)}"
