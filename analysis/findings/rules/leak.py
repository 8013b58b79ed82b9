"""Many blocks from one function that were never freed."""

from collections.abc import Iterator

from blockwatt.analysis.findings.grouping import by_function, part_of_cost
from blockwatt.analysis.findings.rule import Lead, Limits, Rule, Subject, at_stake, count, size
from blockwatt.analysis.heap.unseen import unseen_frees
from blockwatt.base import units

_ADVICE = "Free each after its last use. If all are needed until the end, suppress this."


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    for function, sites in by_function(subject.heap.of_exited(subject.graph)).items():
        made = sum(site.count for site in sites)
        left = sum(site.left_count for site in sites)
        left_bytes = sum(site.left_bytes for site in sites)
        if not left or left < limits["count"] or left_bytes < limits["size"]:
            continue
        cost = part_of_cost(sites, lambda site: site.left_count)
        worst = max(sites, key=lambda site: site.left_bytes)
        evidence = f"{left:,} of {made:,} blocks, {units.size(left_bytes)}, were not freed at exit"
        place = subject.branch_of(worst.block_id)
        if suspects := unseen_frees(subject.graph, left):
            evidence += f", unless by {suspects}, which is not followed"
        yield Lead(function, place, cost.cycles, cost.joules, evidence, _ADVICE)


RULE = Rule(_find, {**at_stake(0, 0), "count": count(100), "size": size(64 << 10)}, ("heap",))
