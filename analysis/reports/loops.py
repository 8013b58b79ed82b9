"""The report by loop."""

from dataclasses import dataclass, replace
from posixpath import basename

import numpy as np

from blockwatt.analysis.loops.bounds import Bounds, why_no_bounds
from blockwatt.analysis.loops.explain import bounds_of
from blockwatt.analysis.loops.loops import Loops, loops_of
from blockwatt.analysis.reports.kind import MISSES, Answer, Kind, costs, shares
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost, Misses
from blockwatt.analysis.table.model import (
    ADDRESS,
    AMOUNT,
    COUNT,
    ID,
    JOULES,
    NAME,
    PATH,
    SECONDS,
    SHARE,
    TALLY,
    TEXT,
    Field,
    Unit,
)
from blockwatt.base.arrays import Ints, smallest
from blockwatt.engine.store.read.shapes import NONE

#: Bounds take time to work out, so only so many of the first rows have them.
_BOUNDED = 100


@dataclass(frozen=True)
class LoopRow:
    loop_id: int
    #: The block at its head, as are `name` and `pc`.
    block_id: int
    name: str
    pc: int
    function_id: int
    function: str
    image: str
    #: Of its condition.
    file: str | None
    line: int | None
    #: 1 for an outermost loop of its function.
    depth: int
    parent_id: int | None
    parent: str | None
    entries: int
    iterations: int
    #: Inclusive, or else nested.
    cycles_per_iteration: float | None
    #: Of its own instructions, as are the misses.
    cost: Cost
    share: float
    misses: Misses | None
    #: With its inner loops.
    nested: Cost
    #: With what they call, too. None if the run has no calls.
    inclusive: Cost | None
    inclusive_share: float | None
    bounds: Bounds | None

    @property
    def key(self) -> tuple[int, int]:
        """The same while a live run grows, which `loop_id` is not."""
        return self.block_id, self.depth

    @property
    def label(self) -> str:
        is_inlined = not self.name.startswith(self.function)
        return f"{self.function} in {self.name}" if is_inlined else self.name

    @property
    def source(self) -> str | None:
        return self.file and f"{basename(self.file)}:{self.line}"

    @property
    def iterations_per_entry(self) -> float | None:
        return self.iterations / self.entries if self.entries else None


def ranked(loops: Loops, limit: int | None = None) -> Ints:
    """Those that ran, the costliest first."""
    ran = np.flatnonzero(loops.ran)
    return ran[smallest(-loops.own.joules[ran], limit)]


def _loops(q: Question) -> Answer[LoopRow]:
    loops = loops_of(q)
    code, graph, nest, chosen = loops.nodes.code, loops.graph, loops.nest, ranked(loops, q.limit)
    blocks, parents = loops.block[chosen], nest.parent[chosen]
    bounds, share_of = bounds_of(loops, chosen[:_BOUNDED]), shares(q)
    misses = loops.misses.at(chosen).each() if loops.misses else [None] * len(chosen)
    own, nested, inclusive = (
        each.at(chosen).each() for each in (loops.own, loops.nested, loops.inclusive)
    )
    times = loops.priced_iterations.tolist()
    columns = zip(
        chosen.tolist(),
        blocks.tolist(),
        code.names(blocks),
        loops.places(chosen),
        parents.tolist(),
        code.names(loops.block[parents]),
        own,
        misses,
        nested,
        inclusive,
        strict=True,
    )
    rows = [
        LoopRow(
            loop_id=loop,
            block_id=block,
            name=name,
            pc=int(code.pc[block]),
            image=code.images[int(code.image_id[block])],
            **place._asdict(),
            depth=int(nest.depth[loop]),
            parent_id=None if parent == NONE else parent,
            parent=None if parent == NONE else parent_name,
            entries=int(loops.entries[loop]),
            iterations=int(loops.iterations[loop]),
            cycles_per_iteration=whole.cycles / times[loop] if times[loop] else None,
            cost=cost,
            share=share_of(cost),
            misses=met,
            nested=inner,
            inclusive=whole if graph.has_calls else None,
            inclusive_share=share_of(whole) if graph.has_calls else None,
            bounds=bounds.get(loop),
        )
        for loop, block, name, place, parent, parent_name, cost, met, inner, whole in columns
    ]
    notes = [*loops.notes(), *filter(None, [why_no_bounds(q.profile)])]
    return Answer(rows, notes, matched=int(loops.ran.sum()))


def _more(name: str, title: str, shown: int | None) -> tuple[Field, ...]:
    def figure(field: str, unit: Unit, priority: int | None = None) -> Field:
        def value(row: LoopRow) -> object:
            return getattr(getattr(row, name), field, None)

        return Field(f"{name}_{field}", unit, f"{title} {field}", priority, value)

    return (
        figure("instructions", COUNT),
        figure("cycles", AMOUNT, shown),
        figure("seconds", SECONDS),
        figure("joules", JOULES),
    )


def _gain_cycles(row: LoopRow) -> float | None:
    return row.bounds.gain * row.iterations if row.bounds else None


LOOPS = Kind(
    _loops,
    (
        Field("name", NAME, "loop", label=lambda row: row.label),
        Field("loop_id", ID, priority=None),
        Field("block_id", ID, priority=None),
        Field("pc", ADDRESS, "PC", 14),
        Field("function", NAME, priority=None),
        Field("image", PATH, priority=13),
        Field("file", PATH, "source", 1, label=lambda row: row.source or ""),
        Field("line", ID, priority=None),
        Field("depth", COUNT, priority=5),
        Field("parent_id", ID, priority=None),
        Field("parent", NAME, priority=12),
        Field("entries", TALLY, priority=2),
        Field("iterations", TALLY, "iters"),
        Field("iterations_per_entry", AMOUNT, "iter/entry", 9),
        Field("cycles_per_iteration", AMOUNT, "cyc/iter"),
        *costs(instructions=None, cycles=8, seconds=None, joules=7),
        *_more("nested", "nested", None),
        *_more("inclusive", "incl", 11),
        Field("inclusive_share", SHARE, "incl", 3),
        Field("bound", TEXT, priority=1, of=lambda row: row.bounds and row.bounds.bound[0]),
        Field("gain_share", SHARE, "gain", 4, lambda row: row.bounds and row.bounds.gain_share),
        Field("gain_cycles", AMOUNT, priority=None, of=_gain_cycles),
        *(replace(each, priority=None) for each in MISSES),
    ),
    summed=False,
    legend=[
        "Share is of a loop's own instructions. Incl and cyc/iter have its inner loops and calls."
    ],
)
