"""Turns calls, and what the caches and predictors met, into rows."""

import json
from dataclasses import asdict

import numpy as np

from blockwatt.engine import events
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
        self._geometries = events.Geometries([], [])
        #: The standard errors of the caches and of the predictors: as they are, and as written.
        self._errors: tuple[list[float], list[float]] = ([], [])
        self._written_errors = self._errors

    def add_contexts(self, event: events.Contexts) -> None:
        self._contexts.append(event.rows)

    def add_calls(self, event: events.Calls) -> None:
        window = event.window
        counts = unpacked(event.context_counts, events.CONTEXT_COUNT_ROW, window_id=window)
        self._sums["context_counts"].add(counts)
        self._sums["calls"].add(unpacked(event.calls, events.CALL_ROW, window_id=window))

    def add_geometries(self, event: events.Geometries) -> None:
        self._geometries = event
        self._errors = ([0.0] * len(event.caches), [0.0] * len(event.predictors))

    def add_simulated(self, event: events.Simulated) -> None:
        self._sums["edges"].add(unpacked(event.edges, events.EDGE_ROW))
        self._sums["accesses"].add(
            unpacked(event.accesses, events.ACCESS_ROW, window_id=event.window)
        )
        rows = unpacked(event.misses, events.MISS_ROW, window_id=event.window)
        rows["unit_id"], rows["writes"] = rows.pop("geometry_id"), rows.pop("write_misses")
        rows["count"] = rows.pop("read_misses") + rows["writes"]
        rows["streamed"] = rows.pop("streamed_misses")
        self._sums["events"].add(rows)
        rows = unpacked(event.mispredictions, events.MISPREDICTION_ROW, window_id=event.window)
        rows["unit_id"] = rows.pop("geometry_id") + len(self._geometries.caches)
        rows |= dict.fromkeys(("writes", "streamed", "write_backs"), 0 * rows["count"])
        self._sums["events"].add(rows)
        self._errors = (event.cache_errors, event.predictor_errors)

    def take_changes(self) -> list[Statement]:
        changes = [change for table in self._sums.values() for change in table.take_changes()]
        if contexts := b"".join(self._contexts):
            rows = unpacked(contexts, events.CONTEXT_ROW)
            batch = {name: np.ascontiguousarray(column) for name, column in rows.items()}
            changes.append(insert("contexts", batch, "parent_context_id"))
        self._contexts = []
        if self._errors != self._written_errors:
            self._written_errors = self._errors
            changes += self._geometry_rows()
        return changes

    def take_compaction(self, connection: Connection) -> list[Statement]:
        """One table at a time, so that no commit is held up for long."""
        due = (table.take_compaction(connection) for table in self._sums.values())
        return next(filter(None, due), [])

    def recount(self, connection: Connection) -> None:
        for table in self._sums.values():
            table.recount(connection)

    def _geometry_rows(self) -> list[Statement]:
        units: list[tuple[str, object, tuple[int, ...]]] = []
        for level, cache, fed_by in self._geometries.caches:
            shape = dict(
                zip(("size", "ways", "line", "replacement"), asdict(cache).values(), strict=False)
            )
            if level != "l1i":
                shape["write"] = "back" if cache.write_back else "through"
            units.append((f"{level}_misses", shape, fed_by))
        units += [("mispredictions", asdict(one), ()) for one in self._geometries.predictors]
        errors = self._errors[0] + self._errors[1]
        rows = [
            {
                "unit_id": n,
                "event": event,
                "shape": json.dumps(shape),
                "fed_by": fed_by,
                "standard_error": errors[n],
            }
            for n, (event, shape, fed_by) in enumerate(units)
        ]
        return [clear("units"), append_rows("units", rows)]
