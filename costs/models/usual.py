"""What an instruction costs when nothing is known of the code."""

import numpy as np

from blockwatt.costs.devices.device import Device
from blockwatt.costs.isa.forms import UNDECODABLE, UNDEFINED, Form
from blockwatt.costs.models.kernel import work_seconds
from blockwatt.costs.models.prices import Prices
from blockwatt.costs.models.registry import model_named
from blockwatt.costs.models.terms import joules_by_term

#: Of compiled code: the share of issue slots that it fills, and its data accesses an instruction.
_SLOTS_FILLED, _ACCESSES = 0.4, 0.35


def usual_instruction(core: Device, model: str) -> Prices:
    """Arrays of one."""
    priced, cycles = model_named(model), core.value("flat.cpi")
    if priced.reads("memory"):
        return priced.price_forms(core, [Form("a32", UNDECODABLE).name])
    if core.timings:
        cycles = 1 / (_SLOTS_FILLED * core.value("pipeline.width"))
    joules = core.seconds(cycles) * core.class_cost(UNDEFINED)["power_w"].value
    if priced.reads("energy"):
        activity = {"cycles": cycles, "instructions": 1, "l1_accesses": _ACCESSES}
        joules = sum(joules_by_term(core, activity).values())
    return Prices.on(core, np.array([cycles]), np.array([joules]))


def usual_kernel_work(core: Device, model: str) -> Prices:
    """Of one unit; nothing under a model that leaves the kernel out."""
    instruction = usual_instruction(core, model)
    share = model_named(model).reads("kernel") * work_seconds(core) / instruction.seconds
    return Prices(*(each * share for each in instruction))
