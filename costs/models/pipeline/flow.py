"""Which of a run's hot blocks followed which, and how often."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Flags, Floats, ratios
from blockwatt.costs.isa import class_of
from blockwatt.costs.models.facts import Edges, Integers, RunFacts

_FITTING_ROUNDS = 30
_TARGET = re.compile(r"[ #](0x[0-9a-f]+|\d+)$")


class Block(NamedTuple):
    text: str
    forms: tuple[str, ...]
    image_id: int
    pc: int
    size: int
    times: int


#: By block: how often each other block came next.
Flow = dict[int, dict[int, float]]


def flow_of(facts: RunFacts, blocks: dict[int, Block]) -> Flow:
    """From the run's edges, and for a block that has none, from its branch and the counts."""
    flow: Flow = {}
    if facts.edges is not None and len(facts.edges.count):
        chosen = np.zeros(facts.mix.block_count, bool)
        chosen[list(blocks)] = True
        sources, targets, counts = _touching(facts, facts.edges, chosen)
        leaving = np.bincount(sources, counts, facts.mix.block_count)
        flow = {block_id: {} for block_id in blocks if leaving[block_id]}
        keep = chosen[sources] & chosen[targets] & (counts > 0)
        rows = (column[keep].tolist() for column in (sources, targets, counts))
        for source, target, count in zip(*rows, strict=True):
            flow[source][target] = count
        # Edges may be sampled, but a block's own count is exact.
        for source, onward in flow.items():
            scale = blocks[source].times / float(leaving[source])
            flow[source] = {target: onward[target] * scale for target in sorted(onward)}
    if len(flow) < len(blocks):
        flow = _guessed_flow(blocks) | flow
    return flow


def _touching(facts: RunFacts, edges: Edges, chosen: Flags) -> tuple[Integers, Integers, Floats]:
    """Each edge that leaves or enters a chosen block, once."""
    size, keep = len(chosen), chosen[edges.from_block] | chosen[edges.to_block]
    keys = edges.from_block[keep].astype(np.int64) * size + edges.to_block[keep]
    keys, rows = np.unique(keys, return_inverse=True)
    sources, targets = np.divmod(keys, size)
    counts = np.bincount(rows, edges.count[keep], len(keys)).astype(np.float64)
    if any(unit.standard_error for unit in facts.units):
        # A loop is found only if as much enters each block as leaves it, as its exact count says.
        sides = [
            (np.unique(ends, return_inverse=True)[1], facts.counts[ends], chosen[ends])
            for ends in (targets, sources)
        ]
        for end, exact, known in sides * _FITTING_ROUNDS:
            counts *= np.where(known, ratios(exact, np.bincount(end, counts)[end]), 1)
    return sources, targets, counts


def _guessed_flow(blocks: dict[int, Block]) -> Flow:
    at = {(block.image_id, block.pc): block_id for block_id, block in reversed(blocks.items())}
    leads: dict[int, list[int]] = {}
    calls, returns = [], set()
    #: Where each block leads within its function.
    within: defaultdict[int, list[int]] = defaultdict(list)
    for block_id, block in blocks.items():
        kind, address = ending(block)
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


def _share(leads: dict[int, list[int]], blocks: dict[int, Block]) -> Flow:
    """Split each block's executions between its ways on, so that none is entered too often."""
    room = {block_id: float(block.times) for block_id, block in blocks.items()}
    entrances = Counter(way for ways in leads.values() for way in ways)
    flow: Flow = {}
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


def ending(block: Block) -> tuple[str, int]:
    """The class of the block's branch, if any, and the address that it names, or -1."""
    # A delay slot may follow the branch.
    for back, form in enumerate(block.forms[:-3:-1], 1):
        kind = class_of(form)
        if kind.endswith(("branch", "call", "return")):
            target = _TARGET.search(block.text.rsplit("\n", 2)[-back])
            return kind, int(target[1], 0) if target else -1
    return "", -1
