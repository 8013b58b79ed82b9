"""How a block's cost is divided among its instructions, with typed figures in place of shares."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockwatt.costs.devices.device import Device
from blockwatt.costs.isa import class_of
from blockwatt.costs.isa.forms import UNDEFINED
from blockwatt.costs.models.breakdown import Breakdown, Work, sum_of
from blockwatt.costs.models.energy import Activity, energy_parts
from blockwatt.costs.models.facts import Floats, Integers, Mix
from blockwatt.costs.models.pipeline import core, memory
from blockwatt.costs.models.typed import TypedFigures, TypedWork

_Rows = slice | Integers


class Met(NamedTuple):
    """By block, the costs that depend on what its executions met."""

    l1_joules: Floats
    miss_cycles: Floats
    miss_joules: Floats
    misprediction_cycles: Floats
    misprediction_joules: Floats

    @classmethod
    def of(cls, priced: Breakdown) -> "Met":
        if priced.model != "pipeline":
            return cls(*np.zeros((len(cls._fields), len(priced.blocks.cycles))))
        return cls(
            priced.energy_parts["l1"],
            priced.cycle_parts["misses"],
            priced.joules_of("misses"),
            priced.cycle_parts["mispredictions"],
            priced.joules_of("mispredictions"),
        )


class Charges(NamedTuple):
    """Of instructions, forms or categories: their own cost, and the penalties on top of it."""

    cycles: Floats
    joules: Floats
    miss_cycles: Floats
    miss_joules: Floats
    misprediction_cycles: Floats
    misprediction_joules: Floats

    @property
    def penalty_cycles(self) -> Floats:
        return self.miss_cycles + self.misprediction_cycles

    @property
    def penalty_joules(self) -> Floats:
        return self.miss_joules + self.misprediction_joules


class _Split:
    """Divides something of each block among its instructions, by a weight for each form."""

    def __init__(self, mix: Mix, weights: Floats) -> None:
        self._mix, self.weights = mix, weights

    @cached_property
    def whole(self) -> Floats:
        return self._mix.add_up(self.weights).clip(1e-300)

    def of(self, rows: _Rows) -> Floats:
        mix = self._mix
        weights = self.weights[mix.form_index[rows]] * mix.count[rows]
        share: Floats = weights / self.whole[mix.block_index[rows]]
        return share


class Shares:
    """A block is scheduled by the device's own timings, whatever was typed.

    So a typed figure replaces its instructions' share of the schedule, and changes no other's.
    """

    def __init__(
        self, device: Device, mix: Mix, issue: Floats, stalls: Floats, accesses: Floats
    ) -> None:
        self._device, self._mix = device, mix
        self._issue, self._stalls, self._accesses = issue, stalls, accesses
        self._figures = TypedFigures.of(device, mix.forms)
        self._untyped = ~self._figures.either
        self._weights = energy_weights(device, mix.forms)
        self._cycles = _Split(mix, core.form_cycles(device, mix.forms) + 1e-12)
        # The small share lets a block with no load still own its missed fetches.
        self._accessing = _Split(mix, memory.by_class(mix, memory.ACCESSES) + 1e-9)
        self._untyped_accessing = _Split(mix, self._accessing.weights * self._untyped)
        self._branching = _Split(mix, memory.by_class(mix, memory.ASSUMED_MISPREDICTIONS) + 1e-12)

    def work(self) -> Work:
        """By block, of one execution."""
        mix = self._mix
        instructions = mix.add_up(self._weights * self._untyped)
        if self._untyped.all():
            return Work(self._issue, self._stalls, instructions, None)
        left = mix.add_up(self._cycles.weights * self._untyped) / self._cycles.whole
        rows = np.flatnonzero(~self._untyped[mix.form_index])
        by_row, blocks = (
            self._typed_work(rows),
            mix.block_index[rows].astype(np.intp),
        )
        typed = (np.bincount(blocks, each, mix.block_count).astype(np.float64) for each in by_row)
        return Work(self._issue * left, self._stalls * left, instructions, TypedWork(*typed))

    def untyped(self, rates: memory.Rates, blocks: _Rows) -> memory.Rates:
        """The rates of those blocks, less the data accesses that typed figures cover."""
        if self._untyped.all():
            return rates
        left = self._untyped_accessing.whole[blocks] / self._accessing.whole[blocks]
        return rates._replace(accesses=rates.accesses * left)

    def charges(self, counts: NDArray[Any], met: Met, rows: slice) -> Charges:
        """By row of the mix, when each block runs `counts` times and meets `met` in all."""
        own, device, block = self._own(rows), self._device, self._mix.block_index[rows]
        cycles, joules = own.cycles, sum_of(energy_parts(device, own._replace(l1_accesses=0)))
        if not self._untyped.all():
            places = np.flatnonzero(~self._untyped[self._mix.form_index[rows]])
            typed = self._typed_work(places + (rows.start or 0))
            cycles[places], joules[places] = typed.cycles, typed.joules(device, device.frequency_hz)
        accessing, branching = self._accessing.of(rows), self._branching.of(rows)
        return Charges(
            cycles * counts[block],
            joules * counts[block] + self._untyped_accessing.of(rows) * met.l1_joules[block],
            accessing * met.miss_cycles[block],
            accessing * met.miss_joules[block],
            branching * met.misprediction_cycles[block],
            branching * met.misprediction_joules[block],
        )

    def _own(self, rows: _Rows) -> Activity:
        """Of one execution, as if nothing were typed."""
        mix = self._mix
        block = mix.block_index[rows]
        return Activity(
            self._cycles.of(rows) * (self._issue[block] + self._stalls[block]),
            self._weights[mix.form_index[rows]] * mix.count[rows],
            self._accessing.of(rows) * self._accesses[block],
            0,
            0,
        )

    def _typed_work(self, rows: Integers) -> TypedWork:
        figures = self._figures.at(self._mix.form_index[rows], self._mix.count[rows])
        return figures.charge(self._own(rows))


def energy_weights(device: Device, forms: Sequence[str]) -> Floats:
    """Each form's energy, against that of one cycle at the device's default power."""
    if device.values["energy.instructions"] == "equal":
        return np.ones(len(forms))
    costs = (device.class_cost(class_of(form)) for form in forms)
    energy = np.array([cost.cycles * cost.power_w for cost in costs], np.float64)
    return energy / device.class_cost(UNDEFINED).power_w
