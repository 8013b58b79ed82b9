"""To be deleted once its callers use terms.py and devices/voltages.py."""

from typing import Any, NamedTuple

from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.voltages import sweep_frequencies as sweep_frequencies
from blockwatt.costs.devices.voltages import voltage_at as voltage_at
from blockwatt.costs.models import terms

TERMS = {name: term.key for name, term in terms.TERMS.items()}


class Activity(NamedTuple):
    cycles: Any
    instructions: Any
    l1_accesses: Any
    l2_accesses: Any
    dram_accesses: Any


def regressors(device: Device, activity: Activity, hertz: Any, volts: Any) -> dict[str, Any]:
    return terms.regressors(device, activity._asdict(), hertz, volts)
