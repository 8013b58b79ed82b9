"""Turns allocations, I/O by caller and strict mode's violations into rows."""

from collections.abc import Sequence

import numpy as np

from blockwatt.engine import protocol
from blockwatt.engine.store.database import Connection, Statement, objects, replace_rows
from blockwatt.engine.store.types import Columns
from blockwatt.engine.store.write.sums import SummedTable, unpacked


class HeapAndIoTables:
    def __init__(self) -> None:
        names = ("allocations", "frees", "transfers", "violations")
        self._sums = {name: SummedTable(name) for name in names}
        #: Live and peak bytes by PID in the latest epoch, which may arrive in several parts.
        self._levels: dict[int, dict[str, int]] = {}
        self._changed_levels: dict[tuple[int, int], dict[str, int]] = {}

    def add(self, event: protocol.Heap | protocol.HeapLevels | protocol.Io) -> None:
        match event:
            case protocol.Heap():
                self._sums["allocations"].add(_signed(event.allocations, protocol.ALLOCATION_ROW))
                self._sums["frees"].add(_signed(event.frees, protocol.FREE_ROW))
            case protocol.HeapLevels():
                self._add_levels(event)
            case protocol.Io():
                self._add_rows("transfers", event.window, event.transfers)
                self._add_rows("violations", event.window, event.violations)

    def take_changes(self) -> list[Statement]:
        levels, self._changed_levels = list(self._changed_levels.values()), {}
        changes = [change for table in self._sums.values() for change in table.take_changes()]
        return changes + replace_rows("heap_levels", ["epoch", "pid"], levels)

    def take_compaction(self, connection: Connection) -> list[Statement]:
        due = (table.take_compaction(connection) for table in self._sums.values())
        return next(filter(None, due), [])

    def recount(self, connection: Connection) -> None:
        for table in self._sums.values():
            table.recount(connection)

    def _add_levels(self, event: protocol.HeapLevels) -> None:
        for pid, live, peak in np.frombuffer(event.rows, protocol.HEAP_LEVEL_ROW).tolist():
            if (before := self._levels.get(pid)) and before["epoch"] == event.epoch:
                peak = max(peak, before["peak_bytes"])
            row = {"epoch": event.epoch, "pid": pid, "live_bytes": live, "peak_bytes": peak}
            self._levels[pid] = self._changed_levels[event.epoch, pid] = row

    def _add_rows(
        self, table: str, window: int, rows: Sequence[protocol.Transfer | protocol.Violation]
    ) -> None:
        if rows:
            columns: Columns = {"window_id": np.full(len(rows), window)}
            for name, values in zip(rows[0]._fields, zip(*rows, strict=True), strict=True):
                columns[name] = objects(values) if isinstance(values[0], str) else np.array(values)
            self._sums[table].add(_without_no_id(columns))


def _signed(data: bytes, layout: list[tuple[str, str]]) -> Columns:
    return _without_no_id(unpacked(data, layout))


def _without_no_id(rows: Columns) -> Columns:
    """NO_ID wraps round to -1."""
    return {
        name: column.astype(np.int32) if name.endswith("_id") else column
        for name, column in rows.items()
    }
