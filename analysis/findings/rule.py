"""What a rule is made of, and what it may look at."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.calls.frames import is_system_site
from blockwatt.analysis.heap.usage import HeapProfile
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.source.analysis import CallAnalysis
from blockwatt.base.arrays import Array, Flags, Floats, Ints, sum_by
from blockwatt.base.quantities import COUNT, SHARE, SIZE, Quantity
from blockwatt.engine.symbols.inlines import NO_SITE

_COUNT = replace(COUNT, whole=False)
#: About half a function.
_NEAR_BYTES = 256

Limits = Mapping[str, float]
#: A row of the code's instructions, or the file and line of interpreted code.
Where = int | tuple[str, int] | None


class Threshold(NamedTuple):
    default: float
    quantity: Quantity


def count(default: float) -> Threshold:
    return Threshold(default, _COUNT)


def size(default: int) -> Threshold:
    return Threshold(default, SIZE)


def fraction(default: float) -> Threshold:
    return Threshold(default, SHARE)


def at_stake(share: float = 0.01, cycles: float = 100_000) -> dict[str, Threshold]:
    """What every rule has: the least that a finding must have at stake."""
    return {"share": fraction(share), "cycles": count(cycles)}


class Lead(NamedTuple):
    """What a rule found in one function."""

    function: int
    where: Where
    cycles: float
    joules: float
    evidence: str
    advice: str
    #: What its share is of beyond the code's own energy: the kernel's if assumed, or idle energy.
    more_joules: float = 0.0


class Subject:
    """One selection of a run, priced."""

    def __init__(self, question: Question) -> None:
        self.question, self.source, self.part = question, question.source, question.part
        self.profile, self.selection = question.profile, question.selection
        self.code = self.profile.facts.code
        self.calls = self.part(CallAnalysis)
        self.graph = self.calls.graph(self.profile, self.selection)
        self.inlines = self.calls.inlines()
        #: By function id, of inlined ones too.
        self.names = self.inlines.names
        self.branches = self.graph.branches
        self.heap = self.part(HeapProfile)

    @cached_property
    def instruction_function(self) -> Ints:
        return self.graph.block_function[self.code.instruction_block]

    @cached_property
    def own_sites(self) -> Ints:
        return self.inlines.own_sites(is_system_site)

    @cached_property
    def owners(self) -> Ints:
        """By instruction, the function to change: the innermost that is not a library's."""
        inlined = np.append(self.inlines.function, NO_SITE)[self.own_sites]
        return np.where(self.own_sites == NO_SITE, self.instruction_function, inlined)

    def image_of(self, function: int) -> str:
        return self.code.images[self.inlines.image_ids[function]]

    def is_system(self, function: int) -> bool:
        return function < len(self.graph.names) and self.graph.frames.is_system(function)

    def branch_of(self, block: int) -> Where:
        if block < 0:
            return None
        if self.code.instructions[block]:
            return int(self.branches.last[block])
        return self.graph.interpreted.functions.get(block)

    def by_owner(self, instructions: Ints | Flags, values: Array) -> Array:
        return sum_by(self.owners[instructions], values, len(self.names))

    def in_one_place(self, by_block: Floats) -> Flags:
        """All blocks with a name, but of an image's others only the costliest and its
        neighbours: together they are no place to look at."""
        functions, offsets = self.graph.block_function, self.code.file_offset.astype(np.int64)
        kept = ~self.graph.unnamed[functions]
        for function in np.flatnonzero(self.graph.unnamed).tolist():
            near = abs(offsets - offsets[greatest(by_block, functions == function)]) <= _NEAR_BYTES
            kept |= near & (functions == function)
        return kept

    def least_cycles(self, limits: Limits) -> float:
        return max(limits["share"] * self.graph.total.cycles, limits["cycles"])

    def notable(self, cycles: Floats, limits: Limits) -> list[int]:
        """The functions with enough at stake, so that no more get a text."""
        return [*map(int, np.flatnonzero((cycles > 0) & (cycles >= self.least_cycles(limits))))]

    def costliest_instruction(self, among: Flags, owner: int) -> int:
        return greatest(self.branches.instruction_costs.cycles, among & (self.owners == owner))

    def instruction_sums(self, among: Flags) -> tuple[Ints, Floats, Floats]:
        """The executions, cycles and joules of these instructions, by owner."""
        costs = self.branches.instruction_costs.at(among)
        executions, cycles, _, joules = (self.by_owner(among, each) for each in costs)
        return executions, cycles, joules


def greatest(values: Array, among: Flags) -> int:
    return int(np.argmax(np.where(among, values, -1)))


class Rule(NamedTuple):
    find: Callable[[Subject, Limits], Iterable[Lead]]
    #: Those of `at_stake`, and its own.
    thresholds: Mapping[str, Threshold]
    #: What it cannot do without: "calls", "heap", "caches".
    needs: tuple[str, ...] = ()
    #: Whether its advice is to change the very code that it names, which the system's is not for.
    edits_code: bool = False
    #: Whether it is about a whole function, and not about the code at one place in it.
    of_whole: bool = False
