"""The models: what one execution of a form or a block costs on a device."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockwatt.costs.device import Device
from blockwatt.costs.energy import Activity, energy_parts
from blockwatt.costs.facts import Events, Floats, Integers, Mix, Note, RunFacts
from blockwatt.costs.notes import model_notes
from blockwatt.costs.pipeline import core, memory
from blockwatt.errors import BlockwattError

__all__ = [
    "DEFAULT_MODEL",
    "MODELS",
    "Breakdown",
    "Floats",
    "Integers",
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


class Prices(NamedTuple):
    """For one execution of each form or block."""

    cycles: Floats
    seconds: Floats
    joules: Floats


@dataclass(frozen=True, eq=False)
class Breakdown:
    """Prices, and parts that add up to them."""

    device: Device
    model: str
    blocks: Prices
    cycle_parts: dict[str, Floats]
    energy_parts: dict[str, Floats]
    activity: Activity
    #: The part of the time that is spent waiting for main memory, and so ignores the clock.
    memory_seconds: Floats

    def sweep(self, counts: NDArray[Any], frequencies_hz: Sequence[float]) -> Prices:
        """The totals of blocks run `counts` times, at each of the frequencies."""

        def total(each: Floats) -> float:
            return float((each * counts).sum())

        frequencies = np.array(frequencies_hz, np.float64)
        change_hz = frequencies - self.device.frequency_hz
        cycles = total(self.blocks.cycles) + total(self.memory_seconds) * change_hz
        if self.model == "pipeline":
            activity = Activity(*map(total, self.activity))
            joules = [
                sum(energy_parts(self.device, activity._replace(cycles=each), hz).values())
                for each, hz in zip(cycles.tolist(), frequencies.tolist(), strict=True)
            ]
            return Prices(cycles, cycles / frequencies, np.array(joules, np.float64))
        static = total(self.energy_parts["static"]) if "static" in self.energy_parts else 0.0
        saved = static * change_hz / frequencies
        return Prices(cycles, cycles / frequencies, total(self.blocks.joules) - saved)


@dataclass(frozen=True, eq=False)
class RunPrices(Breakdown):
    """Arrays are by block, for one execution: the mean over the run."""

    mix: Mix
    notes: list[Note]
    rates: memory.Rates | None

    def rows(self, blocks: Integers, counts: NDArray[Any], events: Events) -> Breakdown:
        """The totals of rows, each some executions of a block and the events that those met."""

        def of_rows(each: Floats) -> Floats:
            return each[blocks] * counts  # type: ignore[no-any-return]

        instructions = of_rows(self.activity.instructions)
        issue = of_rows(self.cycle_parts["issue"])
        if self.rates is None:
            energy = {part: of_rows(each) for part, each in self.energy_parts.items()}
            return _fixed(self.device, self.model, issue, instructions, energy)
        stalls = of_rows(self.cycle_parts["stalls"])
        rates = self.rates.of_rows(blocks, counts, events)
        return _pipelined(self.device, issue, stalls, instructions, rates)

    def instructions(self) -> Prices:
        """By row of the mix. A block's rows add up to its price."""
        device, mix = self.device, self.mix
        if self.model != "pipeline":
            forms = price_forms(device, self.model, mix.forms)
            return Prices(*(each[mix.form_index] * mix.count for each in forms))
        cycle, energy = self.cycle_parts, self.energy_parts
        usual = core.form_cycles(device, mix.forms)
        # The small share lets a block with no load still own its missed fetches.
        accesses = memory.by_class(mix, memory.ACCESSES) + 1e-9
        branches = memory.by_class(mix, memory.ASSUMED_MISPREDICTIONS) + 1e-12
        cycles = (
            _share_out(mix, cycle["issue"] + cycle["stalls"], usual)
            + _share_out(mix, cycle["misses"], accesses)
            + _share_out(mix, cycle["mispredictions"], branches)
        )
        joules_a_cycle = (energy["cycles"] + energy["static"]) / self.blocks.cycles.clip(1e-300)
        joules = (
            cycles * joules_a_cycle[mix.block_index]
            + _share_out(mix, energy["instructions"], _weights(device, mix.forms))
            + _share_out(mix, energy["l1"] + energy["l2"] + energy["dram"], accesses)
        )
        return Prices(cycles, cycles / device.frequency_hz, joules)


