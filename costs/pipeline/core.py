"""A block's cycles when every access hits and every branch is predicted."""

from collections.abc import Sequence

import numpy as np

from blockwatt.costs.device import Device
from blockwatt.costs.facts import Floats, Note, RunFacts


def form_cycles(device: Device, forms: Sequence[str]) -> Floats:
    return np.array([device.category(device.category_of(f)).cycles for f in forms], np.float64)


def core_cycles(device: Device, facts: RunFacts) -> tuple[Floats, Floats, list[Note]]:
    """By block: cycles of issue, and of stalls."""
    cycles = facts.mix.add_up(form_cycles(device, facts.mix.forms))
    slots = facts.mix.add_up(np.full(len(facts.mix.forms), 1 / device.value("pipeline.width")))
    issue = np.minimum(slots, cycles)
    return issue, cycles - issue, []
