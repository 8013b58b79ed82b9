"""The prices that a saved run holds. They spare the model's work when the run is first shown."""

from functools import cached_property

import numpy as np

from blockwatt.base.arrays import Ints, sum_by
from blockwatt.costs.devices.device import Cluster
from blockwatt.costs.models.prices import Prices
from blockwatt.engine.pricing.counts import Counts
from blockwatt.engine.pricing.epochs import untraced_instructions
from blockwatt.engine.pricing.schedule import Axis, LockWaits, Path, Pieces, Schedule
from blockwatt.engine.store.read import prices as read
from blockwatt.engine.store.read.counts import Epochs
from blockwatt.engine.store.types import Columns, Readable

#: The stored names of the fields that have another.
_COLUMNS = {"start": "start_seconds", "end": "end_seconds", "lock": "lock_id"}


def stored_block_prices(run: Readable) -> Prices:
    block, *figures = run.read(read.block_prices())
    return Prices(*(sum_by(block, each, len(block)) for each in figures))


def schedule_tables(schedule: Schedule, epochs: Epochs) -> dict[str, Columns]:
    pieces, (ends, idle) = schedule.pieces, schedule.axis
    steps = {"step": np.arange(len(schedule.path.tid))}
    cores = schedule.cores()
    return {
        "pieces": _named(pieces._replace(epoch=epochs.number[pieces.epoch])),
        "path_steps": steps | _named(schedule.path),
        "lock_waits": _named(schedule.locks),
        "cores": {
            "core": np.arange(len(cores)),
            "cluster": np.array([core.cluster for core in cores], object),
            "frequency_hz": np.array([core.frequency_hz for core in cores]),
            "enabled": np.array([core.enabled for core in cores]),
        },
        "epoch_times": {
            "epoch": epochs.number,
            "window_id": epochs.window,
            "untraced_instructions": untraced_instructions(epochs),
            "idle_seconds": idle,
            "duration_seconds": np.diff(schedule.axis.edges),
            "elapsed_seconds": ends,
        },
    }


def _named(rows: Pieces | Path | LockWaits) -> Columns:
    return {_COLUMNS.get(name, name): column for name, column in rows._asdict().items()}


class StoredPrices:
    """Gives what `BoardPrices` does of totals, events and time. They must be current."""

    def __init__(
        self, run: Readable, counts: Counts, epochs: Epochs, clusters: tuple[Cluster, ...]
    ) -> None:
        self._run, self._epochs, self._clusters = run, epochs, clusters
        self.blocks = stored_block_prices(run)
        self.notes, self.event_errors = run.read(read.basis())
        window, tid, block, extra, self._events = run.read(read.row_extras())
        self._rows, self._row_count = counts.find(window, tid, block), len(counts.count)
        own = np.any([figures != 0 for figures in extra], axis=0)
        self.own_rows, self.extras = self._rows[own], Prices(*(figures[own] for figures in extra))

    @cached_property
    def events(self) -> dict[str, Ints]:
        return {
            name: sum_by(self._rows, self._events[name], self._row_count)
            for name in self.event_errors
        }

    @cached_property
    def schedule(self) -> Schedule:
        found = self._run.read(read.schedule())
        pieces = Pieces(*found.pieces)
        pieces = pieces._replace(epoch=np.searchsorted(self._epochs.number, pieces.epoch))
        waits = Path(*found.path), LockWaits(*found.locks)
        return Schedule(self._clusters, pieces, Axis(*found.axis), *waits)
