"""Cuts a run's hot code into loops and straight paths, each with the number of times that it ran.

The cut depends on the run alone, so it is made once for all devices.
"""

from collections import defaultdict
from math import ceil
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Floats
from blockwatt.costs.models.facts import RunFacts
from blockwatt.costs.models.pipeline import typical
from blockwatt.costs.models.pipeline.flow import Block, Flow, ending, flow_of

#: Blocks are scheduled, hottest first, until they make up this share of the work,
COVERAGE = 0.999
#: or until the traces hold this many instructions. That bounds the time that pricing takes.
BUDGET = 12_000
#: A block with this share of the run is worth a larger budget, and more rounds of its loop.
HOT_SHARE, HOT_BUDGET = 0.002, 40_000
MAX_BLOCKS = 4_000
#: Blocks in one trace: more in a loop that begins in a hot block.
_LONGEST, _HOT_LONGEST = 12, 96
#: A block starts no more traces once they account for this share of its executions.
_ENOUGH, _HOT_ENOUGH = 0.3, 0.9
#: A way on is followed if it has more than this share of what is left of the first block.
_RAREST, _HOT_RAREST = 1 / 8, 1 / 64
#: A loop is short if it runs fewer instructions than this each time that it is entered.
_SHORT = 2_000
#: Instructions of a short loop that are written out where it is entered, and of all of them.
_UNROLLED, _UNROLLED_BUDGET = 128, 6_000


class Code(NamedTuple):
    """A block as it is scheduled."""

    text: str
    forms: tuple[str, ...]
    size: int
    #: Whether it is left by a jump, rather than for the next address.
    jumps: bool


class Trace(NamedTuple):
    blocks: tuple[int, ...]
    code: tuple[Code, ...]
    #: Whether the first block follows the last.
    loops: bool
    hot: bool
    times: float

    @property
    def length(self) -> int:
        return sum(len(block.forms) for block in self.code)


def of(facts: RunFacts) -> list[Trace]:
    return facts.keep("traces", lambda: cut(facts))


def cut(facts: RunFacts) -> list[Trace]:
    blocks, hot = _hottest(facts)
    return _unrolled(_follow(blocks, flow_of(facts, blocks), hot), blocks)


def _follow(blocks: dict[int, Block], flow: Flow, hot_blocks: set[int]) -> list[Trace]:
    left = {block_id: float(block.times) for block_id, block in blocks.items()}
    traces: list[Trace] = []
    spent = 0
    for seed, block in blocks.items():
        hot = seed in hot_blocks
        while left[seed] > block.times * (1 - (_HOT_ENOUGH if hot else _ENOUGH)):
            if spent >= (HOT_BUDGET if hot else BUDGET):
                return traces
            path, loops, count = _walk(seed, flow, left, hot)
            nexts = [*path[1:], path[0] if loops else None]
            code = []
            for one, after in zip(path, nexts, strict=True):
                left[one] -= count
                if after is not None:
                    flow[one][after] -= count
                code.append(_code(blocks, one, after, flow))
                spent += len(code[-1].forms)
            trace = Trace(tuple(path), tuple(code), loops, hot, count)
            traces.append(_from_its_head(trace, blocks) if loops else trace)
    return traces


def _unrolled(traces: list[Trace], blocks: dict[int, Block]) -> list[Trace]:
    """Move a short loop's rounds into the traces that enter it, to be timed with their start."""
    passing: defaultdict[int, list[int]] = defaultdict(list)
    for index, trace in enumerate(traces):
        for block_id in set(trace.blocks):
            passing[block_id].append(index)
    left = {block_id: float(block.times) for block_id, block in blocks.items()}
    spent = 0
    for index, first_cut in enumerate(list(traces)):
        for block_id in first_cut.blocks:
            left[block_id] -= first_cut.times
        loop = traces[index]
        head = _head(first_cut, blocks) if loop.loops and loop.hot else None
        if head is None or (entries := left[head]) < 1:
            continue
        # Sampled edges may leave a whole number of rounds a little short.
        rounds, length = int(loop.times / entries + 0.1), loop.length
        if not 0 < rounds * length < _SHORT or length > _UNROLLED:
            continue
        rounds, times = min(rounds, ceil(_UNROLLED / length)), loop.times
        for outer in passing[head]:
            if outer > index and spent < _UNROLLED_BUDGET:
                traces[outer] = _with_rounds(traces[outer], loop, rounds)
                times -= rounds * traces[outer].times
                spent += rounds * length
        traces[index] = loop._replace(times=times)
    return [trace for trace in traces if trace.times > 1e-6]


