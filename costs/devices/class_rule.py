"""A device's figures by class, derived from its timings and its power."""

from blockwatt.costs.devices.device import Costs, Device, Source, Sourced
from blockwatt.costs.devices.timings import timing_of
from blockwatt.costs.isa import ISA_TABLES
from blockwatt.costs.isa.forms import UNDEFINED

#: The share of each kind of branch that is taken to be mispredicted.
_MISPREDICTED = {"conditional branch": 0.05, "indirect branch": 0.25, "return": 0.02}
#: Classes that are several operations, by the one that takes longest.
_OPERATION_OF = {"load and operate": "operand load", "read modify write": "operand load"}


def derived_classes(device: Device) -> dict[str, Costs]:
    power_w = device.value("flat.core_power_w")
    found: dict[str, Costs] = {
        UNDEFINED: {
            "cycles": _assumed(device.value("flat.cpi"), "the flat CPI"),
            "power_w": _assumed(power_w, "the core's power"),
        }
    }
    tables = (table for isa in device.isas for table in ISA_TABLES[isa].modes.values())
    for kind in sorted({rule.result for table in tables for rule in table.classes}):
        cycles = _cycles(device, kind)
        class_power_w = power_w * (0.82 + 0.18 / cycles.value)
        found[kind] = {
            "cycles": cycles,
            "power_w": _assumed(class_power_w, "core power x (0.82 + 0.18 / cycles)"),
        }
    return found


def _cycles(device: Device, kind: str) -> Sourced:
    slot = 1 / device.value("pipeline.width")
    if kind == "nop":
        return _assumed(slot, "one issue slot")
    if share := _MISPREDICTED.get(kind):
        cycles = 1 + share * device.value("penalties.misprediction_cycles")
        return _assumed(cycles, f"1 to issue; {share:.0%} mispredicted")
    timing = timing_of(device.timings, _OPERATION_OF.get(kind, kind))
    ports = min((group.count("|") + 1 for group in timing.ports.split()), default=1)
    interval = max(timing.interval / ports, slot)
    return _assumed((timing.latency + interval) / 2, "the mean of its latency and issue interval")


def _assumed(value: float, source: str) -> Sourced:
    return Sourced(float(f"{value:.4g}"), Source("assumed", source))
