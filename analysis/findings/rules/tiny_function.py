"""Functions so short that the call costs more than the body."""

from collections.abc import Iterator

import numpy as np

from blockwatt.analysis.findings.rule import Lead, Limits, Rule, Subject, at_stake, count
from blockwatt.analysis.reports.indirect import indirect_sites
from blockwatt.base import units
from blockwatt.base.arrays import sum_by

_ADVICE = "Let it be inlined: define it in a header, or build with -flto."


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    graph, sites, branches = subject.graph, subject.graph.call_tree.sites, subject.branches
    # Inlining cannot take out a call through a pointer, unless that has one target.
    indirect = indirect_sites(subject.question)
    varying = [block for site in indirect if len(site.targets) > 1 for block in site.block_ids]
    direct = (sites.call_block >= 0) & ~np.isin(sites.call_block, varying)
    calls = sum_by(sites.callee[direct], sites.calls[direct], len(graph.names))
    each = graph.inclusive.instructions / np.maximum(graph.calls, 1)
    tiny = (calls >= max(limits["calls"], 1)) & (each <= limits["instructions"])
    returns = branches.in_classes("return")
    returning = branches.instruction_costs.at(returns)
    returning = returning.by(subject.instruction_function[returns], len(graph.names))
    for function in map(int, np.flatnonzero(tiny)):
        if graph.frames.is_system(function) or graph.unnamed[function]:
            continue
        rows = np.flatnonzero(direct & (sites.callee == function))
        blocks = sites.call_block[rows]
        calling = branches.instruction_costs.at(branches.last[np.unique(blocks)]).total()
        part = calls[function] / graph.calls[function]
        busiest = sites.caller[rows[np.argmax(sites.calls[rows])]]
        evidence = (
            f"{units.count(calls[function])} calls of {each[function]:.3g} instructions each, "
            f"most from {graph.names[busiest]}"
        )
        yield Lead(
            function,
            int(branches.first[sites.callee_block[rows[0]]]),
            calling.cycles + part * returning.cycles[function],
            calling.joules + part * returning.joules[function],
            evidence,
            _ADVICE,
        )


RULE = Rule(
    _find,
    {**at_stake(), "calls": count(10_000), "instructions": count(5)},
    ("calls",),
    of_whole=True,
)
