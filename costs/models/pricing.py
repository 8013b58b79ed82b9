"""The models: what one execution of a form or a block costs on a device."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices.device import Device
from blockwatt.costs.isa import class_of
from blockwatt.costs.models.breakdown import (
    TYPED,
    Breakdown,
    Prices,
    Work,
    fixed,
    pipelined,
    sum_of,
)
from blockwatt.costs.models.energy import Activity, energy_parts
from blockwatt.costs.models.facts import Events, Floats, Integers, Mix, Note, RunFacts
from blockwatt.costs.models.notes import model_notes
from blockwatt.costs.models.pipeline import core, memory
from blockwatt.costs.models.pipeline.shares import Charges, Met, Shares, energy_weights
from blockwatt.costs.models.typed import TypedFigures, TypedWork

__all__ = [
    "DEFAULT_MODEL",
    "MODELS",
    "Breakdown",
    "Charges",
    "Floats",
    "Integers",
    "Met",
    "Mix",
    "Note",
    "Prices",
    "RunPrices",
    "price_blocks",
    "price_forms",
    "price_run",
    "pricing_notes",
]

MODELS = ("pipeline", "category", "flat")
DEFAULT_MODEL = "pipeline"
#: Charging makes some twenty arrays for the instructions that it is given.
_ROWS_AT_ONCE = 32_768


@dataclass(frozen=True, eq=False, kw_only=True)
class RunPrices(Breakdown):
    """Arrays are by block, for one execution: the mean over the run."""

    mix: Mix
    notes: list[Note]
    #: Only the pipeline model has these two.
    rates: memory.Rates | None = None
    shares: Shares | None = None

    def rows(self, blocks: Integers, counts: NDArray[Any], events: Events) -> Breakdown:
        """The totals of rows, each some executions of a block and the events that those met."""

        def of_rows(each: Floats) -> Floats:
            return each[blocks] * counts  # type: ignore[no-any-return]

        instructions = of_rows(self.activity.instructions)
        issue = of_rows(self.cycle_parts["issue"])
        if self.rates is None or self.shares is None:
            energy = {part: of_rows(each) for part, each in self.energy_parts.items()}
            return fixed(self.device, self.model, issue, instructions, energy)
        typed = self.typed and TypedWork(*map(of_rows, self.typed))
        work = Work(issue, of_rows(self.cycle_parts["stalls"]), instructions, typed)
        rates = self.rates.of_rows(blocks, counts, events)
        return pipelined(self.device, work, self.shares.untyped(rates, blocks))

    def met(self, counts: NDArray[Any]) -> Met:
        """What blocks meet at the run's mean, when each runs `counts` times."""
        return Met(*(each * counts for each in self._mean_met))

    def charges(self, counts: NDArray[Any], met: Met, rows: slice = slice(None)) -> Charges:
        """By row of the mix, when each block runs `counts` times. A block's rows add up to it."""
        if self.shares:
            return self.shares.charges(counts, met, rows)
        mix, each = self.mix, self._forms
        forms, times = mix.form_index[rows], mix.count[rows] * counts[mix.block_index[rows]]
        cycles, joules = each.cycles[forms] * times, each.joules[forms] * times
        return Charges(cycles, joules, *np.zeros((4, len(forms))))

    def form_charges(self, counts: NDArray[Any], met: Met) -> Charges:
        """As `charges`, by form."""
        sums = np.zeros((len(Charges._fields), len(self.mix.forms)))
        for start in range(0, len(self.mix.form_index), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            forms = self.mix.form_index[rows].astype(np.intp)
            sums += [
                np.bincount(forms, each, sums.shape[1]) for each in self.charges(counts, met, rows)
            ]
        return Charges(*sums)

    @cached_property
    def _mean_met(self) -> Met:
        return Met.of(self)

    @cached_property
    def _forms(self) -> Prices:
        return price_forms(self.device, self.model, self.mix.forms)


def price_run(device: Device, model: str, facts: RunFacts) -> RunPrices:
    mix = facts.mix
    if _checked(model) == "pipeline":
        issue, stalls, notes = core.core_cycles(device, facts)
        rates, more = memory.mean_rates(device, facts)
        shares = Shares(device, mix, issue, stalls, rates.accesses)
        priced = pipelined(device, shares.work(), shares.untyped(rates, slice(None)))
        return RunPrices(**vars(priced), mix=mix, notes=[*notes, *more], rates=rates, shares=shares)
    cycles, parts = _fixed_costs(device, model, mix.forms)
    energy = {part: mix.add_up(joules) for part, joules in parts.items()}
    priced = fixed(device, model, mix.add_up(cycles), mix.add_up(np.ones(len(cycles))), energy)
    return RunPrices(**vars(priced), mix=mix, notes=[])


def price_forms(device: Device, model: str, forms: Sequence[str]) -> Prices:
    """Under the pipeline model, only a guess: it knows nothing of what runs around them."""
    cycles, parts = _fixed_costs(device, _checked(model), forms)
    return Prices(cycles, cycles / device.frequency_hz, sum_of(parts))


def price_blocks(device: Device, model: str, mix: Mix) -> Prices:
    """Each block as the sum of its forms."""
    forms = price_forms(device, model, mix.forms)
    cycles = mix.add_up(forms.cycles)
    return Prices(cycles, cycles / device.frequency_hz, mix.add_up(forms.joules))


def pricing_notes(
    device: Device, model: str, forms: Sequence[str], executed: Sequence[float] | NDArray[Any]
) -> list[Note]:
    """What a pricing rests on, given how many instructions ran of each form."""
    counts: Counter[str] = Counter()
    for form, count in zip(forms, executed, strict=True):
        if count:
            counts[form] += int(count)
    return model_notes(device, _checked(model), counts)


def _fixed_costs(
    device: Device, model: str, forms: Sequence[str]
) -> tuple[Floats, dict[str, Floats]]:
    """By form: cycles, and joules by part."""
    if model == "pipeline":
        return _guessed_costs(device, forms)
    if model == "category":
        return _category_costs(device, forms)
    seconds = device.cpi / device.frequency_hz
    parts = {
        "cycles": seconds * device.core_power_w,
        "static": seconds * device.memory_static_power_w,
        "dram": device.memory_access_share * device.memory_access_energy_j,
    }
    each = np.ones(len(forms))
    return device.cpi * each, {part: joules * each for part, joules in parts.items()}


def _guessed_costs(device: Device, forms: Sequence[str]) -> tuple[Floats, dict[str, Floats]]:
    own = Activity(core.form_cycles(device, forms), energy_weights(device, forms), 0, 0, 0)
    figures = TypedFigures.of(device, forms)
    typed, untyped = figures.charge(own), ~figures.either
    parts = {term: joules * untyped for term, joules in energy_parts(device, own).items()}
    parts[TYPED] = typed.joules(device, device.frequency_hz)
    return own.cycles * untyped + typed.cycles, parts


def _category_costs(device: Device, forms: Sequence[str]) -> tuple[Floats, dict[str, Floats]]:
    own = [device.class_cost(class_of(form)) for form in forms]
    typed = TypedFigures.of(device, forms)
    cycles = np.where(np.isnan(typed.cycles), [cost.cycles for cost in own], typed.cycles)
    seconds, untyped = cycles / device.frequency_hz, np.isnan(typed.power_w)
    parts = {"instructions": seconds * np.array([cost.power_w for cost in own]) * untyped}
    if not untyped.all():
        parts[TYPED] = seconds * np.nan_to_num(typed.power_w)
    return cycles, parts


def _checked(model: str) -> str:
    if model not in MODELS:
        raise BlockwattError(f"unknown model {model!r}; choose one of {', '.join(MODELS)}")
    return model
