"""Turns calls, and what the simulated units counted, into rows."""

import json

import numpy as np

from blockwatt.costs.devices.geometry import Unit
from blockwatt.engine import protocol
from blockwatt.engine.store.database import Connection, Statement, append_rows, clear
from blockwatt.engine.store.write.sums import SummedTable, insert, unpacked


class DetailTables:
    def __init__(self) -> None:
        self._contexts: list[bytes] = []
        self._sums = {
            "context_counts": SummedTable("context_counts"),
            "calls": SummedTable("calls", nullable="call_block_id"),
            "edges": SummedTable("edges"),
            "accesses": SummedTable("accesses"),
            "events": SummedTable("events"),
        }
        self._units: list[Unit] = []
        #: By unit, the standard errors: as they are, and as written.
        self._errors: list[float] = []
        self._written_errors = self._errors

    def add_contexts(self, event: protocol.Contexts) -> None:
        self._contexts.append(event.rows)

    def add_calls(self, event: protocol.Calls) -> None:
        window = event.window
        counts = unpacked(event.context_counts, protocol.CONTEXT_COUNT_ROW, window_id=window)
        self._sums["context_counts"].add(counts)
        self._sums["calls"].add(unpacked(event.calls, protocol.CALL_ROW, window_id=window))

    def add_units(self, event: protocol.Units) -> None:
        self._units, self._errors = event.units, [0.0] * len(event.units)

    def add_simulated(self, event: protocol.Simulated) -> None:
        window = event.window
        self._sums["edges"].add(unpacked(event.edges, protocol.EDGE_ROW))
        self._sums["accesses"].add(unpacked(event.accesses, protocol.ACCESS_ROW, window_id=window))
        self._sums["events"].add(unpacked(event.events, protocol.EVENT_ROW, window_id=window))
        self._errors = event.errors

    def take_changes(self) -> list[Statement]:
        changes = [change for table in self._sums.values() for change in table.take_changes()]
        if contexts := b"".join(self._contexts):
            rows = unpacked(contexts, protocol.CONTEXT_ROW)
            batch = {name: np.ascontiguousarray(column) for name, column in rows.items()}
            changes.append(insert("contexts", batch, "parent_context_id"))
        self._contexts = []
        if self._errors != self._written_errors:
            self._written_errors = self._errors
            changes += self._unit_rows()
        return changes

    def take_compaction(self, connection: Connection) -> list[Statement]:
        """One table at a time, so that no commit is held up for long."""
        due = (table.take_compaction(connection) for table in self._sums.values())
        return next(filter(None, due), [])

    def recount(self, connection: Connection) -> None:
        for table in self._sums.values():
            table.recount(connection)

    def _unit_rows(self) -> list[Statement]:
        rows = (
            unit._asdict()
            | {"unit_id": n, "shape": json.dumps(unit.shape), "standard_error": error}
            for n, (unit, error) in enumerate(zip(self._units, self._errors, strict=True))
        )
        return [clear("units"), append_rows("units", rows)]
