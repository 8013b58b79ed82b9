"""Calls through a pointer that keep changing their target."""

from collections import defaultdict
from collections.abc import Iterator

from blockwatt.analysis.findings.rule import Lead, Limits, Rule, Subject, at_stake, count, fraction
from blockwatt.analysis.reports.indirect import IndirectSite, indirect_sites
from blockwatt.base import units

_ADVICE = "Group the objects by type, or test for the commonest and call it directly."


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    found: defaultdict[int, list[IndirectSite]] = defaultdict(list)
    for site in indirect_sites(subject.question):
        if len(site.targets) >= limits["targets"] and site.targets[0].share <= limits["commonest"]:
            found[site.function_id].append(site)
    for function, sites in found.items():
        worst = max(sites, key=lambda site: site.cost.cycles)
        evidence = f"{units.count(worst.calls)} calls to {len(worst.targets)} targets"
        if worst.mispredictions is not None:
            evidence += f", {min(worst.mispredictions / worst.calls, 1):.0%} mispredicted"
        evidence += f"; {worst.targets[0].share:.0%} go to {worst.targets[0].name}"
        cycles = sum(site.cost.cycles for site in sites)
        joules = sum(site.cost.joules for site in sites)
        place = subject.branch_of(worst.block_ids[0])
        yield Lead(function, place, cycles, joules, evidence, _ADVICE)


RULE = Rule(
    _find,
    {**at_stake(), "targets": count(3), "commonest": fraction(0.9)},
    ("calls",),
    edits_code=True,
)
