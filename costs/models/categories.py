"""What each category's instructions came to. Reports, the TUI and SQL all take it from here."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockwatt.costs.devices.device import Category
from blockwatt.costs.devices.kernel_work import KERNEL
from blockwatt.costs.models.model import RunPrices
from blockwatt.costs.models.prices import Charges, Prices


class CategoryCost(NamedTuple):
    """The fields are public."""

    name: str
    #: For one instruction: as typed, or else the model's mean. None if there is neither.
    cycles_each: float | None
    power_w: float | None
    cycles_typed: bool
    power_typed: bool
    instructions: int
    cycles: float
    seconds: float
    joules: float
    #: What its instructions' misses and mispredictions add. The `penalty_rows` hold that.
    penalty_cycles: float | None
    penalty_joules: float | None


def categories(prices: RunPrices, executed: NDArray[Any], forms: Charges) -> list[CategoryCost]:
    """Each of the device's, and `undefined` last, from each form's executions and charges."""
    device = prices.device
    every = (*device.categories, device.undefined)
    numbers = {category.name: number for number, category in enumerate(every)}
    groups = np.array([numbers[device.category_of(form)] for form in prices.mix.forms], np.intp)
    penalty = forms.penalty
    columns = (executed, *forms.own, penalty.cycles, penalty.joules)

    def cost(category: Category) -> CategoryCost:
        members = groups == numbers[category.name]
        count, cycles, seconds, joules, *on_top = (each[members].sum().item() for each in columns)
        typed = category if prices.model.uses_categories else Category(category.name)
        return CategoryCost(
            category.name,
            typed.cycles or (cycles / count if count else None),
            typed.power_w or (joules / seconds if seconds else None),
            typed.cycles is not None,
            typed.power_w is not None,
            int(count),
            cycles,
            seconds,
            joules,
            *on_top,
        )

    return list(map(cost, every))


def penalty_rows(forms: Charges) -> list[CategoryCost]:
    """Rows for what comes on top of the categories, with which those add up to the total."""
    return [row for part, each in forms.penalties.items() for row in _apart(f"[{part}]", each)]


def kernel_rows(blocks: Prices) -> list[CategoryCost]:
    """One more such row, if the totals of the kernel's blocks come to anything."""
    return _apart(KERNEL, blocks)


def _apart(name: str, columns: Prices) -> list[CategoryCost]:
    cycles, seconds, joules = (float(each.sum()) for each in columns)
    row = CategoryCost(name, None, None, False, False, 0, cycles, seconds, joules, None, None)
    return [row] if cycles or joules else []
