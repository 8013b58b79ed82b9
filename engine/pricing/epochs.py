"""Costs over time: what each thread cost in each epoch, and the device's time axis."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Floats, Ints, pair, ratios, sum_by
from blockwatt.costs.devices.device import Device
from blockwatt.engine.pricing.counts import Counts
from blockwatt.engine.store.read.counts import UNTRACED, Epochs


class Cells:
    """Arrays are by cell: one thread in one epoch."""

    def __init__(self, number: Ints, tid: Ints, counts: Counts, epochs: Epochs) -> None:
        self._tid, self._counts, self._epochs = tid, counts, epochs
        #: The place of each one's epoch among the epochs.
        self.epoch: Ints = np.searchsorted(epochs.number, number)

    def spread(self, at_means: Floats, of_lanes: Floats) -> Floats:
        """Misses are not kept by epoch. So each lane's total is spread over its cells, in
        proportion to what they would cost at their blocks' means."""
        scale = ratios(of_lanes, sum_by(self._lane, at_means, len(of_lanes)))
        cells: Floats = at_means * scale[self._lane]
        return cells

    def by_epoch(self, values: Array) -> Array:
        return sum_by(self.epoch, values, len(self._epochs.number))

    @cached_property
    def _lane(self) -> Ints:
        lanes = pair(self._counts.lane_window, self._counts.lane_tid)
        own, order = pair(self._epochs.window[self.epoch], self._tid), lanes.argsort()
        return order[np.searchsorted(lanes, own, sorter=order)]


class Axis(NamedTuple):
    """By epoch: first every guest is idle, and then some work."""

    idle_seconds: Floats
    busy_seconds: Floats

    @property
    def knots(self) -> Floats:
        """Zero, and then for each epoch the end of its idle time and the end of its work."""
        return np.cumsum(np.append(0.0, np.column_stack(self)))


def time_axis(epochs: Epochs, traced_seconds: Floats, device: Device) -> Axis:
    """Of untraced instructions only the number is known, so each takes the same time."""
    untraced = untraced_instructions(epochs) * device.untraced_seconds
    return Axis(epochs.idle_ns / 1e9, traced_seconds + untraced)


def untraced_instructions(epochs: Epochs) -> Ints:
    return np.where(epochs.window == UNTRACED, epochs.instructions, 0)
