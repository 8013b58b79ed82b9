"""How far the errors of sampled events may move cycles."""

from collections.abc import Mapping

import numpy as np

from blockwatt.base.arrays import Array, Floats, ratios
from blockwatt.base.events import EVENTS, EVENTS_BY_NAME
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.registry import model_named

#: A block's price rests on what was traced around it, which a replay does not bring back.
_PRICING_ERROR = 0.005
_LATENCIES = {"l2_misses": "penalties.l2_cycles", "l3_misses": "penalties.l3_cycles"}


def cycles_error(
    device: Device,
    model: str,
    cycles: Floats,
    warmed: Floats,
    events: Mapping[str, Array],
    errors: Mapping[str, Array],
) -> Floats:
    """As a share of each of `cycles`. `warmed` is a share of their instructions, `errors` counts.

    Each event is taken to cost its whole latency, as far as the cycles go.
    """
    if not model_named(model).uses_events:
        return np.zeros(len(cycles))
    at_most, error = (
        np.sum([counts[name] * _latency(device, name) for name in errors], axis=0)
        for counts in (events, errors)
    )
    return np.minimum(ratios(error, np.maximum(cycles, at_most)) + _PRICING_ERROR * warmed, 1)


def _latency(device: Device, event: str) -> float:
    if penalty := EVENTS_BY_NAME[event].penalty:
        return device.value(penalty)
    for behind in EVENTS:
        if event in behind.fed_by and behind.name in device.geometry:
            return device.value(_LATENCIES[behind.name])
    return device.value("penalties.memory_ns") * 1e-9 * device.frequency_hz
