"""A deadline and an energy budget, as people type them."""

import re
from dataclasses import replace
from typing import NamedTuple

from blockwatt.base import quantities, units
from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import SMALL, scaled

DEADLINE = replace(
    quantities.DURATION.within(1e-12, 1e12, "2s, 40 ms or 5min"),
    suffixes={**scaled("s", by=SMALL), **quantities.DURATION.suffixes},
)
_WATT_HOURS = {suffix: 3600 * factor for suffix, factor in scaled("wh", by={"m": -3}).items()}
BUDGET = replace(
    quantities.ENERGY.within(1e-15, 1e12, "5J, 200 mJ or 1.5mWh"),
    suffixes=scaled("j", by=SMALL | {"k": 3}) | _WATT_HOURS,
)
#: A figure ends with its unit.
_BETWEEN = re.compile(r"(?<=[^\W\d])(?:[\s,;]+and\b)?[\s,;]+")


class Limits(NamedTuple):
    deadline_seconds: float | None = None
    budget_joules: float | None = None

    def __str__(self) -> str:
        seconds, joules = self
        parts = seconds and units.duration(seconds), joules and units.joules(joules)
        return " and ".join(map(str, filter(None, parts)))


def read_limits(text: str) -> Limits:
    """A time, an energy, or both. Their units tell them apart."""
    found: dict[str, float] = {}
    for figure in filter(None, _BETWEEN.split(text.strip())):
        if figure[-1].isdigit():
            raise BlockwattError(f"give {figure[:40]!r} a unit, as in 2s or 500mJ")
        is_energy = figure.lower().endswith(("j", "wh"))
        name, quantity = ("budget_joules", BUDGET) if is_energy else ("deadline_seconds", DEADLINE)
        if name in found:
            raise BlockwattError("give at most one time and one energy")
        found[name] = quantity.read(figure)
    return Limits(**found)
