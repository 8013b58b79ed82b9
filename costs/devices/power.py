"""What a device's energy figures cover, and which of them rest on a meter."""

from typing import NamedTuple

from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.figures import COVERS, FIGURES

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
    """The figures in use that were, and were not, fitted to a meter on this chip.

    Where a board's clusters differ in that, their names follow the figure's.
    """

    metered: tuple[str, ...]
    others: tuple[str, ...]

    @property
    def is_metered(self) -> bool:
        """Whether every core's energy for a cycle was, which is the most of any program's."""
        return "cycle_j" in self.metered

    @property
    def label(self) -> str:
        return "metered" if self.is_metered else "partly metered" if self.metered else "not metered"


def covers(device: Device) -> str:
    """One of `COVERS`: as the device says, or else all that it has a figure for."""
    if (given := str(device.values["power.covers"])) != "all":
        return given
    return next((n for n, keys in _BEYOND_CORES.items() if any(map(device.value, keys))), "cores")


def metering(device: Device) -> Metering:
    cores = {cluster.name: cluster.core for cluster in device.board} or {"": device}
    wider = COVERS[COVERS.index(covers(device)) + 1 :]
    uncounted = {key for cover in wider for key in _BEYOND_CORES[cover]}
    found: dict[bool, list[str]] = {True: [], False: []}
    for key in (key for key in _AMOUNTS if key not in uncounted):
        by_basis: dict[bool, list[str]] = {}
        for name, core in cores.items():
            if core.value(key) and (key != "energy.l3_access_j" or core.value("l3.size")):
                by_basis.setdefault(core.source(key).basis == "measured", []).append(name)
        for is_metered, names in by_basis.items():
            where = f" ({', '.join(names)})" * (len(by_basis) > 1)
            found[is_metered].append(key.partition(".")[2] + where)
    return Metering(tuple(found[True]), tuple(found[False]))


def sentence(device: Device) -> str:
    """What its figures cover, and which of them were metered."""
    metered, others = map(", ".join, metering(device))
    cover = f"covers the {covers(device)}"
    if not metered:
        return f"{cover}; no figure was metered"
    return f"{cover}; metered: {metered}" + f"; derived or assumed: {others}" * bool(others)
