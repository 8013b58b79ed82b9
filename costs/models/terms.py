"""The pipeline model's energy: a sum of terms, each a figure of the device times a count."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from blockwatt.base.events import EVENTS
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.voltages import voltage_at

#: Numbers or arrays, by counter. One that is left out counts as 0.
Activity = Mapping[str, Any]

#: What a term can be charged for, and the part of the breakdown that its energy then goes to.
#: That of cycles goes to every part. In a run, each instruction is weighted by its class.
_PARTS = {
    "cycles": None,
    "instructions": "issue",
    "l1_accesses": "issue",
    "l2_accesses": "misses",
    "l3_accesses": "misses",
    "dram_accesses": "misses",
    **{event.name: event.part for event in EVENTS},
}


class Term(NamedTuple):
    #: Public: a row of `report --by term`.
    name: str
    heading: str
    #: Of the device's figure: joules for each count, or else watts for the time of each cycle.
    key: str
    counter: str
    #: It grows with the core's voltage to this power.
    exponent: int
    is_power: bool = False

    @property
    def part(self) -> str | None:
        return _PARTS[self.counter]


_TERMS = (
    Term("cycles", "cycles", "energy.cycle_j", "cycles", 2),
    Term("instructions", "instr", "energy.instruction_j", "instructions", 2),
    Term("l1", "L1", "energy.l1_access_j", "l1_accesses", 2),
    Term("l2", "L2", "energy.l2_access_j", "l2_accesses", 2),
    Term("l3", "L3", "energy.l3_access_j", "l3_accesses", 2),
    # Memory has a supply of its own.
    Term("dram", "DRAM", "energy.dram_access_j", "dram_accesses", 0),
    Term("static", "static", "energy.static_power_w", "cycles", 1, is_power=True),
)
TERMS = {term.name: term for term in _TERMS}
COUNTERS = tuple(dict.fromkeys(term.counter for term in _TERMS))


def regressors(
    device: Device, activity: Activity, frequency_hz: Any = None, voltage_v: Any = None
) -> dict[str, Any]:
    """What each term's figure is multiplied by."""
    if voltage_v is None:
        voltage_v = voltage_at(device, frequency_hz or device.frequency_hz)
    ratio, a_cycle = voltage_v / device.value("energy.voltage_v"), device.seconds(1.0, frequency_hz)
    return {
        name: activity.get(term.counter, 0) * (ratio**term.exponent * a_cycle**term.is_power)
        for name, term in TERMS.items()
    }


def joules_by_term(
    device: Device, activity: Activity, frequency_hz: float | None = None
) -> dict[str, Any]:
    counts = regressors(device, activity, frequency_hz)
    return {name: device.value(term.key) * counts[name] for name, term in TERMS.items()}
