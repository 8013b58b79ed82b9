"""The run's calling contexts and calls, kept in memory and topped up as a live run grows."""

from typing import TypeVar

import numpy as np

from blockwatt.analysis.run.selection import Selection
from blockwatt.base.arrays import Array, Flags, no_ints, pair, run_starts
from blockwatt.engine.store.read import calls as read
from blockwatt.engine.store.read.calls import CallCounts, ContextCounts, Contexts, Lanes
from blockwatt.engine.store.read.interpreted import (
    Interpreted,
    LineCounts,
    interpreted,
    line_counts,
)
from blockwatt.engine.store.types import Readable, RunStatus

Rows = TypeVar("Rows", Contexts, Lanes, ContextCounts, CallCounts, LineCounts)


class CallTables:
    """May be a commit ahead of the facts, so what those do not know yet is left out."""

    def __init__(self, source: Readable) -> None:
        self._source = source
        self._contexts = _empty(Contexts)
        self.interpreted = Interpreted({}, [])
        self._forget()

    def catch_up(self, status: RunStatus) -> None:
        before = self._status
        if before and before.details_revision >= status.details_revision:
            return
        if before and before.sums_revision < status.sums_revision:
            self._forget()
        while not self._fetch():
            self._forget()

    def _forget(self) -> None:
        self._status: RunStatus | None = None
        self._count_lanes, self._counts = _empty(Lanes), _empty(ContextCounts)
        self._call_lanes, self._calls = _empty(Lanes), _empty(CallCounts)

    def _fetch(self) -> bool:
        """False if the tables were rewritten since they were last read."""
        new = self._source.read_together(
            contexts := read.contexts(len(self._contexts.parent)),
            counts := read.context_counts(len(self._counts.block)),
            calls := read.calls(len(self._calls.calls)),
            functions := interpreted(),
        )
        if self._status and self._status.sums_revision != new.status.sums_revision:
            return False
        self._status, self._contexts = new.status, _joined(self._contexts, new[contexts])
        self._count_lanes = _joined(self._count_lanes, new[counts][0])
        self._counts = _joined(self._counts, new[counts][1])
        self._call_lanes = _joined(self._call_lanes, new[calls][0])
        self._calls = _joined(self._calls, new[calls][1])
        self.interpreted = new[functions]
        return True

    @property
    def recorded(self) -> bool:
        return len(self._contexts.parent) > 0

    def of(self, selection: Selection) -> tuple[Contexts, ContextCounts, CallCounts]:
        blocks = len(selection.facts.code)
        (parent, entry), known = self._contexts, self._known(selection)
        counts, calls = self._counts, self._calls
        counted = self._counted(selection, known)
        called = _in_selection(self._call_lanes, selection)
        called &= (calls.caller_context < known) & (calls.callee_context < known)
        called &= (calls.call_block < blocks) & (calls.callee_block < blocks)
        return Contexts(parent[:known], entry[:known]), _only(counts, counted), _only(calls, called)

    def lanes_of(self, selection: Selection) -> Lanes:
        """Of the counts that `of` gives."""
        return _only(self._count_lanes, self._counted(selection, self._known(selection)))

    def lines_of(self, selection: Selection) -> LineCounts:
        lanes, lines = self._source.read(line_counts())
        return _only(lines, _in_selection(lanes, selection))

    def _known(self, selection: Selection) -> int:
        blocks = len(selection.facts.code)
        return int(np.argmax(np.append(self._contexts.entry_block, blocks) >= blocks))

    def _counted(self, selection: Selection, known: int) -> Flags:
        counts, counted = self._counts, _in_selection(self._count_lanes, selection)
        counted &= (counts.context < known) & (counts.block < len(selection.facts.code))
        return counted


def _empty(kind: type[Rows]) -> Rows:
    return kind(*(no_ints() for _ in kind._fields))


def _joined(old: Rows, new: Rows) -> Rows:
    if not len(old[0]) or not len(new[0]):
        return old if len(old[0]) else new
    return type(old)(*map(np.concatenate, zip(old, new, strict=True)))


def _only(rows: Rows, wanted: Flags) -> Rows:
    columns: tuple[Array, ...] = rows
    return rows if wanted.all() else type(rows)(*(column[wanted] for column in columns))


def _in_selection(rows: Lanes, selection: Selection) -> Flags:
    if selection.scope.pid is None and selection.scope.window is None:
        return np.ones(len(rows.tid), np.bool_)
    counts = selection.facts.counts
    lanes = pair(counts.lane_window, counts.lane_tid)[selection.lanes]
    keys = pair(rows.window, rows.tid)
    starts = run_starts(keys)
    return np.repeat(np.isin(keys[starts], lanes), np.diff(starts, append=len(keys)))
