"""Reads what a run's units counted: each when it is first asked for, then only its new rows."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import (
    Array,
    Flags,
    Ints,
    pair,
    rounded_together,
    run_starts,
    sum_by,
    unpair,
)
from blockwatt.base.events import EVENTS_BY_NAME
from blockwatt.costs.models.facts import (
    ACCESSES,
    Blend,
    Counters,
    Edges,
    Integers,
    Mix,
    RunFacts,
    UnitFacts,
)
from blockwatt.engine.store.read import code
from blockwatt.engine.store.read.coverage import Coverage, coverage, in_short_spans
from blockwatt.engine.store.read.sources import Sources, UnitSources, blended, unit_sources
from blockwatt.engine.store.read.units import StoredUnit, stored_units
from blockwatt.engine.store.types import Columns, Readable, RunStatus


class Executions(NamedTuple):
    """By lane and block, in that order. A lane is one thread in one traced window."""

    lane: Ints
    block: Ints
    times: Ints
    #: By lane.
    lane_window: Ints
    lane_tid: Ints

    def at(self, rows: Ints) -> "Executions":
        return self._replace(lane=self.lane[rows], block=self.block[rows], times=self.times[rows])

    def find(self, lanes: Sequence[tuple[int, int]], lane: Ints, block: Ints) -> Ints:
        """The row of each, or the number of rows. `lanes` has the window and tid of each `lane`."""
        own = zip(self.lane_window.tolist(), self.lane_tid.tolist(), strict=True)
        numbers = {one: number for number, one in enumerate(own)}
        renumbered = np.array([numbers.get(one, -1) for one in lanes], np.int64)
        wanted, keys = pair(renumbered[lane], block), pair(self.lane, self.block)
        places = np.searchsorted(keys, wanted)
        if len(keys):
            places[keys.take(places, mode="clip") != wanted] = len(keys)
        return places


class Placed(NamedTuple):
    """A run's blocks, in order of id."""

    mix: Mix
    pcs: Integers
    sizes: Integers
    image_ids: Integers


class Simulation:
    """A live run's rows may be ahead of the caller's blocks and counts; the excess is left out."""

    def __init__(self, run: Readable) -> None:
        self._run = run
        self._status: RunStatus | None = None
        self._edges = _Growing(run, "edges", "from_block_id, to_block_id, count")
        self._edge_rows: list[Array] = []
        self._accesses = _LaneSums(run, "accesses", {ACCESSES: "reads + writes"})
        self._units: list[StoredUnit] = []
        self._sums: dict[tuple[int, str], _LaneSums] = {}
        self._sources: dict[int, UnitSources] = {}

    def run_facts(self, status: RunStatus, blocks: Placed, counts: Integers) -> RunFacts:
        """Also brings what the other methods give up to `status`."""
        if not self._status or status.details_revision != self._status.details_revision:
            self._units, self._sources = self._run.read(stored_units()), {}
            vars(self).pop("coverage", None)
        self._status, size = status, len(counts)

        def by_block(unit_id: int) -> Counters:
            return self._unit(unit_id).by_block(size)

        units = [UnitFacts(*unit, partial(by_block, n)) for n, unit in enumerate(self._units)]
        accesses = self._accesses.as_of(status).by_block(size)[ACCESSES] if units else None
        edges = self._read_edges(status, size)
        found = edges, accesses, units, self._run.read(code.kernel_blocks(0, size))
        mix, pcs, sizes, images = blocks
        in_spans = partial(self._run.read, in_short_spans(size))
        return RunFacts(mix, counts, pcs, sizes, images, self._disassembly, *found, in_spans)

    @cached_property
    def coverage(self) -> Coverage:
        return self._run.read(coverage())

    def sampled_lanes(self, rows: Executions) -> Flags:
        """A run that does not say is taken to have sampled them all."""
        window, _, tid, _, _, seen = self.coverage
        lanes = pair(rows.lane_window, rows.lane_tid)
        return np.isin(lanes, pair(window, tid)[seen.sampled > 0]) | (not len(window))

    def counters(self, blends: Iterable[Blend], rows: Executions) -> Counters:
        """By row: these events with their details, and the accesses if those were counted."""
        found = self._accesses.of(rows) if self._accesses.values.any() else {}
        for blend in blends:
            found |= blend.of(lambda unit_id: self._unit(unit_id).of(rows))
        return found

    def part_counters(self, blends: Iterable[Blend], rows: Executions) -> Counters:
        """As `counters`, for rows that have a part for their window. Without the accesses."""
        found: Counters = {}
        for blend in blends:
            found |= blend.of(lambda unit_id: self._unit(unit_id, "part_events", "part").of(rows))
        return found

    def events(self, blend: Blend, rows: Executions) -> Ints:
        """By row, the event alone."""
        (count,) = blend.of(lambda unit_id: self._unit(unit_id).of(rows, slice(1))).values()
        if count.dtype.kind == "f":
            # Rounding each row on its own would lose those with a single miss.
            count = rounded_together(count)
        return count

    def sources(self, blends: Iterable[Blend], rows: Executions) -> Sources | None:
        """As `counters`, without the accesses. None if the run knows only the block of an event."""
        blends = list(blends)
        wanted = {unit_id for blend in blends for unit_id, _ in blend.parts}
        queries = {n: unit_sources(*self._rows_of(n)) for n in wanted - self._sources.keys()}
        if queries:
            answers = self._run.read_together(*queries.values())
            self._sources |= {unit_id: answers[query] for unit_id, query in queries.items()}
        units = {}
        for unit_id in wanted:
            lanes, found = self._sources[unit_id]
            if (found.place < -1).any():
                return None
            row = rows.find(lanes, *unpair(found.row))
            units[unit_id] = found._replace(row=row).at(row < len(rows.block))
        return blended(blends, units)

    def _rows_of(self, unit_id: int) -> tuple[dict[str, str], str]:
        """Each of its counters' columns in `_raw.events`, and the condition for its rows."""
        unit = self._units[unit_id]
        names = EVENTS_BY_NAME[unit.event].counters
        columns = {name: name.partition(".")[2] or "count" for name in names}
        last = unit_id
        if (stack := unit.shape.get("stack")) is not None:
            last = max(n for n, u in enumerate(self._units) if u.shape.get("stack") == stack)
        return columns, f"unit_id BETWEEN {unit_id:d} AND {last:d}"

    def _unit(self, unit_id: int, table: str = "events", window: str = "window_id") -> "_LaneSums":
        key = unit_id, table
        if key not in self._sums:
            self._sums[key] = _LaneSums(self._run, table, *self._rows_of(unit_id), window)
        assert self._status
        return self._sums[key].as_of(self._status)

    def _read_edges(self, status: RunStatus, blocks: int) -> Edges:
        if news := self._edges.news(status):
            whole, new = news
            pairs = zip(self._edge_rows, new, strict=True)
            self._edge_rows = new if whole else [np.concatenate(pair) for pair in pairs]
        sources, targets, counts = self._edge_rows
        known = (sources < blocks) & (targets < blocks)
        rows = slice(None) if known.all() else known
        return Edges(sources[rows], targets[rows], counts[rows])

    def _disassembly(self, block_ids: Sequence[int]) -> list[str]:
        found = self._run.read(code.disassembly(block_ids))
        return [found[block_id] for block_id in block_ids]


