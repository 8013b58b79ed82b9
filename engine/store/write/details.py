"""Turns calls, what the simulated units counted, allocations and I/O into rows."""

import json
from collections.abc import Sequence

import numpy as np

from blockwatt.costs.devices.geometry import Unit
from blockwatt.engine import layouts, protocol
from blockwatt.engine.store.database import Statement, append_rows, clear, objects, replace_rows
from blockwatt.engine.store.schema import column_types
from blockwatt.engine.store.types import Columns
from blockwatt.engine.store.write.sums import SummedTable, unpacked


class DetailTables:
    """Those that viewers follow by `details_revision` and `sums_revision`."""

    def __init__(self) -> None:
        self._contexts = SummedTable("contexts", parent_context_id=protocol.NO_ID)
        self._counts = SummedTable("context_counts")
        self._calls = SummedTable("calls", call_block_id=protocol.NO_ID)
        self._lines = SummedTable("interpreted_lines")
        self._edges = SummedTable("edges")
        self._accesses = SummedTable("accesses")
        self._events = SummedTable("events")
        self._coverage, self._part_events = SummedTable("coverage"), SummedTable("part_events")
        #: No context comes twice, so there is nothing to sum in their table.
        self.sums = [
            self._counts,
            self._calls,
            self._lines,
            self._edges,
            self._accesses,
            self._events,
            self._coverage,
            self._part_events,
        ]
        self._data: list[protocol.Datum] = []
        self._units: list[Unit] = []
        #: By unit, the standard errors: as they are, and as written.
        self._errors: list[float] = []
        self._written_errors = self._errors

    def add(self, message: protocol.Message) -> None:
        match message:
            case protocol.Contexts(rows):
                self._contexts.add(unpacked(rows, layouts.CONTEXT_ROW))
            case protocol.Calls(window, counts, calls):
                self._counts.add(unpacked(counts, layouts.CONTEXT_COUNT_ROW, window_id=window))
                self._calls.add(unpacked(calls, layouts.CALL_ROW, window_id=window))
            case protocol.Lines(window, rows):
                self._lines.add(unpacked(rows, layouts.LINE_ROW, window_id=window))
            case protocol.Data(data):
                self._data += data
            case protocol.Units(units):
                self._units, self._errors = units, [0.0] * len(units)
            case protocol.Simulated(window, edges, accesses, events, errors, coverage, part):
                self._edges.add(unpacked(edges, layouts.EDGE_ROW))
                self._accesses.add(unpacked(accesses, layouts.ACCESS_ROW, window_id=window))
                self._events.add(unpacked(events, layouts.EVENT_ROW, window_id=window))
                self._errors = errors
                where = {"window_id": window, "part": -1 if part is None else part}
                self._coverage.add(unpacked(coverage, layouts.COVERAGE_ROW, **where))
                if part is not None:
                    rows_by_line = unpacked(events, layouts.EVENT_ROW, part=part)
                    self._part_events.add({n: rows_by_line[n] for n in column_types("part_events")})

    def take_changes(self) -> list[Statement]:
        changes = [one for table in (*self.sums, self._contexts) for one in table.take_changes()]
        if self._data:
            changes.append(append_rows("data", [datum._asdict() for datum in self._data]))
            self._data = []
        if self._errors != self._written_errors:
            self._written_errors = self._errors
            rows = (
                unit._asdict()
                | {"unit_id": n, "shape": json.dumps(unit.shape), "standard_error": error}
                for n, (unit, error) in enumerate(zip(self._units, self._errors, strict=True))
            )
            changes += [clear("units"), append_rows("units", rows)]
        return changes


class HeapAndIoTables:
    def __init__(self) -> None:
        names = "allocations", "frees", "heap_peaks", "transfers", "violations"
        self.sums = [*map(SummedTable, names)]
        self._allocations, self._frees, self._peaks, self._transfers, self._violations = self.sums
        #: Live and peak bytes by PID in the latest epoch, which may arrive in several parts.
        self._levels: dict[int, dict[str, int]] = {}
        self._changed_levels: dict[tuple[int, int], dict[str, int]] = {}

    def add(self, message: protocol.Message) -> None:
        match message:
            case protocol.Heap(allocations, frees, peaks):
                self._allocations.add(_signed(unpacked(allocations, layouts.ALLOCATION_ROW)))
                self._frees.add(_signed(unpacked(frees, layouts.FREE_ROW)))
                self._peaks.add(_signed(unpacked(peaks, layouts.PEAK_ROW)))
            case protocol.HeapLevels(epoch, rows):
                for pid, live, peak in np.frombuffer(rows, layouts.HEAP_LEVEL_ROW).tolist():
                    if (before := self._levels.get(pid)) and before["epoch"] == epoch:
                        peak = max(peak, before["peak_bytes"])
                    row = {"epoch": epoch, "pid": pid, "live_bytes": live, "peak_bytes": peak}
                    self._levels[pid] = self._changed_levels[epoch, pid] = row
            case protocol.Io(window, transfers, violations):
                self._transfers.add(_by_column(window, transfers))
                self._violations.add(_by_column(window, violations))

    def take_changes(self) -> list[Statement]:
        levels, self._changed_levels = self._changed_levels.values(), {}
        changes = [change for table in self.sums for change in table.take_changes()]
        return changes + replace_rows("heap_levels", ["epoch", "pid"], levels)


def _by_column(window: int, rows: Sequence[protocol.Transfer | protocol.Violation]) -> Columns:
    columns: Columns = {"window_id": np.full(len(rows), window)}
    for name in rows[0]._fields if rows else ():
        values = [getattr(row, name) for row in rows]
        columns[name] = objects(values) if isinstance(values[0], str) else np.array(values)
    return _signed(columns)


def _signed(rows: Columns) -> Columns:
    """NO_ID wraps round to -1."""
    return {
        name: column.astype(np.int32) if name.endswith("_id") else column
        for name, column in rows.items()
    }
