"""What others cost while each function was on the stack, and what interpreters did for it."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from blockwatt.base.arrays import Array, Floats, Ints, no_ints, sum_by
from blockwatt.costs.models.prices import Prices
from blockwatt.engine.pricing.counts import Rates
from blockwatt.engine.pricing.interpreted import Owners
from blockwatt.engine.pricing.stacks import Stacks, sums
from blockwatt.engine.store.read import calls, code
from blockwatt.engine.store.read.interpreted import interpreted
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.store.types import Columns, Readable

#: Some counts, and for one execution of each its instructions and prices, a figure at a time.
_Part = tuple[calls.ContextCounts, Iterable[Floats]]

_ROWS_AT_ONCE = 245_760


def function_costs(
    run: Readable, lengths: Ints, each: Prices, rates: Rates | None, events: Mapping[str, Floats]
) -> dict[str, Columns]:
    """The tables that depend on the code's names. Without `rates`, every execution of a block
    costs `each`. `events` are those of one execution too."""
    ids, function = np.unique(run.read(code.block_functions()), return_inverse=True)
    contexts, found = run.read(calls.contexts()), run.read(interpreted())
    parts = _context_counts(run, np.array([lengths, *each], np.float64), rates)
    moved: Columns = {"function_id": no_ints()}
    if found.functions:
        blocks = run.read(code.blocks())
        is_interpreter = found.is_interpreter(blocks.image_id, blocks.file_offset)
        owners = Owners.find(contexts, found.is_function(len(function)), is_interpreter)
        mover = _Mover(owners, function, len(ids), events)
        callees = _callee_costs(ids, function, owners.renamed(contexts), map(mover.move, parts))
        moved = mover.table(ids, run.read(calls.calls())[1])
    else:
        callees = _callee_costs(ids, function, contexts, parts)
    return {"callee_costs": callees, "moved_costs": moved}


class _Mover:
    """Gives an interpreter's work to the functions that it ran, and notes what each side gains."""

    def __init__(
        self, owners: Owners, function: Ints, functions: int, events: Mapping[str, Floats]
    ) -> None:
        self._owners, self._function, self._events = owners, function, events
        self._names = ["count", "instructions", *Prices._fields, *events]
        self._gains = np.zeros((len(self._names), functions))
        #: By block, and without the events, which follow from the count.
        self._losses = np.zeros((len(self._names) - len(events), len(function)))

    def move(self, part: _Part) -> _Part:
        rows, costs = part[0], list(part[1])
        owner = self._owners.of(rows.context, rows.block)
        moves = np.flatnonzero(owner != NONE)
        block = rows.block.take(moves).astype(np.intp)
        executions = rows.executions.take(moves).astype(np.float64)
        totals = [executions, *(executions * each.take(moves) for each in costs)]
        events = (executions * each.take(block) for each in self._events.values())
        gainer = self._function.take(owner.take(moves))
        self._gains += sums(gainer, itertools.chain(totals, events), self._gains.shape[1])
        self._losses += sums(block, totals, len(self._function))
        return rows._replace(block=np.where(owner == NONE, rows.block, owner)), costs

    def table(self, ids: Ints, called: calls.CallCounts) -> Columns:
        inner = self._owners.inner(called)
        hidden = sum_by(self._function[called.callee_block[inner]], called.calls[inner], len(ids))
        losses = [*self._losses, *(self._losses[0] * each for each in self._events.values())]
        net = self._gains - sums(self._function, losses, len(ids))
        some = net.any(axis=0) | (hidden > 0)
        gains = {
            name: column if name in Prices._fields else np.rint(column).astype(np.int64)
            for name, column in zip(self._names, net[:, some], strict=True)
        }
        return {"function_id": ids[some], "calls": -hidden[some], **gains}


def _callee_costs(
    ids: Ints, function: Ints, contexts: calls.Contexts, parts: Iterable[_Part]
) -> Columns:
    home = function[contexts.entry_block]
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
