"""The pipeline model, as the rest of Blockwatt sees it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from blockwatt.base.arrays import Array, Floats
from blockwatt.base.quantities import format_frequency
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.figures import PIPELINE_FIGURES
from blockwatt.costs.devices.voltages import voltage_at
from blockwatt.costs.models import notes
from blockwatt.costs.models.facts import ACCESSES, Counters, Integers, Note, RunFacts
from blockwatt.costs.models.model import Model, RunPrices
from blockwatt.costs.models.pipeline import core, memory
from blockwatt.costs.models.pipeline.parts import Parts, Work
from blockwatt.costs.models.pipeline.shares import Shares, energy_weights
from blockwatt.costs.models.prices import TYPED, Breakdown, Columns
from blockwatt.costs.models.terms import TERMS, joules_by_term
from blockwatt.costs.models.typed import TypedFigures, TypedWork


class PipelineModel(Model):
    uses_events = apportions = uses_categories = True
    sections = frozenset({"timings", *(key.partition(".")[0] for key in PIPELINE_FIGURES)})

    def price_run(self, device: Device, facts: RunFacts) -> RunPrices:
        issue, stalls, estimated = core.core_cycles(device, facts)
        rates, assumed = memory.mean_rates(device, facts)
        shares = Shares(device, facts.mix, issue, stalls, rates[ACCESSES])
        work = shares.work()
        mean = Parts.of(device, work, shares.untyped(rates, slice(None)))
        return _PipelineRun(self, device, facts.mix, mean, estimated + assumed, work, rates, shares)

    def _form_costs(self, device: Device, forms: Sequence[str]) -> tuple[Floats, dict[str, Floats]]:
        cycles, figures = core.form_cycles(device, forms), TypedFigures.of(device, forms)
        own = {"cycles": cycles, "instructions": energy_weights(device, forms), "l1_accesses": 0}
        typed, untyped = figures.charge(own), ~figures.either
        terms = {term: joules * untyped for term, joules in joules_by_term(device, own).items()}
        return cycles * untyped + typed.cycles, terms | {TYPED: typed.joules(device)}

    def _describe(self, device: Device) -> str:
        checked = device.validation or "not validated against a real chip"
        return f"Pipeline model of {device.name}: {checked}."

    def _assumptions(self, device: Device, counts: Counter[str]) -> list[Note]:
        return [*_term_notes(device), *notes.undefined(device, counts), *_voltage_notes(device)]


@dataclass(frozen=True, eq=False)
class _PipelineRun(RunPrices):
    #: These two are by block, for one execution.
    work: Work
    rates: Counters
    shares: Shares

    def rows(self, blocks: Integers, counts: Array, met: Counters) -> Breakdown:
        def of_rows(each: Floats) -> Floats:
            total: Floats = each[blocks] * counts
            return total

        issue, stalls, instructions = map(of_rows, self.work[:3])
        typed = self.work.typed and TypedWork(*map(of_rows, self.work.typed))
        usual = {name: of_rows(each) for name, each in self.rates.items() if name not in met}
        work = Work(issue, stalls, instructions, typed)
        return Parts.of(self.device, work, self.shares.untyped(usual | met, blocks))

    def _charged(self, counts: Array, met: Columns, rows: slice) -> Columns:
        return self.shares.charged(counts, met, rows)


def _term_notes(device: Device) -> list[Note]:
    figures = {figure.key: figure for figure in device.figures()}
    used = [figures[term.key] for term in TERMS.values() if figures[term.key].value]
    assumed = [each.key.removeprefix("energy.") for each in used if each.basis == "assumed"]
    if not assumed:
        return []
    terms = "all" if len(assumed) == len(used) else ", ".join(assumed)
    return [Note("assumed", f"Assumed energy terms of {device.name}: {terms}.")]


def _voltage_notes(device: Device) -> list[Note]:
    if device.scaled_from_hz is None:
        return []
    known = [frequency_hz for frequency_hz, _ in device.voltages]
    text = (
        f"At {format_frequency(device.frequency_hz)} the core is taken to run at "
        f"{voltage_at(device, device.frequency_hz):.3g} V"
    )
    if not known or not known[0] <= device.frequency_hz <= known[-1]:
        text += ", since the device lists no voltage for that frequency"
    return [Note("frequency", f"{text}.")]
