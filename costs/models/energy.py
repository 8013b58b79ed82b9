"""The pipeline model's energy: a sum of terms, each a figure of the device times a count."""

from bisect import bisect_left
from typing import Any, NamedTuple

from blockwatt.costs.devices.device import Device

#: Each part of the energy, to the key of its figure.
TERMS = {
    "cycles": "energy.cycle_j",
    "instructions": "energy.instruction_j",
    "l1": "energy.l1_access_j",
    "l2": "energy.l2_access_j",
    "dram": "energy.dram_access_j",
    "static": "energy.static_power_w",
}

_SWEEP_RATIOS = (0.25, 0.5, 0.75, 1.0, 1.25, 1.5)


class Activity(NamedTuple):
    """Numbers or arrays. In a run, each instruction is weighted by its class."""

    cycles: Any
    instructions: Any
    l1_accesses: Any
    l2_accesses: Any
    dram_accesses: Any


def voltage_at(device: Device, frequency_hz: float) -> float:
    """Interpolated between the operating points, and constant beyond them."""
    points = device.voltages
    if not points:
        return device.value("energy.voltage_v")
    above = bisect_left(points, (frequency_hz, 0.0))
    if above in (0, len(points)):
        return points[min(above, len(points) - 1)][1]
    (low_hz, low_v), (high_hz, high_v) = points[above - 1 : above + 1]
    return low_v + (high_v - low_v) * (frequency_hz - low_hz) / (high_hz - low_hz)


def sweep_frequencies(device: Device) -> list[float]:
    """The frequencies worth plotting, the device's own among them."""
    points = [frequency_hz for frequency_hz, _ in device.voltages]
    if len(points) < 3:
        nominal_hz = device.scaled_from_hz or device.frequency_hz
        points = [nominal_hz * ratio for ratio in _SWEEP_RATIOS]
    return sorted({*points, device.frequency_hz})


def regressors(
    device: Device, activity: Activity, frequency_hz: Any = None, voltage_v: Any = None
) -> dict[str, Any]:
    """What each term's figure is multiplied by. Memory has a supply of its own."""
    if frequency_hz is None:
        frequency_hz = device.frequency_hz
    if voltage_v is None:
        voltage_v = voltage_at(device, frequency_hz)
    ratio = voltage_v / device.value("energy.voltage_v")
    return {
        "cycles": activity.cycles * ratio**2,
        "instructions": activity.instructions * ratio**2,
        "l1": activity.l1_accesses * ratio**2,
        "l2": activity.l2_accesses * ratio**2,
        "dram": activity.dram_accesses,
        "static": activity.cycles * (ratio / frequency_hz),
    }


def energy_parts(
    device: Device, activity: Activity, frequency_hz: Any = None, voltage_v: Any = None
) -> dict[str, Any]:
    """Joules by term."""
    counts = regressors(device, activity, frequency_hz, voltage_v)
    return {part: device.value(key) * counts[part] for part, key in TERMS.items()}
