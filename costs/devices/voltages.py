"""A device's operating points."""

from bisect import bisect_left

from blockwatt.costs.devices.device import Device

_SWEEP_RATIOS = (0.25, 0.5, 0.75, 1.0, 1.25, 1.5)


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
    # A board has only the points that it lists.
    if len(points) < (1 if device.board else 3):
        nominal_hz = device.scaled_from_hz or device.frequency_hz
        points = [nominal_hz * ratio for ratio in _SWEEP_RATIOS]
    return sorted({*points, device.frequency_hz})
