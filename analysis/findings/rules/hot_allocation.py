"""Many objects that are freed soon after they were made."""

from collections.abc import Iterator

from blockwatt.analysis.findings.grouping import by_function, part_of_cost
from blockwatt.analysis.findings.rule import Lead, Limits, Rule, Subject, at_stake, count
from blockwatt.analysis.heap.managed import allocator_costs
from blockwatt.analysis.heap.sites import Site
from blockwatt.base import units

_ADVICE = "Make it once outside the loop and reuse it, or keep it on the stack."
_MANAGED_ADVICE = "Reuse the object, or keep it from escaping so that the JIT can drop it."


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    yield from _native(subject, limits)
    yield from _managed(subject)


def _native(subject: Subject, limits: Limits) -> Iterator[Lead]:
    def short_lived(site: Site) -> int:
        return sum(n for power, n in site.lifetimes.items() if 2**power <= limits["lifetime"])

    for function, sites in by_function(subject.heap.sites(subject.graph)).items():
        brief = sum(map(short_lived, sites))
        if not brief or brief < limits["count"]:
            continue
        cost = part_of_cost(sites, short_lived)
        worst = max(sites, key=short_lived)
        evidence = (
            f"{units.count(brief)} blocks of about {units.size(worst.bytes // max(worst.count, 1))}"
            f", each freed within {units.count(limits['lifetime'])} instructions"
        )
        place = subject.branch_of(worst.block_id)
        yield Lead(function, place, cost.cycles, cost.joules, evidence, _ADVICE)


def _managed(subject: Subject) -> Iterator[Lead]:
    for row in allocator_costs(subject.part, subject.graph):
        if row.compiled:
            evidence = (
                f"about {row.memory_share:.0%} of allocation, by {units.count(row.calls)} runtime "
                "calls; inlined allocation is not seen"
            )
            place, cost = subject.branch_of(row.block_id), row.cost
            yield Lead(row.function_id, place, cost.cycles, cost.joules, evidence, _MANAGED_ADVICE)


RULE = Rule(_find, {**at_stake(), "count": count(1000), "lifetime": count(2**16)})
