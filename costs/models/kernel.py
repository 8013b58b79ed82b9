"""What the kernel's blocks cost on a device. Only the pipeline model prices them."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Floats
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.kernel_work import FIGURES, KERNEL, REFERENCE, Amounts, work_of
from blockwatt.costs.models.facts import RunFacts
from blockwatt.costs.models.prices import sum_of
from blockwatt.costs.models.terms import Activity, joules_by_term

#: What one of each amount is taken to involve. They matter only to energy.
_INSTRUCTIONS = Amounts(150, 1, 1, 2500, 200, 0.15, 40)
_L2_ACCESSES = Amounts(0, 0.01, 0.05, 150, 6, 2 / 64, 0)
_DRAM_ACCESSES = Amounts(0, 0, 0.008, 0, 1, 1 / 64, 0)
_L1_ACCESSES_AN_INSTRUCTION = 0.35
#: The share of untraced kernel work that each figure is taken to price.
_USUAL_SHARES = Amounts(0.15, 0.35, 0.15, 0.1, 0.15, 0.1, 0)


class KernelWork(NamedTuple):
    """By block or by row, and 0 for any that is not the kernel's. Every column adds up."""

    cycles: Floats
    instructions: Floats
    l2_accesses: Floats
    dram_accesses: Floats

    @classmethod
    def of(cls, device: Device, facts: RunFacts) -> "KernelWork | None":
        """Of one execution of each block. None if the run has none of the kernel's."""
        if not facts.kernel:
            return None
        amounts = np.array([work_of(*block).amounts for block in facts.kernel.values()])
        each = np.array([_figures(device), _INSTRUCTIONS, _L2_ACCESSES, _DRAM_ACCESSES])
        columns = np.zeros((len(each), facts.mix.block_count))
        columns[:, list(facts.kernel)] = each @ amounts.T
        return cls(*columns)

    @property
    def activity(self) -> Activity:
        return self._asdict() | {"l1_accesses": self.instructions * _L1_ACCESSES_AN_INSTRUCTION}

    def joules(self, device: Device, frequency_hz: float | None = None) -> Floats:
        return sum_of(joules_by_term(device, self.activity, frequency_hz).values())


def work_seconds(device: Device) -> float:
    """Of one unit of kernel work, where it is not known what that was."""
    ratios = np.divide(_figures(device), REFERENCE)
    return device.seconds(float(ratios @ _USUAL_SHARES))


def estimate_notes(device: Device, facts: RunFacts) -> list[str]:
    if not facts.kernel:
        return []
    measured = any(device.source(key).basis == "measured" for key in FIGURES)
    origin = "measured on" if measured else "that nobody measured on"
    return [f"{KERNEL} is estimated, from counts of its work and figures {origin} {device.name}."]


def omission_notes(model: str, facts: RunFacts) -> list[str]:
    text = f"The {model} model prices only instructions, so {KERNEL} costs nothing."
    return [text] if facts.kernel else []


def _figures(device: Device) -> list[float]:
    return [device.value(key) for key in FIGURES]