class _Growing:
    """A table that only gains rows at its end, until it is summed."""

    def __init__(self, run: Readable, table: str, columns: str, where: str = "true") -> None:
        self._run = run
        self._rows = f"SELECT {columns} FROM _raw.{table} WHERE {where}"
        self._end = f"SELECT coalesce(max(rowid) + 1, 0) AS next_row FROM _raw.{table}"
        self._next_row = 0
        self._revision = self._sums_revision = -1

    def news(self, wanted: RunStatus) -> tuple[bool, list[Array]] | None:
        """Whether these rows replace the earlier ones, and their columns. None if up to date."""
        if wanted.details_revision <= self._revision:
            return None
        if wanted.live or self._next_row:
            whole, rows = self._since_last_time()
        else:
            # A run of an earlier format has views for some tables, and a view has no rowid.
            whole, (rows,) = True, self._run.snapshot([self._rows])[1]
        self._revision = wanted.details_revision
        return whole, list(rows.values())

    def _since_last_time(self) -> tuple[bool, Columns]:
        while True:
            whole, later = not self._next_row, f"{self._rows} AND rowid >= {self._next_row}"
            status, (rows, end) = self._run.snapshot([later, self._end])
            if whole or status.sums_revision == self._sums_revision:
                self._sums_revision, self._next_row = status.sums_revision, int(end["next_row"][0])
                return whole, rows
            self._next_row = 0


class _LaneSums:
    """Some rows of a table, summed by lane and block. `columns` gives each counter's SQL."""

    def __init__(
        self,
        run: Readable,
        table: str,
        columns: dict[str, str],
        where: str = "true",
        window: str = "window_id",
    ) -> None:
        selected = ", ".join([window, "tid", "block_id", *columns.values()])
        self._table = _Growing(run, table, selected, where)
        self._names = list(columns)
        self._lanes: dict[tuple[int, int], int] = {}
        self._keys: Ints = np.zeros(0, np.int64)
        #: One row for each counter, and a column for each key.
        self.values: Ints = np.zeros((len(columns), 0), np.int64)

    def as_of(self, status: RunStatus) -> "_LaneSums":
        if news := self._table.news(status):
            self._add(*news)
        return self

    def _add(self, whole: bool, columns: list[Array]) -> None:
        window, tid, block, *counts = columns
        starts = run_starts(pair(window, tid))
        firsts = zip(window[starts].tolist(), tid[starts].tolist(), strict=True)
        lanes = [self._lanes.setdefault(lane, len(self._lanes)) for lane in firsts]
        lane = np.repeat(np.array(lanes, np.int64), np.diff(starts, append=len(block)))
        kept = slice(0 if whole else None)
        keys = np.concatenate([self._keys[kept], pair(lane, block)])
        values = np.concatenate([self.values[:, kept], np.array(counts, np.int64)], axis=1)
        order = np.argsort(keys, kind="stable")
        keys, values = keys[order], values[:, order]
        distinct = run_starts(keys)
        self._keys = keys[distinct]
        self.values = np.add.reduceat(values, distinct, axis=1) if len(keys) else values

    def by_block(self, size: int) -> Counters:
        return self._summed(np.minimum(unpair(self._keys)[1], size), size, slice(None))

    def of(self, rows: Executions, which: slice = slice(None)) -> Counters:
        places = rows.find(list(self._lanes), *unpair(self._keys))
        return self._summed(places, len(rows.block), which)

    def _summed(self, places: Ints, size: int, which: slice) -> Counters:
        """What has `size` for its place is left out. Most counters are all 0, and share that."""
        none = np.zeros(size, np.int64)
        return {
            name: sum_by(places, values, size + 1)[:size] if values.any() else none
            for name, values in zip(self._names[which], self.values[which], strict=True)
        }
