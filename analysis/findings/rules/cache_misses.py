"""Functions that wait for memory."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from blockwatt.analysis.calls.analysis import CallAnalysis
from blockwatt.analysis.findings.rule import Lead, Limits, Rule, Subject, at_stake, fraction
from blockwatt.base import units
from blockwatt.base.arrays import Ints

_DATA_ADVICE = "Walk memory in order, shrink the data, or work on it in blocks that fit."
_CODE_ADVICE = "Move rare paths out of it, or build with profile-guided optimization."
_OUTER = (("l2_misses", "L2"), ("l3_misses", "L3"))
_ACCESSES = ("load", "load multiple", "load and operate", "read modify write", "string")


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    graph, penalty = subject.graph, subject.branches.penalty("misses")
    misses = subject.profile.block_misses(subject.selection)
    assert misses
    kept = subject.in_one_place(penalty.cycles)
    cycles, joules, whole = (
        subject.by_function(figures * kept) for figures in (*penalty, graph.block_costs.cycles)
    )
    counts = {name: subject.by_function(by_block * kept) for name, by_block in misses.items()}
    loads = subject.branches.in_classes(*_ACCESSES)
    for function in subject.notable(cycles, limits):
        waiting = cycles[function] / whole[function]
        if waiting < limits["waiting"]:
            continue
        own = {name: int(each[function]) for name, each in counts.items()}
        l1i, l1d = own["l1i_misses"], own["l1d_misses"]
        first = f"{units.count(l1i)} L1I" if l1i > l1d else f"{units.count(l1d)} L1D"
        outer = (f"{units.count(own[name])} {level}" for name, level in _OUTER if name in own)
        *nearer, last = first, *outer
        levels = f"{', '.join(nearer)} and {last}" if nearer else last
        evidence = f"{levels} misses take {waiting:.0%} of its cycles"
        block = subject.costliest_block(function, penalty.cycles)
        ours = np.flatnonzero(loads & (subject.code.instruction_block == block) & (l1i <= l1d))
        place = _likeliest(subject, function, ours) if len(ours) else subject.branches.first[block]
        advice = _CODE_ADVICE if l1i > l1d else _DATA_ADVICE
        yield Lead(function, int(place), cycles[function], joules[function], evidence, advice)


def _likeliest(subject: Subject, function: int, loads: Ints) -> int:
    """Misses are counted by block. Its first loads tend to fetch pointers, as do inlined getters,
    so this takes the last load from the file that most of the function is in."""
    calls = subject.part(CallAnalysis)
    whole = calls.places(np.flatnonzero(subject.instruction_function == function))
    ((file, _),) = Counter(place.file for place in whole).most_common(1)
    own = loads[[place.file == file for place in calls.places(loads)]]
    return int((own if len(own) else loads)[-1])


RULE = Rule(_find, {**at_stake(), "waiting": fraction(0.25)}, ("caches",), edits_code=True)
