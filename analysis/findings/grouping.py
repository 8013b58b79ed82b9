"""Gathers what several rules gather: heap sites, and calls of the compiler's helpers."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from blockwatt.analysis.calls.tree import as_cost
from blockwatt.analysis.findings.rule import Subject
from blockwatt.analysis.heap.sites import Site
from blockwatt.analysis.run.snapshots import Cost


@dataclass
class HelperCalls:
    """One function's. The block and the helper are those of its costliest calls."""

    block: int
    helper: str
    calls: int = 0
    cycles: float = 0.0
    joules: float = 0.0


def by_function(sites: Iterable[Site]) -> dict[int, list[Site]]:
    found: defaultdict[int, list[Site]] = defaultdict(list)
    for site in sites:
        found[site.function_id].append(site)
    return found


def part_of_cost(sites: list[Site], blocks: Callable[[Site], int]) -> Cost:
    """The allocator's, for so many of each site's blocks."""
    return as_cost(np.sum([s.cost * blocks(s) / max(s.count, 1) for s in sites], axis=0))


def helper_calls(subject: Subject, names: re.Pattern[str]) -> dict[int, HelperCalls]:
    """By the function that called, where that is no helper itself."""
    graph, sites = subject.graph, subject.graph.call_tree.sites
    helpers = np.array([bool(names.fullmatch(name)) for name in graph.names], np.bool_)
    rows = np.flatnonzero(helpers[sites.callee] & ~helpers[sites.caller] & (sites.calls > 0))
    found: dict[int, HelperCalls] = {}
    for row in rows[np.argsort(-sites.costs.cycles[rows])].tolist():
        first = HelperCalls(int(sites.call_block[row]), graph.names[sites.callee[row]])
        at = subject.branch_of(first.block)
        owner = subject.owners[at] if isinstance(at, int) else sites.caller[row]
        calls = found.setdefault(int(owner), first)
        calls.calls += int(sites.calls[row])
        calls.cycles += sites.costs.cycles[row]
        calls.joules += sites.costs.joules[row]
    return found
