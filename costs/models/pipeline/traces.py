"""Cuts a run's hot code into loops and straight paths, each with the number of times that it ran.

The cut depends on the run alone, so it is made once for all devices.
"""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from blockwatt.costs.isa import class_of
from blockwatt.costs.models.facts import RunFacts

#: Blocks are scheduled, hottest first, until they make up this share of the instructions run,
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

_TARGET = re.compile(r"[ #](0x[0-9a-f]+|\d+)$")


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


class _Block(NamedTuple):
    text: str
    forms: tuple[str, ...]
    image_id: int
    pc: int
    size: int
    times: int


#: By block: how often each other block came next.
_Flow = dict[int, dict[int, float]]


def cut(facts: RunFacts) -> list[Trace]:
    blocks, total = _hottest(facts)
    flow = _flow(facts, blocks)
    left = {block_id: float(block.times) for block_id, block in blocks.items()}
    traces: list[Trace] = []
    spent = 0
    for seed, block in blocks.items():
        hot = block.times * len(block.forms) >= HOT_SHARE * total
        while left[seed] > block.times * (1 - (_HOT_ENOUGH if hot else _ENOUGH)):
            if spent >= (HOT_BUDGET if hot else BUDGET):
                return traces
            path, loops, count = _walk(seed, flow, left, _HOT_LONGEST if hot else _LONGEST)
            nexts = [*path[1:], path[0] if loops else None]
            code = []
            for one, after in zip(path, nexts, strict=True):
                left[one] -= count
                if after is not None:
                    flow[one][after] -= count
                code.append(_code(blocks, one, after, flow))
                spent += len(code[-1].forms)
            traces.append(Trace(tuple(path), tuple(code), loops, hot, count))
    return traces


def _code(blocks: dict[int, _Block], one: int, after: int | None, flow: _Flow) -> Code:
    block = blocks[one]
    if after is None:
        after = max(flow[one], key=flow[one].__getitem__, default=None)
    jumps = after is None or blocks[after].pc != block.pc + block.size
    return Code(block.text, block.forms, block.size, jumps)


def _walk(
    seed: int, flow: _Flow, left: dict[int, float], longest: int
) -> tuple[list[int], bool, float]:
    """Follow the busiest way on from `seed`. The first loop that it runs into is the trace."""
    path, counts = [seed], [left[seed]]
    least = left[seed] / 8
    while len(path) <= longest:
        onward = flow[path[-1]]
        count, after = max([(min(n, left[b]), b) for b, n in onward.items()], default=(0, 0))
        if count <= least:
            break
        if after in path:
            start = path.index(after)
            return path[start:], True, min([count, *counts[start + 1 :]])
        path.append(after)
        counts.append(count)
    return path[:_LONGEST], False, min(counts[:_LONGEST])


def _hottest(facts: RunFacts) -> tuple[dict[int, _Block], float]:
    """The blocks worth scheduling, hottest first, and the instructions of the whole run."""
    mix = facts.mix
    lengths = np.bincount(mix.block_index, minlength=mix.block_count)
    work = facts.counts.astype(np.float64) * lengths
    total = float(work.sum())
    order = np.argsort(-work, kind="stable")[: min(np.count_nonzero(work), MAX_BLOCKS)]
    before = work[order].cumsum() - work[order]
    fits = lengths[order].cumsum() - lengths[order] < np.where(
        work[order] >= HOT_SHARE * total, HOT_BUDGET, BUDGET
    )
    order = order[(before < COVERAGE * total) & fits]
    ids = order.tolist()
    ends = lengths.cumsum()[order]
    columns = (ends - lengths[order], ends, facts.image_ids[order], facts.pcs[order])
    rows = zip(
        *(c.tolist() for c in (*columns, facts.sizes[order], facts.counts[order])), strict=True
    )
    texts = facts.disassembly(ids) if ids else []
    name = mix.forms.__getitem__
    return {
        block_id: _Block(text, tuple(map(name, mix.form_index[start:end].tolist())), *rest)
        for block_id, text, (start, end, *rest) in zip(ids, texts, rows, strict=True)
    }, total


