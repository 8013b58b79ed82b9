"""The power that a meter sees whatever runs, in a fit of a device's energy terms."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Floats
from blockwatt.costs.devices import clusters, edits
from blockwatt.costs.devices.device import Device, Source
from blockwatt.costs.devices.figures import COVERS, POWER_FIGURES
from blockwatt.costs.devices.power import covers

#: By what the meter saw, the figure that takes it.
KEYS = {"cores": "power.cluster_w", "chip": "power.chip_w", "board": "power.board_w"}
#: Readings tell it from a running core's power if the cores at work vary by this many.
_LEAST_SPREAD = 0.2
#: What the cores draw beside their terms. A fit cannot tell these from the rest.
_OF_CORES = ("power.cluster_w", "power.cluster_cycle_j")
_TAKEN_UP = Source("derived", "the fitted figures hold it")


class Steady(NamedTuple):
    #: With no power figure that the fit takes up.
    device: Device
    #: The figure to fit, and by reading what it is multiplied by; none if they cannot show it.
    columns: dict[str, Floats]
    #: By reading, what the figures that stay draw before the supply's loss.
    known_joules: Floats
    #: What the meter reads for each joule.
    supplied: float
    notes: list[str]


def steady(
    device: Device, seen: str | None, at_work: Floats, seconds: Floats, voltage_ratio: Floats
) -> Steady:
    """`seen` is the meter's cover, and `at_work` the mean number of busy cores in each reading."""
    seen = seen or covers(device)
    if np.ptp(at_work) >= _LEAST_SPREAD:
        amounts = [key for key in POWER_FIGURES if key.endswith(("_w", "_j", "_loss"))]
        device = _without(device, [*amounts, "power.core_idle_share"], seen)
        asleep = Source("derived", "the fit is of a steady power")
        device = edits.set_device_figure(device, "power.cluster_idle_share", 1.0, asleep)
        column = seconds * (voltage_ratio if seen == "cores" else 1)
        return Steady(device, {KEYS[seen]: column}, 0 * seconds, 1.0, [])
    device = _without(device, [*_OF_CORES, *["power.core_idle_share"] * bool(device.board)], seen)
    kept = [KEYS[cover] for cover in COVERS[1 : COVERS.index(seen) + 1]]
    kept += ["power.memory_w"] * bool(kept)
    notes = [
        "Every reading has about as many cores at work, so idle power is not fitted; "
        "add one of the idle device."
    ]
    if kept := [key for key in kept if device.value(key)]:
        notes.append(f"These stay, and are taken off each reading: {', '.join(kept)}.")
    supplied = 1 + device.value("power.supply_loss") * (seen == "board")
    return Steady(device, {}, seconds * sum(map(device.value, kept)), supplied, notes)


def _without(device: Device, keys: list[str], seen: str) -> Device:
    def cleared(core: Device) -> Device:
        for key in filter(core.value, keys):
            core = edits.set_device_figure(core, key, 0.0, _TAKEN_UP)
        return core

    device = clusters.change_cores(device, cleared)
    if covers(device) == seen:
        return device
    return edits.set_device_figure(device, "power.covers", seen, Source("measured", "your meter"))