def price_run(device: Device, model: str, facts: RunFacts) -> RunPrices:
    mix = facts.mix
    if _checked(model) == "pipeline":
        issue, stalls, notes = core.core_cycles(device, facts)
        rates, more = memory.mean_rates(device, facts)
        priced = _pipelined(device, issue, stalls, mix.add_up(_weights(device, mix.forms)), rates)
        return RunPrices(**vars(priced), mix=mix, notes=[*notes, *more], rates=rates)
    cycles, parts = _fixed_costs(device, model, mix.forms)
    energy = {part: mix.add_up(joules) for part, joules in parts.items()}
    priced = _fixed(device, model, mix.add_up(cycles), mix.add_up(np.ones(len(cycles))), energy)
    return RunPrices(**vars(priced), mix=mix, notes=[], rates=None)


def price_forms(device: Device, model: str, forms: Sequence[str]) -> Prices:
    """Under the pipeline model, only a guess: it knows nothing of what runs around them."""
    cycles, parts = _fixed_costs(device, _checked(model), forms)
    return Prices(cycles, cycles / device.frequency_hz, _sum(parts))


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


def _pipelined(
    device: Device, issue: Floats, stalls: Floats, instructions: Floats, rates: memory.Rates
) -> Breakdown:
    waits = memory.penalties(device, rates)
    parts = {
        "issue": issue,
        "stalls": stalls,
        "misses": waits.l2_cycles + waits.memory_seconds * device.frequency_hz,
        "mispredictions": waits.misprediction_cycles,
    }
    cycles = _sum(parts)
    activity = Activity(
        cycles, instructions, rates.accesses, waits.l2_accesses, waits.dram_accesses
    )
    energy = energy_parts(device, activity)
    prices = Prices(cycles, cycles / device.frequency_hz, _sum(energy))
    return Breakdown(device, "pipeline", prices, parts, energy, activity, waits.memory_seconds)


def _fixed(
    device: Device, model: str, cycles: Floats, instructions: Floats, energy: dict[str, Floats]
) -> Breakdown:
    none = np.zeros(len(cycles))
    prices = Prices(cycles, cycles / device.frequency_hz, _sum(energy))
    activity = Activity(cycles, instructions, none, none, none)
    return Breakdown(device, model, prices, {"issue": cycles}, energy, activity, none)


def _fixed_costs(
    device: Device, model: str, forms: Sequence[str]
) -> tuple[Floats, dict[str, Floats]]:
    """By form: cycles, and joules by part."""
    if model == "pipeline":
        cycles = core.form_cycles(device, forms)
        return cycles, energy_parts(device, Activity(cycles, _weights(device, forms), 0, 0, 0))
    if model == "category":
        cycles, power_w = _category_figures(device, forms)
        return cycles, {"instructions": cycles / device.frequency_hz * power_w}
    seconds = device.cpi / device.frequency_hz
    parts = {
        "cycles": seconds * device.core_power_w,
        "static": seconds * device.memory_static_power_w,
        "dram": device.memory_access_share * device.memory_access_energy_j,
    }
    each = np.ones(len(forms))
    return device.cpi * each, {part: joules * each for part, joules in parts.items()}


def _category_figures(device: Device, forms: Sequence[str]) -> tuple[Floats, Floats]:
    categories = [device.category(device.category_of(form)) for form in forms]
    cycles = np.array([category.cycles for category in categories], np.float64)
    return cycles, np.array([category.power_w for category in categories], np.float64)


def _weights(device: Device, forms: Sequence[str]) -> Floats:
    """Each form's energy, against that of one cycle at the core's power."""
    cycles, power_w = _category_figures(device, forms)
    return cycles * (power_w / device.core_power_w)


def _share_out(mix: Mix, by_block: Floats, form_weights: Floats) -> Floats:
    each: Floats = by_block / mix.add_up(form_weights).clip(1e-300)
    return np.asarray(each[mix.block_index] * form_weights[mix.form_index] * mix.count, np.float64)


def _sum(parts: dict[str, Floats]) -> Floats:
    first, *rest = parts.values()
    return sum(rest, first)


def _checked(model: str) -> str:
    if model not in MODELS:
        raise BlockwattError(f"unknown model {model!r}; choose one of {', '.join(MODELS)}")
    return model
