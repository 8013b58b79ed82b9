"""The models under which a form costs the same wherever it runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from blockwatt.base.arrays import Array, Floats
from blockwatt.base.quantities import format_frequency
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.figures import FLAT_FIGURES
from blockwatt.costs.isa import class_of
from blockwatt.costs.models import notes
from blockwatt.costs.models.causes import ISSUE, Blamed
from blockwatt.costs.models.facts import Counters, Integers, RunFacts
from blockwatt.costs.models.kernel import omission_notes
from blockwatt.costs.models.model import Asked, Model, RunPrices
from blockwatt.costs.models.prices import OWN, TYPED, Breakdown, Charges, Columns, Prices, sum_of
from blockwatt.costs.models.typed import TypedFigures


class _FixedModel(Model):
    uses_events = apportions = False

    def price_run(self, device: Device, facts: RunFacts) -> RunPrices:
        mix = facts.mix
        cycles, terms = self._form_costs(device, mix.forms)
        joules = {term: mix.add_up(each) for term, each in terms.items()}
        mean = _OnePart.of(device, mix.add_up(cycles), joules)
        return _FixedRun(self, device, facts, mean, omission_notes(self.name, facts))


class FlatModel(_FixedModel):
    uses_categories = False
    sections = frozenset({"flat", "memory"})

    def _form_costs(self, device: Device, forms: Sequence[str]) -> tuple[Floats, dict[str, Floats]]:
        value, each = device.value, np.ones(len(forms))
        seconds = device.seconds(value("flat.cpi"))
        return value("flat.cpi") * each, {
            "cycles": seconds * value("flat.core_power_w") * each,
            "static": seconds * value("memory.static_power_w") * each,
            "dram": value("memory.access_share") * value("memory.access_energy_j") * each,
        }

    def _describe(self, device: Device) -> str:
        return f"Flat model: every instruction costs {device.value('flat.cpi'):g} cycles."

    def _assumptions(self, device: Device, counts: Counter[str]) -> Iterator[str]:
        used = filter(device.value, FLAT_FIGURES)
        if assumed := [key for key in used if device.source(key).basis == "assumed"]:
            yield f"Assumed for {device.name}: {', '.join(assumed)}."
        yield from _frequency_notes(device)


class CategoryModel(_FixedModel):
    uses_categories = True

    def _form_costs(self, device: Device, forms: Sequence[str]) -> tuple[Floats, dict[str, Floats]]:
        typed = TypedFigures.of(device, forms)
        cycles = np.where(
            np.isnan(typed.cycles), device.class_values("cycles", forms), typed.cycles
        )
        seconds, untyped = device.seconds(cycles), np.isnan(typed.power_w)
        terms = {"instructions": seconds * device.class_values("power_w", forms) * untyped}
        if not untyped.all():
            terms[TYPED] = seconds * np.nan_to_num(typed.power_w)
        return cycles, terms

    def _describe(self, device: Device) -> str:
        return (
            "Category model: fixed costs for the core alone, with no cache misses or memory power."
        )

    def _assumptions(self, device: Device, counts: Counter[str]) -> Iterator[str]:
        assumed: Counter[str] = Counter()
        for form, count in counts.items():
            typed = device.category(device.category_of(form)).typed
            for key, figure in {**device.class_cost(class_of(form)), **typed}.items():
                if figure.source.basis == "assumed":
                    assumed[key.removesuffix("_w")] += count
        if assumed:
            shares = [f"{what} for {notes.share(n, counts)}" for what, n in sorted(assumed.items())]
            yield f"{device.name} has assumed {' and '.join(shares)} of instructions."
        yield from notes.undefined(device, counts)
        yield from _frequency_notes(device)


def _frequency_notes(device: Device) -> Iterator[str]:
    if device.scaled_from_hz is not None:
        old, new = map(format_frequency, (device.scaled_from_hz, device.frequency_hz))
        yield f"Core power is scaled from {old} to {new} in proportion, as at constant voltage."


class _OnePart(Breakdown):
    @classmethod
    def of(cls, device: Device, cycles: Floats, terms: dict[str, Floats]) -> Breakdown:
        prices = Prices.on(device, cycles, sum_of(terms.values()))
        return cls(device, prices, {"issue": cycles}, terms)

    def joules_of(self, part: str) -> Floats:
        return self.blocks.joules


class _FixedRun(RunPrices):
    def rows(self, blocks: Integers, counts: Array, met: Counters) -> Breakdown:
        terms = {term: each[blocks] * counts for term, each in self.mean.energy_parts.items()}
        return _OnePart.of(self.device, self.mean.blocks.cycles[blocks] * counts, terms)

    def _charged(self, counts: Array, met: Columns, rows: Integers) -> Columns:
        mix, each = self.mix, self._forms
        forms, times = mix.form_index[rows], mix.count[rows] * counts[mix.block_index[rows]]
        return {
            (OWN, "cycles"): each.cycles[forms] * times,
            (OWN, "joules"): each.joules[forms] * times,
        }

    def _blamed(self, asked: Asked) -> Iterator[Blamed]:
        mix, rows = self.mix, asked.rows
        own = Charges.on(self.device, self._charged(asked.counts, asked.met, rows)).own
        figures = TypedFigures.of(self.device, mix.forms)
        typed = figures.either[mix.form_index[rows]] & self.model.uses_categories
        cycles = {ISSUE: own.cycles * ~typed, TYPED: own.cycles * typed}
        yield Blamed(mix.block_index[rows].astype(np.int64), rows, own, cycles)

    @cached_property
    def _forms(self) -> Prices:
        return self.model.price_forms(self.device, self.mix.forms)
