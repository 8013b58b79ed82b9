"""The facts of a run, priced for one device and model."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.arrays import Array, Flags, Floats, Ints, sum_by, weighed
from blockwatt.analysis.counts import Activity
from blockwatt.analysis.facts import Facts
from blockwatt.analysis.snapshots import Cost
from blockwatt.costs.device import Device
from blockwatt.costs.pricing import price_blocks, price_forms


class Costs(NamedTuple):
    """The cost of each of some things: blocks, threads, forms."""

    instructions: Ints
    cycles: Floats
    seconds: Floats
    joules: Floats

    def at(self, which: Ints | Flags) -> "Costs":
        return self._map(lambda column: column[which])

    def times(self, counts: Ints) -> "Costs":
        return self._map(lambda column: column * counts)

    def by(self, groups: Array, size: int) -> "Costs":
        return self._map(lambda column: sum_by(groups, column, size))

    def total(self) -> Cost:
        return Cost(*(column.sum().item() for column in self))

    def each(self) -> Iterator[Cost]:
        return map(Cost, *(column.tolist() for column in self))

    def _map(self, change: Callable[[Array], Array]) -> "Costs":
        columns: tuple[Array, ...] = self
        return Costs(*map(change, columns))


FREE = Cost(0, 0.0, 0.0, 0.0)


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


class Profile:
    """Valid until the facts are next refreshed; `caught_up` then prices only what is new."""

    def __init__(self, facts: Facts, device: Device, model: str) -> None:
        self.facts = facts
        self.device = device
        self.model = model
        #: Cycles and joules of the first blocks, and of the first cells of `_activity`.
        self._known_blocks = self._known_cells = (np.zeros(0), np.zeros(0))
        self._activity: Activity = facts.activity

    def caught_up(self) -> "Profile":
        profile = Profile(self.facts, self.device, self.model)
        profile._known_blocks = self._known_blocks
        if self._activity is self.facts.activity:
            profile._known_cells = self._known_cells
        return profile

    @cached_property
    def forms(self) -> Costs:
        """Of one execution, by form id."""
        forms = self.facts.code.forms
        return Costs(np.ones(len(forms), np.int64), *price_forms(self.device, self.model, forms))

    @cached_property
    def form_categories(self) -> list[str]:
        return [self.device.category_of(form) for form in self.facts.code.forms]

    @cached_property
    def blocks(self) -> Costs:
        """Of one execution, by block id."""
        code = self.facts.code
        cycles, joules = self._known_blocks
        if len(cycles) < len(code):
            new = price_blocks(self.device, self.model, code.mix(len(cycles)))
            cycles, joules = np.append(cycles, new.cycles), np.append(joules, new.joules)
            self._known_blocks = cycles, joules
        return Costs(code.instructions, cycles, cycles / self.device.frequency_hz, joules)

    @cached_property
    def lanes(self) -> Costs:
        cycles, joules = map(self.facts.counts.by_lane, (self.blocks.cycles, self.blocks.joules))
        return Costs(
            self.facts.lane_instructions, cycles, cycles / self.device.frequency_hz, joules
        )

    @cached_property
    def cells(self) -> tuple[Floats, Floats]:
        """Seconds and joules of each thread in each epoch."""
        activity = self._activity
        first = len(self._known_cells[0])
        row = activity.first_row(first)
        block, count = activity.block[row:].astype(np.intp), activity.count[row:]
        starts = activity.starts[first:] - row
        seconds, joules = (
            np.append(known, weighed(each, block, count, starts))
            for known, each in zip(
                self._known_cells, (self.blocks.seconds, self.blocks.joules), strict=True
            )
        )
        self._known_cells = seconds[: activity.settled_cells], joules[: activity.settled_cells]
        return seconds, joules
