"""The screen that says what bounds one loop or block."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from blockwatt.analysis.loops.bounds import (
    CALLS,
    INNER_LOOPS,
    KERNEL,
    MEMORY,
    MISPREDICTIONS,
    Bounding,
    Bounds,
    Subject,
    why_no_bounds,
)
from blockwatt.analysis.loops.loops import Loops, loops_of
from blockwatt.analysis.run.profile import Blame
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.source.targets import targets
from blockwatt.base import units
from blockwatt.base.arrays import Ints, run_starts
from blockwatt.base.errors import BlockwattError
from blockwatt.engine.store.read.shapes import NONE

#: An instruction with fewer cycles than this in the chain is not marked.
_MARKED_CYCLES = 0.02


@dataclass(frozen=True)
class Step:
    """An instruction. Its figures are for one iteration of the loop, or one run of the block."""

    pc: int
    text: str
    #: The name of the place that it calls or branches to.
    target: str | None
    file: str | None
    line: int | None
    executions: float
    cycles: float
    #: What it adds to the chain, and to each of the busiest ports.
    chain_cycles: float
    port_cycles: float
    memory_cycles: float
    misprediction_cycles: float

    @property
    def in_chain(self) -> bool:
        return self.chain_cycles >= _MARKED_CYCLES * min(self.executions, 1)


@dataclass(frozen=True)
class Explained:
    #: "loop" or "block".
    what: str
    name: str
    function_id: int
    #: Its iterations or executions.
    times: int
    core: str
    bounds: Bounds
    #: A loop's own, without those of its inner loops.
    steps: list[Step]
    #: Of a block, the innermost loop that holds it: the block at its head, and its depth.
    loop: tuple[int, int] | None = None

    @property
    def each(self) -> str:
        return "an iteration" if self.what == "loop" else "a run"

    @property
    def verdict(self) -> str:
        bounds, names = self.bounds, ", ".join(self.bounds.bound)
        return (
            f"{units.count(bounds.cycles)} cycles {self.each}, bound by {names}: "
            f"at most {units.count(bounds.gain)} ({bounds.gain_share:.0%}) to gain."
        )


def bounds_of(loops: Loops, chosen: Ints) -> dict[int, Bounds]:
    """Of those of these loops that went round."""
    subjects = dict(_subjects(loops, chosen))
    if not subjects or why_no_bounds(loops.profile):
        return {}
    entries = np.concatenate([subject.entries for subject in subjects.values()])
    bounding = _bounding(loops, loops.blame, entries)
    return {loop: bounding.bounds(subject) for loop, subject in subjects.items()}


def explain_loop(q: Question, block_id: int, depth: int) -> Explained:
    """The one of that depth that has this block at its head."""
    loops = loops_of(q)
    chosen = np.flatnonzero((loops.block == block_id) & (loops.nest.depth == depth))
    for _, subject in _subjects(loops, chosen):
        return _explained(loops, loops.blame, subject, "loop", block_id)
    raise BlockwattError("the loop has no iterations in this part of the run")


def explain_block(q: Question, block_id: int) -> Explained:
    loops, code = loops_of(q), q.profile.facts.code
    if not code.instructions[block_id]:
        raise BlockwattError("that block stands for work, and has no instructions to bound it")
    if not (times := int(q.selection.block_counts[block_id])):
        raise BlockwattError("the block did not run in this part of the run")
    blame = q.profile.blame(q.selection, np.arange(len(code)) == block_id)
    (loop,) = loops.of_blocks(np.array([block_id]))
    around = None if loop == NONE else (int(loops.block[loop]), int(loops.nest.depth[loop]))
    subject = Subject(np.arange(len(blame.row)), times, {})
    return _explained(loops, blame, subject, "block", block_id, around)


def _subjects(loops: Loops, chosen: Ints) -> Iterator[tuple[int, Subject]]:
    order = np.argsort(loops.of_entry, kind="stable")
    starts = np.searchsorted(loops.of_entry[order], np.arange(len(loops) + 1))
    own, nested, inclusive = loops.own.cycles, loops.nested.cycles, loops.inclusive.cycles
    calls = inclusive - nested
    # What an inner loop calls is that loop's.
    inner = loops.nest.parent != NONE
    np.subtract.at(calls, loops.nest.parent[inner], calls[inner])
    for loop in chosen[(loops.priced_iterations[chosen] > 0) & loops.ran[chosen]].tolist():
        called = max(float(calls[loop]), 0)
        kernel = min(float(loops.kernel_cycles[loop]), called)
        within = float(inclusive[loop] - own[loop]) - called
        beyond = {INNER_LOOPS: within, CALLS: called - kernel, KERNEL: kernel}
        entries = order[starts[loop] : starts[loop + 1]]
        yield loop, Subject(entries, int(loops.priced_iterations[loop]), beyond)


def _bounding(loops: Loops, blame: Blame, entries: Ints) -> Bounding:
    return Bounding(loops.profile, loops.selection, blame, entries, loops.nodes.repeats)


def _explained(
    loops: Loops,
    blame: Blame,
    subject: Subject,
    what: str,
    block_id: int,
    around: tuple[int, int] | None = None,
) -> Explained:
    if reason := why_no_bounds(loops.profile):
        raise BlockwattError(reason)
    code, (entries, times, _) = loops.nodes.code, subject
    bounding = _bounding(loops, blame, entries)
    bounds = bounding.bounds(subject)
    # Blocks overlap, so an instruction may have several entries.
    addresses = loops.nodes.address_of_row[blame.row[entries]]
    order = np.argsort(addresses, kind="stable")
    groups = np.split(entries[order], run_starts(addresses[order])[1:])
    rows = blame.row[[group[0] for group in groups]]
    steps = []
    texts = list(loops.structure.texts(rows.tolist()).values())
    listed = groups, texts, targets(loops.graph, rows, texts), loops.calls.places(rows)
    for group, text, target, at in zip(*listed, strict=True):
        needs = bounding.needs(group, times)
        executions, cycles, memory, mispredictions = (
            float(column[group].sum()) / times
            for column in (*blame.costs[:2], bounding.waits[MEMORY], bounding.waits[MISPREDICTIONS])
        )
        figures = needs.chain, needs.on_ports(bounds.ports), memory, mispredictions
        steps.append(Step(at.pc, text, target, at.file, at.line, executions, cycles, *figures))
    (name,) = code.names(np.array([block_id]))
    function_id = int(loops.graph.block_function[block_id])
    return Explained(what, name, function_id, times, bounding.device.name, bounds, steps, around)
