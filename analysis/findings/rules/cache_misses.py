"""Functions that wait for memory."""

from collections.abc import Iterator
from posixpath import basename

import numpy as np

from blockwatt.analysis.calls.branches import Penalty
from blockwatt.analysis.findings.rule import (
    Lead,
    Limits,
    Rule,
    Subject,
    at_stake,
    fraction,
    greatest,
)
from blockwatt.analysis.reports.missed import Data, most_missed
from blockwatt.base import units
from blockwatt.base.arrays import sum_by
from blockwatt.costs.models.causes import BANDWIDTH, COHERENCE, FETCH, MISS, TLB, fractions

_DATA_ADVICE = "Walk memory in order, shrink the data, or work on it in blocks that fit."
_CODE_ADVICE = "Move rare paths out of it, or build with profile-guided optimization."
_CAUSES = (MISS, TLB, BANDWIDTH, COHERENCE, FETCH)
_OUTER = (("l2_misses", "L2"), ("l3_misses", "L3"))


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    graph, blame = subject.graph, subject.graph.blame()
    penalty = Penalty(*map(graph.attributed, subject.branches.penalty("misses")))
    assert blame.misses
    kept = subject.in_one_place(penalty.cycles)[blame.block]
    block, row, causes = blame.block[kept], blame.row[kept], blame.causes.at(kept)
    owner = np.where(row >= 0, subject.owners[row], graph.block_function[block])
    missing = (causes[cause] for cause in _CAUSES if cause in causes)
    part = fractions(block, sum(missing, np.zeros(len(row))))
    waits, size = penalty.cycles[block] * part, len(subject.names)
    figures = waits, penalty.joules[block] * part, blame.costs.cycles[kept]
    cycles, joules, whole = (sum_by(owner, each, size) for each in figures)
    counts = blame.misses.at(kept).by(owner, size)
    for function in subject.notable(cycles, limits):
        waiting = min(cycles[function] / whole[function], 1)
        if waiting < limits["waiting"]:
            continue
        own = {name: int(each[function]) for name, each in counts.items()}
        l1i, l1d = own["l1i_misses"], own["l1d_misses"]
        # The interpreter's code is not the function's to change.
        if l1i > l1d and function in graph.sources:
            continue
        first = f"{units.count(l1i)} L1I" if l1i > l1d else f"{units.count(l1d)} L1D"
        outer = (f"{units.count(own[name])} {level}" for name, level in _OUTER if name in own)
        *nearer, last = first, *outer
        levels = f"{', '.join(nearer)} and {last}" if nearer else last
        evidence = f"{levels} misses take {waiting:.0%} of its cycles"
        data = None if l1i > l1d else most_missed(subject.question, subject.owners == function)
        # A name in brackets would not tell the reader where to look.
        if data and not data.name.startswith("["):
            evidence += f", most in {_called(data)}"
        place = int(row[greatest(waits, owner == function)])
        advice = _CODE_ADVICE if l1i > l1d else _DATA_ADVICE
        yield Lead(
            function,
            place if place >= 0 else None,
            cycles[function],
            joules[function],
            evidence,
            advice,
        )


def _called(data: Data) -> str:
    if not (site := data.site):
        return data.name
    place = f"{basename(site.file)}:{site.line}" if site.file else data.name
    return f"what was allocated at {place}"


RULE = Rule(_find, {**at_stake(), "waiting": fraction(0.25)}, ("caches",), edits_code=True)
