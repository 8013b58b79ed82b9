"""Reads the prices that a run holds. Only `pricing` and `are_current` hold for every run."""

from typing import NamedTuple

from blockwatt.base.arrays import Array
from blockwatt.base.events import EVENTS
from blockwatt.engine.store.read.shapes import by_column, one_row
from blockwatt.engine.store.types import Pricing, Query


class Basis(NamedTuple):
    notes: list[str]
    #: Relative, for the events that the run simulated.
    errors: dict[str, float]


class BlockPrices(NamedTuple):
    block: Array
    cycles: Array
    seconds: Array
    joules: Array


class RowExtras(NamedTuple):
    window: Array
    tid: Array
    block: Array
    #: Cycles, seconds and joules.
    extra: list[Array]
    events: dict[str, Array]


class ScheduleColumns(NamedTuple):
    """Each in the order of the fields of its type in `engine/pricing/schedule.py`."""

    pieces: list[Array]
    axis: list[Array]
    path: list[Array]
    locks: list[Array]


_EVENTS = [event.name for event in EVENTS]


def pricing() -> Query[Pricing]:
    return one_row(Pricing, "SELECT device_toml, model FROM _raw.pricing")


def are_current(checksum: int) -> Query[bool]:
    """Whether they are of all that the run holds, and were made by code with this checksum."""
    return one_row(
        bool,
        f"SELECT checksum = {checksum:d} AND p.revision = g.revision "
        "FROM _raw.pricing p, _raw.progress g",
    )


def basis() -> Query[Basis]:
    def build(notes: Array, *errors: float | None) -> Basis:
        known = zip(_EVENTS, errors, strict=True)
        return Basis(list(notes), {name: error for name, error in known if error is not None})

    errors = ", ".join(f"{name}_error" for name in _EVENTS)
    return one_row(build, f"SELECT notes, {errors} FROM _raw.pricing")


def block_prices() -> Query[BlockPrices]:
    return by_column(BlockPrices, "SELECT block_id, cycles, seconds, joules FROM _raw.block_prices")


def schedule() -> Query[ScheduleColumns]:
    return Query(
        lambda *tables: ScheduleColumns(*([*table.values()] for table in tables)),
        "FROM _raw.pieces ORDER BY start_seconds, end_seconds, core",
        "SELECT elapsed_seconds, idle_seconds FROM _raw.epoch_times ORDER BY epoch",
        "SELECT * EXCLUDE (step) FROM _raw.path_steps ORDER BY step",
        "FROM _raw.lock_waits ORDER BY lock_id, tid",
    )


def spans_clusters() -> Query[bool]:
    """As `Schedule.spans_clusters`."""
    return one_row(
        bool,
        "SELECT count(DISTINCT cluster) > 1 FROM _raw.pieces JOIN _raw.cores USING (core) "
        "WHERE traced",
    )


def row_extras() -> Query[RowExtras]:
    def build(window: Array, tid: Array, block: Array, *rest: Array) -> RowExtras:
        return RowExtras(window, tid, block, [*rest[:3]], dict(zip(_EVENTS, rest[3:], strict=True)))

    events = ", ".join(f"coalesce({name}, 0)" for name in _EVENTS)
    return by_column(
        build,
        f"SELECT window_id, tid, block_id, cycles, seconds, joules, {events} FROM _raw.row_extras",
    )
