"""What the figures that a user typed for categories make instructions cost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockwatt.base.arrays import Floats
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.facts import Integers
from blockwatt.costs.models.terms import Activity, joules_by_term


class TypedFigures(NamedTuple):
    """By form, or by row of a mix. NaN where the figure is left to the model."""

    cycles: Floats
    power_w: Floats

    @classmethod
    def of(cls, device: Device, forms: Sequence[str]) -> "TypedFigures":
        categories = [device.category(device.category_of(form)) for form in forms]
        return cls(
            np.array([category.cycles for category in categories], np.float64),
            np.array([category.power_w for category in categories], np.float64),
        )

    @property
    def either(self) -> NDArray[np.bool_]:
        return ~(np.isnan(self.cycles) & np.isnan(self.power_w))

    def at(self, forms: Integers, counts: Integers) -> "TypedFigures":
        return TypedFigures(self.cycles[forms] * counts, self.power_w[forms])

    def charge(self, own: Activity) -> "TypedWork":
        """Typed cycles with no typed power draw what the model has the instruction draw."""
        usual = own["cycles"]
        cycles = np.where(np.isnan(self.cycles), usual, self.cycles) * self.either
        modelled = cycles * np.isnan(self.power_w)
        longer = np.divide(modelled, usual, out=np.sign(modelled), where=usual > 0)
        watt_cycles = cycles * np.nan_to_num(self.power_w)
        return TypedWork(
            cycles, watt_cycles, modelled, own["instructions"] * longer, own["l1_accesses"] * longer
        )


class TypedWork(NamedTuple):
    """Of instructions that have a typed figure. Every column adds up."""

    cycles: Floats
    #: Cycles times watts, where the power is typed.
    watt_cycles: Floats
    #: The `activity` of the rest.
    modelled_cycles: Floats
    modelled_instructions: Floats
    modelled_l1_accesses: Floats

    @property
    def activity(self) -> Activity:
        return {
            "cycles": self.modelled_cycles,
            "instructions": self.modelled_instructions,
            "l1_accesses": self.modelled_l1_accesses,
        }

    def joules(self, device: Device, frequency_hz: float | None = None) -> Floats:
        modelled = joules_by_term(device, self.activity, frequency_hz).values()
        joules: Floats = sum(modelled, device.seconds(self.watt_cycles, frequency_hz))
        return joules
