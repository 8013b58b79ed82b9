"""Branches that the predictor cannot learn."""

from collections.abc import Iterator

from blockwatt.analysis.findings.rule import (
    Lead,
    Limits,
    Rule,
    Subject,
    at_stake,
    fraction,
    greatest,
)
from blockwatt.analysis.reports.indirect import indirect_sites
from blockwatt.base import units

_ADVICE = "Replace it with arithmetic or a select, or make its outcome more regular."
_JUMP_ADVICE = "Dispatch less often: join common cases, or group the work by kind."


def _find(subject: Subject, limits: Limits) -> Iterator[Lead]:
    branches, counts = subject.branches, subject.selection.block_counts
    misses = subject.profile.block_misses(subject.selection)
    assert misses
    missed = misses["mispredictions"]
    jumps = branches.in_classes("indirect branch")[branches.last]
    # Those are the business of polymorphic-call.
    for site in indirect_sites(subject.question):
        jumps[list(site.branch_block_ids)] = False
    chosen = jumps | branches.in_classes("conditional branch")[branches.last]
    chosen &= (missed >= limits["rate"] * counts) & (missed > 0)
    every = branches.penalty("mispredictions")
    chosen &= subject.in_one_place(every.cycles * chosen)
    cycles, joules, wrong = (
        subject.by_owner(branches.last[chosen], each[chosen]) for each in (*every, missed)
    )
    for function in subject.notable(cycles, limits):
        block = greatest(every.cycles, chosen & (subject.owners[branches.last] == function))
        own, kind = missed[block], "jump" if jumps[block] else "branch"
        evidence = (
            f"{units.count(wrong[function])} mispredictions; this {kind} has {units.count(own)}, "
            f"and is wrong {min(own / counts[block], 1):.0%} of the time"
        )
        advice, place = _JUMP_ADVICE if jumps[block] else _ADVICE, subject.branch_of(block)
        yield Lead(function, place, cycles[function], joules[function], evidence, advice)


RULE = Rule(_find, {**at_stake(), "rate": fraction(0.1)}, ("caches",), edits_code=True)
