"""Reads what a run's caches and predictors met: a geometry when it is first asked for, and from
then on only its new rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockwatt.costs.devices.geometry import Cache, Predictor
from blockwatt.costs.models.facts import (
    CacheFacts,
    Edges,
    Events,
    Integers,
    Misses,
    Mix,
    PredictorFacts,
    RunFacts,
)
from blockwatt.costs.models.matching import Match
from blockwatt.engine.store.types import Columns, RunStatus

#: Answers several queries as of one commit.
Ask = Callable[[list[str]], tuple[RunStatus, list[Columns]]]
Ints = NDArray[np.int64]

_BLOCK_BITS = 32
_GEOMETRIES = [
    "SELECT level, fed_by, standard_error, size_bytes, ways, line_bytes, replacement, write_back "
    "FROM _raw.cache_geometries ORDER BY geometry_id",
    "SELECT standard_error, entries, history_bits, target_entries, target_history, return_entries "
    "FROM _raw.predictor_geometries ORDER BY geometry_id",
]
_VALUES = {
    "accesses": ["reads + writes"],
    "cache_misses": ["read_misses", "write_misses", "streamed_misses", "write_backs"],
    "mispredictions": ["count"],
}


class Executions(NamedTuple):
    """One row for each block of each lane. A lane is one thread in one traced window."""

    lane: Ints
    block: Ints
    times: Ints
    #: By lane.
    lane_window: Ints
    lane_tid: Ints

    def at(self, rows: Ints) -> "Executions":
        return self._replace(lane=self.lane[rows], block=self.block[rows], times=self.times[rows])


class Placed(NamedTuple):
    """A run's blocks, in order of id."""

    mix: Mix
    pcs: Integers
    sizes: Integers
    image_ids: Integers


