"""What a model gives: prices, and the parts that add up to them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Floats
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.terms import Activity

#: The part, and the term of energy, that holds all that typed figures charge.
TYPED = "typed"
#: In `Columns`: all that is not one of the events' parts.
OWN = "own"

#: Costs on their way to being summed, by part.
Columns = dict[tuple[str, Literal["cycles", "joules"]], Floats]


class Prices(NamedTuple):
    """Of each of some forms, blocks or rows. Seconds travel with cycles, whose clock they know."""

    cycles: Floats
    seconds: Floats
    joules: Floats

    @classmethod
    def on(cls, device: Device, cycles: Floats, joules: Floats) -> "Prices":
        return cls(cycles, device.seconds(cycles), joules)


class Charges(NamedTuple):
    """Of instructions or forms: their own cost, and by part, what events add to it."""

    own: Prices
    penalties: dict[str, Prices]

    @classmethod
    def on(cls, device: Device, columns: Columns) -> "Charges":
        parts = {
            part: Prices.on(device, cycles, columns[part, "joules"])
            for (part, measure), cycles in columns.items()
            if measure == "cycles"
        }
        return cls(parts.pop(OWN), parts)

    @property
    def penalty(self) -> Prices:
        none = np.zeros(len(self.own.cycles))
        return Prices(*map(sum_of, zip((none, none, none), *self.penalties.values(), strict=True)))

    @property
    def total(self) -> Prices:
        return Prices(*map(sum_of, zip(self.own, *self.penalties.values(), strict=True)))


@dataclass(frozen=True, eq=False)
class Breakdown(ABC):
    """Prices by block or by row. Cycles are divided into parts, and joules into terms."""

    device: Device
    blocks: Prices
    cycle_parts: dict[str, Floats]
    energy_parts: dict[str, Floats]

    @abstractmethod
    def joules_of(self, part: str) -> Floats:
        """The energy of one of `cycle_parts`."""

    @property
    def memory_bytes(self) -> Floats:
        """Moved to and from main memory: none, under a model that knows no misses."""
        return np.zeros(len(self.blocks.cycles))

    def part(self, name: str) -> Prices:
        return Prices.on(self.device, self.cycle_parts[name], self.joules_of(name))

    def activity(self, counts: Array) -> tuple[Activity, float]:
        """The totals that the energy terms are charged for, and the joules that are not theirs."""
        return {}, float(self.blocks.joules @ counts)

    def met(self) -> Columns:
        """The costs that depend on the events which the executions met."""
        return {}


def sum_of(columns: Iterable[Floats]) -> Floats:
    first, *rest = columns
    return sum(rest, first)
