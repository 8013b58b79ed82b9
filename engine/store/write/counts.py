"""Turns counts into rows, and keeps their number bounded while every total stays exact."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from blockwatt.base.arrays import add_up, pair, unpair
from blockwatt.engine.layouts import COUNT_ROW, EXIT_ROW
from blockwatt.engine.protocol import Counts, Exits, Span
from blockwatt.engine.store import database
from blockwatt.engine.store.database import Connection, Statement, append_rows
from blockwatt.engine.store.types import Columns
from blockwatt.engine.store.write.sums import SummedTable, estimate_keys, joined, summing, unpacked

#: The timeline is shrunk when it has more rows than this. A run whose merges cannot get
#: well below it, for its many blocks, threads or windows, gets a third more than they reach.
TIMELINE_ROWS = 1_500_000
#: With more than this, it is summed if most of its rows repeat a key: each pricing reads them all.
_LOOSE_ROWS = 150_000
#: And it is shrunk when there are more epochs than this, as spans can cause.
MOST_EPOCHS = 200_000


@dataclass
class Epoch:
    epoch: int
    window_id: int | None
    instructions: int = 0
    idle_ns: int = 0
    kernel_work: int = 0


class CountTables:
    def __init__(self, clock_rate: int) -> None:
        self._clock_rate = clock_rate
        self._epochs: list[Epoch] = []
        #: The index of the first epoch that differs from its row.
        self._changed_from: int | None = None
        self._parts: list[Counts] = []
        self.totals = SummedTable("counts")
        self.exits = SummedTable("exits")
        self.timeline_rows = self._timeline_rows_after_merge = self._epochs_after_merge = 0
        #: Its distinct keys, at the last estimate.
        self._keys = 0
        self._spans: dict[int, Span] = {}
        #: Epochs that a span begins with, or ends before.
        self._span_edges: set[int] = set()
        #: Whether epochs were merged across the edges of spans.
        self.blurred_spans = False

    def add_span(self, span: Span) -> None:
        self._spans[span.span_id] = span
        self._span_edges.add(span.first_epoch)
        if span.last_epoch is not None:
            self._span_edges.add(span.last_epoch + 1)

    def add_exits(self, exits: Exits) -> None:
        self.exits.add(unpacked(exits.rows, EXIT_ROW, window_id=exits.window))

    def add(self, counts: Counts) -> None:
        if not self._epochs or self._epochs[-1].epoch != counts.epoch:
            self._epochs.append(Epoch(counts.epoch, counts.window))
        elif not (counts.instructions or counts.idle_ns or counts.rows or counts.kernel_work):
            return
        self._epochs[-1].instructions += counts.instructions
        self._epochs[-1].idle_ns += counts.idle_ns
        self._epochs[-1].kernel_work += counts.kernel_work
        if self._changed_from is None:
            self._changed_from = len(self._epochs) - 1
        if counts.rows:
            self._parts.append(counts)

    def take_changes(self) -> list[Statement]:
        changes = self.exits.take_changes()
        if self._changed_from is not None:
            changed = self._epochs[self._changed_from :]
            changes.append(Statement(f"DELETE FROM _raw.epochs WHERE epoch >= {changed[0].epoch}"))
            changes.append(append_rows("epochs", map(vars, changed)))
        if self._parts:
            changes += self._append_parts()
        spans = [span._asdict() for span in self._spans.values()]
        changes += database.replace_rows("spans", ["span_id"], spans)
        self._changed_from, self._parts, self._spans = None, [], {}
        return changes

    def take_compaction(self, connection: Connection) -> list[Statement]:
        """What would shrink the timeline, if it is due. Call `recount` once it is committed."""
        many_rows = self.timeline_rows > max(TIMELINE_ROWS, 1.3 * self._timeline_rows_after_merge)
        many_epochs = len(self._epochs) > max(MOST_EPOCHS, 1.3 * self._epochs_after_merge)
        if not (many_rows or many_epochs or self.timeline_rows > max(_LOOSE_ROWS, 4 * self._keys)):
            return []
        # A long epoch has a block's row once for each commit, so summing may make room enough.
        keys = self._keys = estimate_keys(connection, "timeline", self.timeline_rows)
        if not (many_rows or many_epochs):
            return summing("timeline", keys) if self.timeline_rows > 3 * keys else []
        if many_epochs or keys > TIMELINE_ROWS * 2 // 3:
            changes = self._merge_epochs(keys)
            self._epochs_after_merge = len(self._epochs)
        else:
            changes = summing("timeline", keys)
        return changes

    def recount(self, connection: Connection) -> None:
        ((rows,),) = connection.execute("SELECT count(*) FROM _raw.timeline").fetchall()
        self.timeline_rows = self._timeline_rows_after_merge = rows

    def _append_parts(self) -> list[Statement]:
        for window, parts in groupby(self._parts, lambda part: part.window or 0):
            rows = unpacked(b"".join(part.rows for part in parts), COUNT_ROW)
            keys, count = add_up(pair(rows["tid"], rows["block_id"]), rows["count"])
            (tid, block), windows = unpair(keys), np.full(len(keys), window)
            self.totals.add({"window_id": windows, "tid": tid, "block_id": block, "count": count})
        timeline = joined([unpacked(one.rows, COUNT_ROW, epoch=one.epoch) for one in self._parts])
        self.timeline_rows += len(timeline["count"])
        return [*self.totals.take_changes(), database.append_columns("timeline", timeline)]

    def _merge_epochs(self, keys: int) -> list[Statement]:
        old = np.array([epoch.epoch for epoch in self._epochs])
        # The last merge left the tables too full, so spans are what keeps epochs apart.
        if self._span_edges and (
            self._timeline_rows_after_merge > TIMELINE_ROWS
            or self._epochs_after_merge > MOST_EPOCHS
        ):
            edges = sorted(self._span_edges)
            self._span_edges = set(edges[len(edges) // 2 :])
            self.blurred_spans = True
        # Epochs that differ in their window cannot merge, so they do not count.
        pairs = sum(a.window_id == b.window_id is not None for a, b in pairwise(self._epochs))
        resolution = max(1, min(pairs, MOST_EPOCHS // 4) * 2 // 3)
        self._epochs = merge_epochs(self._epochs, resolution, self._clock_rate, self._span_edges)
        kept = np.array([epoch.epoch for epoch in self._epochs])
        batch: Columns = {"old": old, "epoch": kept[np.searchsorted(kept, old, "right") - 1]}
        source = (
            "(SELECT batch.epoch, tid, block_id, count "
            "FROM _raw.timeline JOIN batch ON timeline.epoch = batch.old)"
        )
        return [
            *summing("timeline", keys * len(kept) // len(old), source, batch),
            database.clear("epochs"),
            append_rows("epochs", map(vars, self._epochs)),
        ]


def merge_epochs(
    epochs: list[Epoch], resolution: int, clock_rate: int, edges: Collection[int]
) -> list[Epoch]:
    """Join neighbours of one window until each is about 1/`resolution` of what was traced.

    Epochs grow with the run, so it is the old ones that merge. The last may still be growing,
    and a long idle gap stays where it was: at the start of an epoch. So do the `edges`.
    """
    traced = sum(epoch.instructions for epoch in epochs if epoch.window_id is not None)
    instructions = sum(epoch.instructions for epoch in epochs)
    clock_ns = instructions * 10**9 // clock_rate + sum(epoch.idle_ns for epoch in epochs)
    merged: list[Epoch] = []
    for epoch in epochs:
        if (
            merged
            and epoch is not epochs[-1]
            and epoch.epoch not in edges
            and merged[-1].window_id == epoch.window_id
            and merged[-1].instructions * resolution < traced
            and epoch.idle_ns * resolution <= clock_ns
        ):
            merged[-1].instructions += epoch.instructions
            merged[-1].idle_ns += epoch.idle_ns
            merged[-1].kernel_work += epoch.kernel_work
        else:
            merged.append(Epoch(**vars(epoch)))
    return merged