class Simulation:
    """A live run's rows may be ahead of the caller's blocks and counts; the excess is left out."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self._revision = -1
        self._edges = _Growing(ask, "edges", "from_block_id, to_block_id, count")
        self._edge_rows: list[NDArray[Any]] = []
        self._sums: dict[tuple[str, int | None], _LaneSums] = {}
        self._shapes: list[Columns] = []

    def run_facts(self, status: RunStatus, blocks: Placed, counts: Integers) -> RunFacts:
        """Also brings `events` up to `status`."""
        if status.details_revision != self._revision:
            self._revision = status.details_revision
            self._shapes = self._ask(_GEOMETRIES)[1]
        size = len(counts)
        cache_rows, predictor_rows = (
            enumerate(zip(*(column.tolist() for column in table.values()), strict=True))
            for table in self._shapes
        )

        def misses(geometry_id: int) -> Misses:
            return Misses(*self._table("cache_misses", geometry_id).by_block(size))

        def mispredictions(geometry_id: int) -> Integers:
            return self._table("mispredictions", geometry_id).by_block(size)[0]

        caches = [
            CacheFacts(level, Cache(*shape), tuple(map(int, fed_by)), error, partial(misses, n))
            for n, (level, fed_by, error, *shape) in cache_rows
        ]
        predictors = [
            PredictorFacts(Predictor(*shape), error, partial(mispredictions, n))
            for n, (error, *shape) in predictor_rows
        ]
        return RunFacts(
            blocks.mix,
            counts,
            blocks.pcs,
            blocks.sizes,
            blocks.image_ids,
            self._disassembly,
            self._read_edges(size),
            self._table("accesses", None).by_block(size)[0] if caches else None,
            caches,
            predictors,
        )

    def events(self, match: Match, rows: Executions) -> Events:
        """What each of the rows met."""

        def misses(geometry_id: int | None) -> Misses | None:
            if geometry_id is None:
                return None
            return Misses(*self._table("cache_misses", geometry_id).of(rows))

        accesses = mispredictions = None
        if match.l1d is not None and (counted := self._table("accesses", None)).values.any():
            (accesses,) = counted.of(rows)
        if match.predictor is not None:
            (mispredictions,) = self._table("mispredictions", match.predictor).of(rows)
        levels = map(misses, (match.l1i, match.l1d, match.l2))
        return Events(accesses, next(levels), next(levels), next(levels), mispredictions)

    def misses(self, table: str, geometry_id: int | None, rows: Executions) -> Ints:
        """By row, reads and writes together; zeros where there is no such geometry."""
        if geometry_id is None:
            return np.zeros(len(rows.block), np.int64)
        total: Ints = self._table(table, geometry_id).of(rows, slice(2)).sum(axis=0)
        return total

    def _table(self, table: str, geometry_id: int | None) -> "_LaneSums":
        if (table, geometry_id) not in self._sums:
            self._sums[table, geometry_id] = _LaneSums(self._ask, table, geometry_id)
        sums = self._sums[table, geometry_id]
        sums.catch_up(self._revision)
        return sums

    def _read_edges(self, blocks: int) -> Edges:
        if news := self._edges.news(self._revision):
            whole, new = news
            pairs = zip(self._edge_rows, new, strict=True)
            self._edge_rows = new if whole else [np.concatenate(pair) for pair in pairs]
        sources, targets, counts = self._edge_rows
        known = (sources < blocks) & (targets < blocks)
        rows = slice(None) if known.all() else known
        return Edges(sources[rows], targets[rows], counts[rows])

    def _disassembly(self, block_ids: Sequence[int]) -> list[str]:
        wanted = [int(block_id) for block_id in block_ids]
        # As one text: the parser is slow on a long list.
        listed = f"SELECT unnest('{wanted}'::INTEGER[])"
        query = f"SELECT block_id, disassembly FROM _raw.blocks WHERE block_id IN ({listed})"
        ids, texts = self._ask([query])[1][0].values()
        found = dict(zip(ids.tolist(), texts.tolist(), strict=True))
        return [found[block_id] for block_id in wanted]


class _Growing:
    """A table that only gains rows at its end, until it is summed."""

    def __init__(self, ask: Ask, table: str, columns: str, where: str = "true") -> None:
        self._ask = ask
        self._rows = f"SELECT {columns} FROM _raw.{table} WHERE {where} AND rowid >= "
        self._end = f"SELECT coalesce(max(rowid) + 1, 0) AS next_row FROM _raw.{table}"
        self._next_row = 0
        self._revision = self._sums_revision = -1

    def news(self, revision: int) -> tuple[bool, list[NDArray[Any]]] | None:
        """Whether these rows replace the earlier ones, and their columns. None if up to date."""
        if revision <= self._revision:
            return None
        while True:
            whole = not self._next_row
            status, (rows, end) = self._ask([f"{self._rows}{self._next_row}", self._end])
            if whole or status.sums_revision == self._sums_revision:
                break
            self._next_row = 0
        self._revision, self._sums_revision = revision, status.sums_revision
        self._next_row = int(end["next_row"][0])
        return whole, list(rows.values())


class _LaneSums:
    """One geometry's rows of a table, summed by lane and block."""

    def __init__(self, ask: Ask, table: str, geometry_id: int | None) -> None:
        where = "true" if geometry_id is None else f"geometry_id = {geometry_id:d}"
        columns = ", ".join(["window_id", "tid", "block_id", *_VALUES[table]])
        self._table = _Growing(ask, table, columns, where)
        self._lanes: dict[tuple[int, int], int] = {}
        self._keys: Ints = np.zeros(0, np.int64)
        #: One row for each kind of count, and a column for each key.
        self.values: Ints = np.zeros((len(_VALUES[table]), 0), np.int64)

    def catch_up(self, revision: int) -> None:
        news = self._table.news(revision)
        if news is None:
            return
        whole, (window, tid, block, *counts) = news
        starts = lane_starts(window, tid)
        firsts = zip(window[starts].tolist(), tid[starts].tolist(), strict=True)
        lanes = [self._lanes.setdefault(lane, len(self._lanes)) for lane in firsts]
        lane = np.repeat(np.array(lanes, np.int64), np.diff(starts, append=len(block)))
        kept = slice(0 if whole else None)
        keys = np.concatenate([self._keys[kept], lane << _BLOCK_BITS | block])
        values = np.concatenate([self.values[:, kept], np.array(counts, np.int64)], axis=1)
        order = np.argsort(keys, kind="stable")
        keys, values = keys[order], values[:, order]
        distinct = np.flatnonzero(np.diff(keys, prepend=-1))
        self._keys = keys[distinct]
        self.values = np.add.reduceat(values, distinct, axis=1) if len(keys) else values

    def by_block(self, size: int) -> list[Ints]:
        blocks = np.minimum(self._keys & (1 << _BLOCK_BITS) - 1, size)
        sums = np.zeros((len(self.values), size + 1), np.int64)
        for total, values in zip(sums, self.values, strict=True):
            np.add.at(total, blocks, values)
        return list(sums[:, :size])

    def of(self, rows: Executions, kinds: slice = slice(None)) -> Ints:
        """As `values`, with a column for each of the rows."""
        values = self.values[kinds]
        if not len(self._keys):
            return np.zeros((len(values), len(rows.block)), np.int64)
        theirs = zip(rows.lane_window.tolist(), rows.lane_tid.tolist(), strict=True)
        lanes = np.array([self._lanes.get(lane, -1) for lane in theirs], np.int64)
        keys = lanes[rows.lane] << _BLOCK_BITS | rows.block
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        found: Ints = values.take(places, axis=1) * (self._keys[places] == keys)
        return found


def lane_starts(window: NDArray[Any], tid: NDArray[Any]) -> Ints:
    """Where each stretch of rows of one lane begins."""
    return np.flatnonzero(np.diff(window, prepend=-1) | np.diff(tid, prepend=-1))
