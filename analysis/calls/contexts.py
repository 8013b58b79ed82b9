"""The run's calling contexts and calls, kept in memory and topped up as a live run grows."""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.run.selection import Selection
from blockwatt.base.arrays import Array, Flags, Ints, no_ints, pair, run_starts
from blockwatt.engine.live.source import Source
from blockwatt.engine.store.types import Columns, RunStatus

NONE = -1


class Contexts(NamedTuple):
    """By context id. Parents come before their children."""

    parent: Ints
    entry_block: Ints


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


class _Growing:
    """A copy of a table that gains rows at its end."""

    def __init__(self, table: str, columns: str) -> None:
        self._select = f"SELECT window_id, tid, {columns}, count FROM _raw.{table}"
        self.rows: Columns = {}

    def query(self) -> str:
        return f"{self._select} WHERE rowid >= {len(self.rows.get('count', ()))}"

    def extend(self, new: Columns) -> None:
        if not self.rows:
            self.rows = new
        elif len(new["count"]):
            self.rows = {name: np.concatenate([self.rows[name], new[name]]) for name in new}


class CallTables:
    """May be a commit ahead of the facts, so what those do not know yet is left out."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._status: RunStatus | None = None
        self._contexts = Contexts(no_ints(), no_ints())
        self._counts = _Growing("context_counts", "context_id, block_id")
        self._calls = _Growing(
            "calls",
            f"caller_context_id, coalesce(call_block_id, {NONE}) AS call_block_id, "
            "callee_block_id, callee_context_id",
        )

    def catch_up(self, status: RunStatus) -> None:
        before = self._status
        if before and before.details_revision >= status.details_revision:
            return
        if before and before.sums_revision < status.sums_revision:
            self._forget()
        while not self._fetch():
            self._forget()

    def _forget(self) -> None:
        self._status, self._counts.rows, self._calls.rows = None, {}, {}

    def _fetch(self) -> bool:
        """False if the tables were rewritten since they were last read."""
        contexts = (
            f"SELECT coalesce(parent_context_id, {NONE}) AS parent, entry_block_id FROM "
            f"_raw.contexts WHERE context_id >= {len(self._contexts.parent)} ORDER BY context_id"
        )
        queries = [contexts, self._counts.query(), self._calls.query()]
        status, (new, counts, calls) = self._source.snapshot(queries)
        if self._status and self._status.sums_revision != status.sums_revision:
            return False
        self._status = status
        parent, entry = map(np.concatenate, zip(self._contexts, new.values(), strict=True))
        # A damaged file must not make a loop of parents.
        self._contexts = Contexts(np.where(parent < np.arange(len(parent)), parent, NONE), entry)
        self._counts.extend(counts)
        self._calls.extend(calls)
        return True

    @property
    def recorded(self) -> bool:
        return len(self._contexts.parent) > 0

    def of(self, selection: Selection) -> tuple[Contexts, ContextCounts, CallCounts]:
        blocks = len(selection.facts.code)
        parent, entry = self._contexts
        known = int(np.argmax(np.append(entry, blocks) >= blocks))
        counts = _chosen(self._counts.rows, selection, context_id=known, block_id=blocks)
        calls = _chosen(
            self._calls.rows,
            selection,
            caller_context_id=known,
            call_block_id=blocks,
            callee_block_id=blocks,
            callee_context_id=known,
        )
        return Contexts(parent[:known], entry[:known]), ContextCounts(*counts), CallCounts(*calls)


def _chosen(rows: Columns, selection: Selection, **limits: int) -> list[Array]:
    """The columns that have limits, and the count, of the selection's rows within those limits."""
    wanted = _in_lanes(rows, selection)
    for name, limit in limits.items():
        wanted &= rows[name] < limit
    which = slice(None) if wanted.all() else wanted
    return [rows[name][which] for name in (*limits, "count")]


def _in_lanes(rows: Columns, selection: Selection) -> Flags:
    if selection.scope.pid is None and selection.scope.window is None:
        return np.ones(len(rows["tid"]), np.bool_)
    counts = selection.facts.counts
    lanes = pair(counts.lane_window, counts.lane_tid)[selection.lanes]
    keys = pair(rows["window_id"], rows["tid"])
    starts = run_starts(keys)
    return np.repeat(np.isin(keys[starts], lanes), np.diff(starts, append=len(keys)))
