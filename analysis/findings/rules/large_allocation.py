"""Large blocks that are made and freed again and again."""

from collections.abc import Iterator

from blockwatt.analysis.findings.grouping import by_function, part_of_cost
from blockwatt.analysis.findings.rule import Lead, Limits, Rule, Subject, at_stake, count, size
from blockwatt.analysis.heap.sites import Site
from blockwatt.base import units

_ADVICE = "Keep one block and reuse it; each new one also costs the kernel page faults."
#: Blocks that were all live at once could not have been one.
_TURNOVER = 2


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    def large(site: Site) -> tuple[int, int]:
        rows = [row for power, row in site.sizes.items() if 2**power > limits["size"]]
        return sum(int(row[0]) for row in rows), sum(int(row[1]) for row in rows)

    peak = subject.heap.totals(subject.graph).peak_bytes
    for function, sites in by_function(subject.heap.sites(subject.graph)).items():
        blocks, total = map(sum, zip(*map(large, sites), strict=True))
        if not blocks or blocks < limits["count"] or total < _TURNOVER * peak:
            continue
        cost = part_of_cost(sites, lambda site: large(site)[0])
        worst = max(sites, key=lambda site: large(site)[1])
        evidence = (
            f"{units.count(blocks)} blocks of about {units.size(total // blocks)}: "
            f"{units.size(total)} in all, for a heap whose peak is {units.size(peak)}"
        )
        place = subject.branch_of(worst.block_id)
        yield Lead(function, place, cost.cycles, cost.joules, evidence, _ADVICE)


RULE = Rule(_find, {**at_stake(0, 0), "size": size(128 << 10), "count": count(20)}, ("heap",))
