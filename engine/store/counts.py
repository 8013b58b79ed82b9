"""Turns counts into rows, and keeps their number bounded while every total stays exact."""

from dataclasses import asdict, dataclass

import numpy as np

from blockwatt.engine.events import COUNT_ROW, Counts
from blockwatt.engine.store.database import (
    Connection,
    Statement,
    append_columns,
    append_rows,
    clear,
)
from blockwatt.engine.store.types import Columns

#: Epochs are merged when the timeline has more rows than this. A run that needs more for its
#: totals alone gets a few times what it needs.
TIMELINE_ROWS = 1_500_000
#: Parts of counts are summed when they have doubled, and are at least this many.
_LOOSE_COUNT_ROWS = 200_000
#: Into how many stretches the first merge cuts the run. Halved whenever that is not enough.
_FIRST_RESOLUTION = 512


@dataclass
class Epoch:
    epoch: int
    window_id: int | None
    instructions: int = 0
    idle_ns: int = 0


class CountTables:
    def __init__(self, clock_rate: int) -> None:
        #: Raised by each merge.
        self.timeline_revision = 0
        self._clock_rate = clock_rate
        self._epochs: list[Epoch] = []
        #: The index of the first epoch that differs from its row.
        self._changed_from: int | None = None
        self._parts: list[Counts] = []
        self._count_rows = self._summed_count_rows = self._timeline_rows = 0
        self._timeline_floor = 0
        self._resolution = _FIRST_RESOLUTION

    def add(self, counts: Counts) -> None:
        if not self._epochs or self._epochs[-1].epoch != counts.epoch:
            self._epochs.append(Epoch(counts.epoch, counts.window))
        elif not (counts.instructions or counts.idle_ns or counts.rows):
            return
        self._epochs[-1].instructions += counts.instructions
        self._epochs[-1].idle_ns += counts.idle_ns
        if self._changed_from is None:
            self._changed_from = len(self._epochs) - 1
        if counts.rows:
            self._parts.append(counts)

    def take_changes(self) -> list[Statement]:
        changes = []
        if self._changed_from is not None:
            changed = self._epochs[self._changed_from :]
            changes.append(Statement(f"DELETE FROM _raw.epochs WHERE epoch >= {changed[0].epoch}"))
            changes.append(append_rows("epochs", map(asdict, changed)))
        if self._parts:
            changes += self._append_parts()
        self._changed_from, self._parts = None, []
        return changes

    def take_compaction(self) -> list[Statement]:
        """What would shrink the tables, if they are due. Call `recount` once it is committed."""
        changes = []
        if self._count_rows > max(_LOOSE_COUNT_ROWS, 2 * self._summed_count_rows):
            changes.append(_rewrite("counts", "window_id", "_raw.counts"))
            self._summed_count_rows = 0
        if self._timeline_rows > max(TIMELINE_ROWS, 2 * self._timeline_floor):
            changes += self._merge_epochs()
        return changes

    def recount(self, connection: Connection) -> None:
        ((self._count_rows, timeline_rows),) = connection.execute(
            "SELECT (SELECT count(*) FROM _raw.counts), (SELECT count(*) FROM _raw.timeline)"
        ).fetchall()
        self._summed_count_rows = self._summed_count_rows or self._count_rows
        was_merged = self._timeline_rows > max(TIMELINE_ROWS, 2 * self._timeline_floor)
        self._timeline_rows = timeline_rows
        if was_merged:
            # No merge can go below one epoch a window, which is the size of the counts.
            self._timeline_floor = min(timeline_rows, 2 * self._summed_count_rows)
            if timeline_rows > max(TIMELINE_ROWS * 0.7, self._timeline_floor):
                self._resolution = max(1, self._resolution // 2)

    def _append_parts(self) -> list[Statement]:
        rows = np.frombuffer(b"".join(part.rows for part in self._parts), COUNT_ROW)
        lengths = [len(part.rows) // rows.itemsize for part in self._parts]
        windows = np.repeat([part.window or 0 for part in self._parts], lengths)
        epochs = np.repeat([part.epoch for part in self._parts], lengths)
        shared: Columns = {name: np.ascontiguousarray(rows[name]) for name, _ in COUNT_ROW}
        counts = _summed("window_id", {"window_id": windows, **shared})
        self._count_rows += len(counts["count"])
        self._timeline_rows += len(rows)
        return [
            append_columns("counts", counts),
            append_columns("timeline", {"epoch": epochs, **shared}),
        ]

    def _merge_epochs(self) -> list[Statement]:
        old = np.array([epoch.epoch for epoch in self._epochs])
        self._epochs = merge_epochs(self._epochs, self._resolution, self._clock_rate)
        kept = np.array([epoch.epoch for epoch in self._epochs])
        batch: Columns = {"old": old, "epoch": kept[np.searchsorted(kept, old, "right") - 1]}
        source = (
            "(SELECT batch.epoch, tid, block_id, count "
            "FROM _raw.timeline JOIN batch ON timeline.epoch = batch.old)"
        )
        self.timeline_revision += 1
        return [
            _rewrite("timeline", "epoch", source)._replace(batch=batch),
            clear("epochs"),
            append_rows("epochs", map(asdict, self._epochs)),
        ]


def merge_epochs(epochs: list[Epoch], resolution: int, clock_rate: int) -> list[Epoch]:
    """Join neighbours of one window until each is about 1/`resolution` of the run.

    Epochs grow with the run, so it is the old ones that merge. The last may still be growing,
    and a long idle gap stays where it was: at the start of an epoch.
    """
    instructions = sum(epoch.instructions for epoch in epochs)
    clock_ns = instructions * 10**9 // clock_rate + sum(epoch.idle_ns for epoch in epochs)
    merged: list[Epoch] = []
    for epoch in epochs:
        if (
            merged
            and epoch is not epochs[-1]
            and merged[-1].window_id == epoch.window_id
            and merged[-1].instructions * resolution < instructions
            and epoch.idle_ns * resolution <= clock_ns
        ):
            merged[-1].instructions += epoch.instructions
            merged[-1].idle_ns += epoch.idle_ns
        else:
            merged.append(Epoch(**asdict(epoch)))
    return merged


def _summed(first_key: str, rows: Columns) -> Columns:
    keys = [first_key, "tid", "block_id"]
    order = np.lexsort([rows[key] for key in reversed(keys)])
    ordered = {key: rows[key][order] for key in keys}
    differs = np.any([column[1:] != column[:-1] for column in ordered.values()], axis=0)
    starts = np.append(0, np.flatnonzero(differs) + 1)
    sums = np.add.reduceat(rows["count"][order], starts)
    return {**{key: column[starts] for key, column in ordered.items()}, "count": sums}


def _rewrite(table: str, first_key: str, source: str) -> Statement:
    return Statement(
        f"CREATE OR REPLACE TABLE _raw.{table} AS "
        f"SELECT {first_key}::INTEGER AS {first_key}, tid, block_id, sum(count)::BIGINT AS count "
        f"FROM {source} GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"
    )
