"""Puts the core's work and the events' penalties together, as parts and as terms of energy."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from blockwatt.base.arrays import Array, Floats
from blockwatt.base.events import PENALTY_PARTS
from blockwatt.costs.devices.kernel_work import KERNEL
from blockwatt.costs.models.facts import ACCESSES, Counters
from blockwatt.costs.models.kernel import KernelWork
from blockwatt.costs.models.pipeline.penalties import Blocks, Penalties
from blockwatt.costs.models.prices import OWN, TYPED, Breakdown, Columns, Prices, sum_of
from blockwatt.costs.models.terms import COUNTERS, TERMS, Activity, joules_by_term
from blockwatt.costs.models.typed import TypedWork


class Work(NamedTuple):
    """What the core does when every access hits. Only `typed` has what typed figures charge."""

    issue: Floats
    stalls: Floats
    #: Each weighted by its class.
    instructions: Floats
    typed: TypedWork | None
    kernel: KernelWork | None = None


@dataclass(frozen=True, eq=False)
class Parts(Breakdown):
    untyped: Activity
    typed: TypedWork | None
    kernel: KernelWork | None
    moved_bytes: Floats

    @classmethod
    def of(cls, penalties: Penalties, work: Work, met: Counters, blocks: Blocks) -> "Parts":
        device, events = penalties.device, penalties.charge(met, blocks)
        parts = {"issue": work.issue, "stalls": work.stalls, **events.cycles}
        counted = met | {
            "cycles": sum_of(parts.values()),
            "instructions": work.instructions,
            "l1_accesses": met[ACCESSES],
            **events.accesses,
        }
        activity = {name: counted[name] for name in COUNTERS}
        cycles, terms = counted["cycles"], joules_by_term(device, activity)
        if work.typed:
            parts[TYPED], terms[TYPED] = work.typed.cycles, work.typed.joules(device)
            cycles = cycles + work.typed.cycles
        if work.kernel:
            parts[KERNEL], terms[KERNEL] = work.kernel.cycles, work.kernel.joules(device)
            cycles = cycles + work.kernel.cycles
        prices, apart = Prices.on(device, cycles, sum_of(terms.values())), (work.typed, work.kernel)
        return cls(device, prices, parts, terms, activity, *apart, events.memory_bytes)

    @property
    def memory_bytes(self) -> Floats:
        return self.moved_bytes

    def joules_of(self, part: str) -> Floats:
        if part in (TYPED, KERNEL):
            return self.energy_parts[part]
        a_cycle = sum_of(self._terms_of(None)) / self.untyped["cycles"].clip(1e-300)
        return sum_of([self.cycle_parts[part] * a_cycle, *self._terms_of(part)])

    def met(self) -> Columns:
        accessing = (name for name, term in TERMS.items() if term.counter == "l1_accesses")
        columns: Columns = {(OWN, "joules"): sum_of(self.energy_parts[name] for name in accessing)}
        for part in PENALTY_PARTS:
            columns[part, "cycles"] = self.cycle_parts[part]
            columns[part, "joules"] = self.joules_of(part)
        return columns

    def activity(self, counts: Array) -> tuple[Activity, float]:
        totals, typed = self._totals(counts)
        if typed is None:
            return totals, 0.0
        more = {name: totals[name] + total for name, total in typed.activity.items()}
        return totals | more, float(self.device.seconds(typed.watt_cycles))

    def _terms_of(self, part: str | None) -> list[Floats]:
        return [self.energy_parts[name] for name, term in TERMS.items() if term.part == part]

    def _totals(self, counts: Array) -> tuple[dict[str, Any], TypedWork | None]:
        totals = {name: (each * counts).sum() for name, each in self.untyped.items()}
        for name, each in self.kernel.activity.items() if self.kernel else ():
            totals[name] += (each * counts).sum()
        return totals, self.typed and TypedWork(*((each * counts).sum() for each in self.typed))
