"""The pipeline model, as the rest of Blockwatt sees it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from blockwatt.base.arrays import Array, Floats, ratios
from blockwatt.base.quantities import format_frequency
from blockwatt.costs.devices import power
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.figures import PIPELINE_FIGURES
from blockwatt.costs.devices.voltages import voltage_at
from blockwatt.costs.models import notes
from blockwatt.costs.models.causes import Blamed, Sites
from blockwatt.costs.models.facts import ACCESSES, Blend, Counters, Integers, RunFacts
from blockwatt.costs.models.kernel import KernelWork, estimate_notes
from blockwatt.costs.models.model import Asked, Model, RunPrices
from blockwatt.costs.models.pipeline import core, strings
from blockwatt.costs.models.pipeline.miss_weights import miss_weights
from blockwatt.costs.models.pipeline.parts import Parts, Work
from blockwatt.costs.models.pipeline.penalties import Penalties
from blockwatt.costs.models.pipeline.shares import Shares, energy_weights
from blockwatt.costs.models.prices import TYPED, Breakdown, Columns
from blockwatt.costs.models.rates import mean_rates
from blockwatt.costs.models.terms import joules_by_term
from blockwatt.costs.models.typed import TypedFigures, TypedWork


class PipelineModel(Model):
    uses_events = apportions = uses_categories = True
    sections = frozenset({"timings", *(key.partition(".")[0] for key in PIPELINE_FIGURES)})

    def price_run(self, device: Device, facts: RunFacts) -> RunPrices:
        issue, stalls, estimated = core.core_cycles(device, facts)
        scheduled = issue + stalls
        issue, stalls = strings.with_real_rates(device, facts, issue, stalls)
        rates, assumed = mean_rates(device, facts)
        shares = Shares(device, facts.mix, issue, stalls, rates[ACCESSES])
        work = shares.work()._replace(kernel=KernelWork.of(device, facts))
        assumed += estimate_notes(device, facts)
        penalties, every = Penalties(device, facts, rates, issue + stalls), slice(None)
        mean = Parts.of(penalties, work, shares.untyped(rates, every), every)
        kept = work, rates, shares, penalties, scheduled
        return _PipelineRun(self, device, facts, mean, estimated + assumed, *kept)

    def _form_costs(self, device: Device, forms: Sequence[str]) -> tuple[Floats, dict[str, Floats]]:
        cycles, figures = core.form_cycles(device, forms), TypedFigures.of(device, forms)
        own = {"cycles": cycles, "instructions": energy_weights(device, forms), "l1_accesses": 0}
        typed, untyped = figures.charge(own), ~figures.either
        terms = {term: joules * untyped for term, joules in joules_by_term(device, own).items()}
        return cycles * untyped + typed.cycles, terms | {TYPED: typed.joules(device)}

    def _describe(self, device: Device) -> str:
        checked = device.validation or "not validated against a real chip"
        return f"Pipeline model of {device.name}: {checked}."

    def _assumptions(self, device: Device, counts: Counter[str]) -> Iterator[str]:
        yield f"The power of {device.name} {power.sentence(device)}."
        yield from notes.undefined(device, counts)
        if device.scaled_from_hz is not None:
            hertz, points = device.frequency_hz, device.voltages
            volts = voltage_at(device, hertz)
            text = f"At {format_frequency(hertz)} the core is taken to run at {volts:.3g} V"
            if not points or not points[0][0] <= hertz <= points[-1][0]:
                text += ", since the device lists no voltage for that frequency"
            yield f"{text}."


@dataclass(frozen=True, eq=False)
class _PipelineRun(RunPrices):
    #: These two are by block, for one execution.
    work: Work
    rates: Counters
    shares: Shares
    penalties: Penalties
    #: By block, its issue and stalls before `rep` instructions got their own rates.
    scheduled: Floats

    @property
    def blends(self) -> list[Blend]:
        return self.penalties.blends

    def within(self, blocks: Integers, counts: Array, met: Counters) -> RunPrices:
        return replace(self, penalties=self.penalties.within(blocks, counts, met))

    def rows(self, blocks: Integers, counts: Array, met: Counters) -> Breakdown:
        def of_rows(each: Floats) -> Floats:
            total: Floats = each[blocks] * counts
            return total

        issue, stalls, instructions = map(of_rows, self.work[:3])
        typed = self.work.typed and TypedWork(*map(of_rows, self.work.typed))
        usual = {name: of_rows(each) for name, each in self.rates.items() if name not in met}
        kernel = self.work.kernel and KernelWork(*map(of_rows, self.work.kernel))
        work = Work(issue, stalls, instructions, typed, kernel)
        return Parts.of(self.penalties, work, self.shares.untyped(usual | met, blocks), blocks)

    def miss_weights(self, sites: Sites) -> tuple[Floats, Floats]:
        return miss_weights(self.facts, self.penalties, sites)[1:]

    def _charged(self, counts: Array, met: Columns, rows: Integers) -> Columns:
        return self.shares.charged(counts, met, rows)

    def _blamed(self, asked: Asked) -> Iterator[Blamed]:
        # Not at the top: most prices are never divided.
        from blockwatt.costs.models.pipeline.blame import Blamer

        added = ratios(self.shares.cycles - self.scheduled, self.shares.cycles).clip(0)
        usual = self.mean.cycle_parts["misses"]
        return Blamer(self.facts, self.shares, self.penalties, asked).parts(added, usual)