def _head(loop: Trace, blocks: dict[int, Block]) -> int | None:
    """The lowest block that it branches back to. A function that it only calls is not its own."""
    heads = [
        (blocks[block_id].pc, block_id)
        for before, block_id in zip(loop.blocks[-1:] + loop.blocks, loop.blocks, strict=False)
        if blocks[block_id].pc <= blocks[before].pc
        and ending(blocks[before])[0] in ("branch", "conditional branch")
    ]
    return min(heads)[1] if heads else None


def _from_its_head(loop: Trace, blocks: dict[int, Block]) -> Trace:
    """A round then works out its addresses before it uses them."""
    head = _head(loop, blocks)
    at = 0 if head is None else loop.blocks.index(head)
    return loop._replace(
        blocks=loop.blocks[at:] + loop.blocks[:at], code=loop.code[at:] + loop.code[:at]
    )


def _with_rounds(outer: Trace, loop: Trace, rounds: int) -> Trace:
    at = outer.blocks.index(loop.blocks[0])
    return outer._replace(
        blocks=outer.blocks[:at] + loop.blocks * rounds + outer.blocks[at:],
        code=outer.code[:at] + loop.code * rounds + outer.code[at:],
        hot=True,
    )


def _code(blocks: dict[int, Block], one: int, after: int | None, flow: Flow) -> Code:
    block = blocks[one]
    if after is None:
        after = max(flow[one], key=flow[one].__getitem__, default=None)
    jumps = after is None or blocks[after].pc != block.pc + block.size
    return Code(block.text, block.forms, block.size, jumps)


def _walk(
    seed: int, flow: Flow, left: dict[int, float], hot: bool
) -> tuple[list[int], bool, float]:
    """Follow the busiest way on from `seed`. The first loop that it runs into is the trace."""
    path, counts = [seed], [left[seed]]
    longest, least = (_HOT_LONGEST, _HOT_RAREST) if hot else (_LONGEST, _RAREST)
    while len(path) <= longest:
        onward = flow[path[-1]]
        count, after = max([(min(n, left[b]), b) for b, n in onward.items()], default=(0, 0))
        if count <= least * left[seed]:
            break
        if after in path:
            start = path.index(after)
            return path[start:], True, min([count, *counts[start + 1 :]])
        path.append(after)
        counts.append(count)
    return path[:_LONGEST], False, min(counts[:_LONGEST])


def _hottest(facts: RunFacts) -> tuple[dict[int, Block], set[int]]:
    """The blocks worth scheduling, hottest first, and those of them that are hot."""
    mix = facts.mix
    lengths = np.bincount(mix.block_index, minlength=mix.block_count)

    def shares(counts: Array) -> Floats:
        instructions = counts.astype(np.float64) * lengths
        waits = counts * typical.misses(facts).every
        total = max(float(instructions.sum()), 1)
        # A chase of pointers may be few instructions and much of the time, so that counts too.
        found: Floats = instructions / total + waits / (total + waits.sum())
        return found

    work = shares(facts.counts)
    if facts.in_spans:
        # A request is priced as well as if nothing else had been traced.
        work = np.maximum(work, shares(np.minimum(facts.in_spans(), facts.counts)))
    order = np.argsort(-work, kind="stable")[: min(np.count_nonzero(work), MAX_BLOCKS)]
    before = work[order].cumsum() - work[order]
    hot = work >= HOT_SHARE
    fits = lengths[order].cumsum() - lengths[order] < np.where(hot[order], HOT_BUDGET, BUDGET)
    order = order[(work.sum() - before > 1 - COVERAGE) & fits]
    ids = order.tolist()
    ends = lengths.cumsum()[order]
    columns = (ends - lengths[order], ends, facts.image_ids[order], facts.pcs[order])
    rows = zip(
        *(c.tolist() for c in (*columns, facts.sizes[order], facts.counts[order])), strict=True
    )
    texts = facts.disassembly(ids) if ids else []
    name = mix.forms.__getitem__
    return {
        block_id: Block(text, tuple(map(name, mix.form_index[start:end].tolist())), *rest)
        for block_id, text, (start, end, *rest) in zip(ids, texts, rows, strict=True)
    }, set(order[hot[order]].tolist())
