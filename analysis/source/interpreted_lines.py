"""Divides an interpreted function's own cost among its lines, by the instructions of each."""

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.run.profile import Blame, Causes, Costs, MissCounts
from blockwatt.base.arrays import Ints, add_up, joined, pair, ratios, rounded_together, unpair


def by_line(graph: Graph, blame: Blame) -> tuple[Blame, Ints]:
    """With an entry for each such line, and the line of every entry: 0 for native code.

    Where an interpreter's lines are not followed, all goes to the function's first.
    """
    functions = np.flatnonzero(graph.is_interpreted[blame.block])
    if not len(functions):
        return blame, np.zeros(len(blame.block), np.int64)
    counted = graph.line_counts()
    keys, instructions = add_up(pair(counted.block, counted.line), counted.instructions)
    block, counted_line = unpair(keys)
    which, row = joined(blame.block, block)
    whole = np.setdiff1d(np.arange(len(blame.block)), which)
    first = np.zeros(len(blame.block), np.int64)
    first[functions] = [graph.interpreted.functions[b][1] for b in blame.block[functions].tolist()]
    part = ratios(instructions, np.bincount(block, instructions)[block])[row]

    order = np.argsort(np.append(whole, which), kind="stable")
    entry = np.append(whole, which)[order]
    line = np.append(first[whole], counted_line[row])[order]
    part = np.append(np.ones(len(whole)), part)[order]
    executed, *rest = (column[entry] * part for column in blame.costs)
    misses = blame.misses
    divided = Blame(
        blame.block[entry],
        blame.row[entry],
        Costs(rounded_together(executed), *rest),
        Causes({name: cycles[entry] * part for name, cycles in blame.causes.items()}),
        misses and MissCounts({n: rounded_together(misses[n][entry] * part) for n in misses}),
    )
    return divided, line


def line_entries(graph: Graph, block: Ints, line: Ints) -> Ints:
    """For each interpreted block, in order: the entry of the line whose calls it makes, or -1."""
    entries = np.flatnonzero(graph.is_interpreted[block])
    places = zip(graph.block_function[block[entries]].tolist(), line[entries].tolist(), strict=True)
    entry_of = dict(zip(places, entries.tolist(), strict=True))
    # A function's own block makes those whose line is not known, and its `pc` is 0.
    calling, code = np.flatnonzero(graph.is_interpreted), graph.profile.facts.code
    places = zip(graph.block_function[calling].tolist(), code.pc[calling].tolist(), strict=True)
    return np.array([entry_of.get(place, -1) for place in places], np.int64)
