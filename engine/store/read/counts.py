"""Reads how often blocks ran, and when. One key may have several rows, which add up."""

from typing import NamedTuple

from blockwatt.base.arrays import Array
from blockwatt.engine.store.read.shapes import by_column
from blockwatt.engine.store.types import Query

#: The window of an epoch during which tracing was off.
UNTRACED = 0
#: The last epoch of a span that has not ended.
OPEN = 2**31 - 2


class CountRows(NamedTuple):
    window: Array
    tid: Array
    block: Array
    executions: Array


class TimelineRows(NamedTuple):
    epoch: Array
    tid: Array
    block: Array
    executions: Array


class Epochs(NamedTuple):
    number: Array
    window: Array
    instructions: Array
    idle_ns: Array
    kernel_work: Array


class Spans(NamedTuple):
    span_id: Array
    name: Array
    tid: Array
    whole_process: Array
    first_epoch: Array
    last_epoch: Array


def counts() -> Query[CountRows]:
    return by_column(CountRows, "SELECT window_id, tid, block_id, count FROM _raw.counts")


def timeline(first_epoch: int = 0) -> Query[TimelineRows]:
    return by_column(
        TimelineRows,
        f"SELECT epoch, tid, block_id, count FROM _raw.timeline WHERE epoch >= {first_epoch:d}",
    )


def epochs() -> Query[Epochs]:
    return by_column(
        Epochs,
        f"SELECT epoch, coalesce(window_id, {UNTRACED}), instructions, idle_ns, kernel_work "
        "FROM _raw.epochs ORDER BY epoch",
    )


def spans() -> Query[Spans]:
    """In order of their start."""
    return by_column(
        Spans,
        f"SELECT span_id, name, tid, whole_process, first_epoch, coalesce(last_epoch, {OPEN}) "
        "FROM _raw.spans ORDER BY span_id",
    )
