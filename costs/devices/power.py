"""What a device's energy figures cover, and which of them rest on a meter."""

from typing import NamedTuple

from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.figures import FIGURES

#: The figures that only a wider cover counts, from the widest.
_BEYOND_CORES = {
    "board": ("power.board_w", "power.supply_loss"),
    "chip": ("power.memory_w", "power.chip_w"),
}
_AMOUNTS = [
    key
    for key in FIGURES
    if key.startswith(("energy.", "power.")) and key.endswith(("_w", "_j", "_loss"))
]


class Metering(NamedTuple):
    """The keys of the figures in use that were, and were not, fitted to a meter on this chip."""

    metered: tuple[str, ...]
    others: tuple[str, ...]

    @property
    def is_metered(self) -> bool:
        """Whether the cores' energy for each cycle was, which is the most of any program's."""
        return "energy.cycle_j" in self.metered and "energy.cycle_j" not in self.others

    @property
    def label(self) -> str:
        return "metered" if self.is_metered else "partly metered" if self.metered else "not metered"


def covers(device: Device) -> str:
    """One of `COVERS`: as the device says, or else all that it has a figure for."""
    if (given := str(device.values["power.covers"])) != "all":
        return given
    return next((n for n, keys in _BEYOND_CORES.items() if any(map(device.value, keys))), "cores")


def metering(device: Device) -> Metering:
    used = [key for key in _AMOUNTS if device.value(key)]
    metered = [key for key in used if device.source(key).basis == "measured"]
    return Metering(tuple(metered), tuple(key for key in used if key not in metered))
