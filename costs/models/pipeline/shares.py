"""How a block's cost is divided among its forms, with typed figures in place of shares."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from blockwatt.base.arrays import Array, Flags, Floats
from blockwatt.base.events import PENALTY_PARTS, Cause
from blockwatt.costs.devices.device import Device
from blockwatt.costs.isa.forms import UNDEFINED
from blockwatt.costs.models.facts import ACCESSES, Counters, Integers, Mix
from blockwatt.costs.models.pipeline import core, strings
from blockwatt.costs.models.pipeline.parts import Work
from blockwatt.costs.models.prices import OWN, Columns, sum_of
from blockwatt.costs.models.rates import ASSUMED_ACCESSES, ASSUMED_MISPREDICTIONS, by_class
from blockwatt.costs.models.terms import Activity, joules_by_term
from blockwatt.costs.models.typed import TypedFigures, TypedWork

_Rows = slice | Integers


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
        self._accessing = _Split(mix, by_class(mix, ASSUMED_ACCESSES) + 1e-9)
        self._charged_accesses = self._untyped * strings.work_shares(device, mix.forms)
        self._untyped_accessing = _Split(mix, self._accessing.weights * self._charged_accesses)
        self._causes: dict[Cause, _Split] = {
            "access": self._accessing,
            "branch": _Split(mix, by_class(mix, ASSUMED_MISPREDICTIONS) + 1e-12),
        }

    @property
    def cycles(self) -> Floats:
        """By block, the issue and stalls of one execution, as if nothing were typed."""
        return self._issue + self._stalls

    def work(self) -> Work:
        """By block, of one execution."""
        mix = self._mix
        instructions = mix.add_up(self._weights * self._untyped)
        if self._untyped.all():
            return Work(self._issue, self._stalls, instructions, None)
        left = mix.add_up(self._cycles.weights * self._untyped) / self._cycles.whole
        rows = np.flatnonzero(~self._untyped[mix.form_index])
        by_row, blocks = self._typed_work(rows), mix.block_index[rows].astype(np.intp)
        typed = (np.bincount(blocks, each, mix.block_count).astype(np.float64) for each in by_row)
        return Work(self._issue * left, self._stalls * left, instructions, TypedWork(*typed))

    def untyped(self, met: Counters, blocks: _Rows) -> Counters:
        """What those blocks met, less the accesses that typed figures cover or `rep` merges."""
        if (self._charged_accesses == 1).all():
            return met
        left = self._untyped_accessing.whole[blocks] / self._accessing.whole[blocks]
        return met | {ACCESSES: met[ACCESSES] * left}

    def charged(self, counts: Array, met: Columns, rows: Integers) -> Columns:
        """By row of the mix, when each block runs `counts` times and meets `met` in all."""
        own, block = self._own(rows), self._mix.block_index[rows]
        cycles = own["cycles"]
        # The energy of accesses is in `met`: their number differs between executions.
        joules = sum_of(joules_by_term(self._device, {**own, "l1_accesses": 0}).values())
        if not self._untyped.all():
            places = np.flatnonzero(self.is_typed(rows))
            typed = self._typed_work(rows[places])
            cycles[places], joules[places] = typed.cycles, typed.joules(self._device)
        accesses = self._untyped_accessing.of(rows) * met[OWN, "joules"][block]
        columns: Columns = {
            (OWN, "cycles"): cycles * counts[block],
            (OWN, "joules"): joules * counts[block] + accesses,
        }
        others = {key: PENALTY_PARTS[key[0]] for key in met if key not in columns}
        shares = {cause: self._causes[cause].of(rows) for cause in set(others.values())}
        for key, cause in others.items():
            columns[key] = shares[cause] * met[key][block]
        return columns

    def is_typed(self, rows: Integers) -> Flags:
        typed: Flags = ~self._untyped[self._mix.form_index[rows]]
        return typed

    def _own(self, rows: _Rows) -> Activity:
        """Of one execution, as if nothing were typed."""
        mix = self._mix
        block = mix.block_index[rows]
        return {
            "cycles": self._cycles.of(rows) * (self._issue[block] + self._stalls[block]),
            "instructions": self._weights[mix.form_index[rows]] * mix.count[rows],
            "l1_accesses": self._accessing.of(rows) * self._accesses[block],
        }

    def _typed_work(self, rows: Integers) -> TypedWork:
        figures = self._figures.at(self._mix.form_index[rows], self._mix.count[rows])
        return figures.charge(self._own(rows))


def energy_weights(device: Device, forms: Sequence[str]) -> Floats:
    """Each form's energy, against that of one cycle at the device's default power."""
    shares = strings.work_shares(device, forms)
    if device.values["energy.instructions"] == "equal":
        return shares
    energy = np.prod([device.class_values(key, forms) for key in ("cycles", "power_w")], axis=0)
    weights: Floats = shares * energy / device.class_cost(UNDEFINED)["power_w"].value
    return weights