def _flow(facts: RunFacts, blocks: dict[int, _Block]) -> _Flow:
    """From the run's edges, and for a block that has none, from its branch and the counts."""
    flow: _Flow = {}
    if facts.edges is not None and len(facts.edges.count):
        sources, targets, counts = facts.edges
        leaving = np.bincount(sources, counts, facts.mix.block_count)
        chosen = np.zeros(facts.mix.block_count, bool)
        chosen[list(blocks)] = True
        flow = {block_id: {} for block_id in blocks if leaving[block_id]}
        keep = chosen[sources] & chosen[targets] & (counts > 0)
        # Whole numbers add up to the same sum in any order of rows.
        for source, target, count in zip(*(c[keep].tolist() for c in facts.edges), strict=True):
            flow[source][target] = flow[source].get(target, 0) + count
        # Edges may be sampled, but a block's own count is exact.
        for source, onward in flow.items():
            scale = blocks[source].times / float(leaving[source])
            flow[source] = {target: onward[target] * scale for target in sorted(onward)}
    if len(flow) < len(blocks):
        flow = _guessed_flow(blocks) | flow
    return flow


def _guessed_flow(blocks: dict[int, _Block]) -> _Flow:
    at = {(block.image_id, block.pc): block_id for block_id, block in reversed(blocks.items())}
    leads: dict[int, list[int]] = {}
    calls, returns = [], set()
    #: Where each block leads within its function.
    within: defaultdict[int, list[int]] = defaultdict(list)
    for block_id, block in blocks.items():
        kind, address = _ending(block)
        target = at.get((block.image_id, address))
        following = at.get((block.image_id, block.pc + block.size))
        ways = {"": [following], "conditional branch": [target, following]}.get(kind, [target])
        found = leads[block_id] = list(dict.fromkeys(way for way in ways if way is not None))
        if kind == "return":
            returns.add(block_id)
        elif kind != "call":
            within[block_id] = found
        elif following is not None:
            within[block_id] = [following]
            if target is not None:
                calls.append((target, following, block.times))
    flow = _share(leads, blocks)
    for callee, following, count in calls:
        reached = [callee]
        for block_id in reached:
            if len(reached) < 32:
                reached += [after for after in within[block_id] if after not in reached]
            if block_id in returns:
                flow[block_id][following] = min(count, blocks[block_id].times)
    return flow


def _share(leads: dict[int, list[int]], blocks: dict[int, _Block]) -> _Flow:
    """Split each block's executions between its ways on, so that none is entered too often."""
    room = {block_id: float(block.times) for block_id, block in blocks.items()}
    entrances = Counter(way for ways in leads.values() for way in ways)
    flow: _Flow = {}
    # Blocks with no choice go first, and so does a way that nothing else leads to.
    for block_id in sorted(leads, key=lambda block_id: len(leads[block_id])):
        count = float(blocks[block_id].times)
        flow[block_id] = {}
        ways = sorted(leads[block_id], key=lambda way: (entrances[way] > 1, room[way]))
        for way in ways:
            is_guess = way != ways[-1] and entrances[way] > 1
            most = max(count / 2, count - room[ways[-1]]) if is_guess else count
            flow[block_id][way] = share = min(most, room[way])
            room[way] -= share
            count -= share
    return flow


def _ending(block: _Block) -> tuple[str, int]:
    """The class of the block's branch, if any, and the address that it names, or -1."""
    # A delay slot may follow the branch.
    for back, form in enumerate(block.forms[:-3:-1], 1):
        kind = class_of(form)
        if kind.endswith(("branch", "call", "return")):
            target = _TARGET.search(block.text.rsplit("\n", 2)[-back])
            return kind, int(target[1], 0) if target else -1
    return "", -1
