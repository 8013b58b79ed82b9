"""Turns calls, and what the caches and predictors met, into rows."""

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
            "cache_misses": SummedTable("cache_misses"),
            "mispredictions": SummedTable("mispredictions"),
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
        for table, data, layout in (
            ("accesses", event.accesses, events.ACCESS_ROW),
            ("cache_misses", event.misses, events.MISS_ROW),
            ("mispredictions", event.mispredictions, events.MISPREDICTION_ROW),
        ):
            self._sums[table].add(unpacked(data, layout, window_id=event.window))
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
        caches = (
            {"level": cache.level, **asdict(cache.cache), "fed_by": cache.fed_by}
            for cache in self._geometries.caches
        )
        predictors = map(asdict, self._geometries.predictors)
        changes = []
        for table, shapes, errors in (
            ("cache_geometries", caches, self._errors[0]),
            ("predictor_geometries", predictors, self._errors[1]),
        ):
            rows = [
                {"geometry_id": number, **shape, "standard_error": error}
                for number, (shape, error) in enumerate(zip(shapes, errors, strict=True))
            ]
            changes += [clear(table), append_rows(table, rows)]
        return changes
