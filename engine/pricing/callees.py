"""What others cost while each function was on the stack."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from blockwatt.base.arrays import Array, Floats, Ints
from blockwatt.costs.models.prices import Prices
from blockwatt.engine.pricing.counts import Rates
from blockwatt.engine.pricing.stacks import Stacks, sums
from blockwatt.engine.store.read import calls, code
from blockwatt.engine.store.types import Columns, Readable

#: Some counts, and for one execution of each its instructions and prices, a figure at a time.
_Part = tuple[calls.ContextCounts, Iterable[Floats]]

_ROWS_AT_ONCE = 245_760


def callee_costs(run: Readable, lengths: Ints, each: Prices, rates: Rates | None) -> Columns:
    """Without `rates`, every execution of a block costs `each`."""
    ids, function = np.unique(run.read(code.block_functions()), return_inverse=True)
    contexts = run.read(calls.contexts())
    home = function[contexts.entry_block]
    parts = _context_counts(run, np.array([lengths, *each], np.float64), rates)
    ran_in, ran, totals = _leaf_sums(parts, function, home)
    stacks = Stacks(contexts.parent, home, ran_in, ran)
    own = sums(stacks.node_of_leaf, totals, len(stacks.forest))
    below = stacks.inclusive_by(stacks.forest.with_descendants(own), np.arange(len(ids)), len(ids))
    below -= sums(stacks.function, own, len(ids))
    instructions = np.rint(below[0]).astype(np.int64)
    # A function may call only the kernel, which has no instructions.
    some = (instructions > 0) | (below[1] > 1e-3)
    costs = Prices(*(figures[some] for figures in below[1:]))
    return {"function_id": ids[some], "instructions": instructions[some], **costs._asdict()}


def _context_counts(run: Readable, figures: Floats, rates: Rates | None) -> Iterator[_Part]:
    """In at least one part. Whole, the table would double a recorder's memory."""
    for start in itertools.count(0, _ROWS_AT_ONCE):
        part = range(start, start + _ROWS_AT_ONCE)
        rows = run.read(calls.context_counts_part(part))
        block = rows.block.astype(np.intp)
        if rates:
            lanes = run.read(calls.context_lanes_part(part))
            yield rows, [figures[0].take(block), *rates(lanes, block)]
        else:
            yield rows, (each.take(block) for each in figures)
        if len(block) < _ROWS_AT_ONCE:
            return


def _leaf_sums(rows_and_costs: Iterable[_Part], function: Ints, home: Ints) -> list[Array]:
    """The context, function and totals of what ran. `home` is each context's own function.

    Nearly all ran in that one, and is summed to a leaf for each context.
    """
    size, at_home = len(home), np.zeros((1 + len(Prices._fields), len(home)))
    parts = [(np.arange(size), home, at_home)]
    for rows, costs in rows_and_costs:
        leaf, block = rows.context.astype(np.intp), rows.block.astype(np.intp)
        away = np.flatnonzero(function.take(block) != home.take(leaf))
        leaf[away], executions = size + np.arange(len(away)), rows.executions.astype(np.float64)
        totals = sums(leaf, (each * executions for each in costs), size + len(away))
        at_home += totals[:, :size]
        parts.append((rows.context[away], function[block[away]], totals[:, size:].copy()))
    return [np.concatenate(column, axis=-1) for column in zip(*parts, strict=True)]
