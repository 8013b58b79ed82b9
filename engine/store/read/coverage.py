"""Reads how the simulated units saw each thread in each epoch: in full, or in samples."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Floats, ratios
from blockwatt.engine.options import COLLECTION, PAUSE
from blockwatt.engine.sampling import SAMPLE
from blockwatt.engine.store.read.shapes import by_column
from blockwatt.engine.store.types import Query

#: A span of more epochs is a large enough part of its run.
_SHORT_SPAN = 64


class Seen(NamedTuple):
    """Of some traced instructions, as in `_raw.coverage`. The others were simulated exactly."""

    warmed: Floats
    sampled: Floats
    weighed: Floats

    def at(self, which: Array) -> "Seen":
        return Seen(*(each[which] for each in self))

    def by(self, groups: Array, size: int) -> "Seen":
        """A group of -1 is left out."""
        return Seen(*(np.bincount(groups + 1, each, size + 1)[1:].astype(float) for each in self))

    def times(self, shares: Array) -> "Seen":
        return Seen(*(each * shares for each in self))

    @property
    def samples(self) -> Floats:
        """How many are to be expected among them."""
        return ratios(self.sampled**2, self.weighed * SAMPLE)


class Coverage(NamedTuple):
    window: Array
    epoch: Array
    tid: Array
    part: Array
    instructions: Array
    seen: Seen


def coverage() -> Query[Coverage]:
    def build(*columns: Array) -> Coverage:
        window, epoch, tid, part, instructions, *seen = columns
        return Coverage(window, epoch, tid, part, instructions, Seen(*seen))

    return by_column(
        build,
        "SELECT window_id, epoch, tid, part, sum(instructions)::BIGINT, sum(warmed)::DOUBLE, "
        "sum(sampled)::DOUBLE, sum(weighed)::DOUBLE FROM _raw.coverage GROUP BY ALL ORDER BY ALL",
    )


def in_short_spans(blocks: int) -> Query[Array]:
    """By block, its executions during the user's own short spans."""
    return by_column(
        lambda block, count: np.bincount(block, count, blocks),
        f"SELECT block_id, sum(count)::DOUBLE FROM _raw.timeline WHERE block_id < {blocks:d} AND "
        "epoch IN (SELECT unnest(range(first_epoch, last_epoch + 1)) FROM _raw.spans WHERE "
        f"last_epoch - first_epoch < {_SHORT_SPAN} AND name NOT IN ('{PAUSE}', '{COLLECTION}')) "
        "GROUP BY ALL",
    )
