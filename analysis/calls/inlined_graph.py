"""A selection's functions, with each inlined function as one of its own."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.inlines import Inlines
from blockwatt.analysis.calls.libraries import library_name
from blockwatt.analysis.calls.splitting import Copies, framed, split
from blockwatt.analysis.calls.tree import CallTree, NodeCalls
from blockwatt.analysis.run.profile import Blame, Costs, MissCounts
from blockwatt.base.arrays import Array, Flags, Ints, joined, pair, ratios, unpair
from blockwatt.engine.store.read.calls import CallCounts, ContextCounts, Contexts
from blockwatt.engine.symbols.inlines import NO_SITE


class InlinedGraph(Graph):
    """Its tree's leaves are not blocks but pieces: a piece is what one site has of a block.

    Pieces are numbered after the blocks and the functions, for which the tree needs ids too.
    """

    def __init__(self, plain: Graph, inlines: Inlines) -> None:
        super().__init__(*plain.made_of)
        self.plain, self.inlines = plain, inlines
        # Costs by instruction are slow to work out, so other blocks stay whole.
        hosts = self._hosts(inlines.of_instruction != NO_SITE)
        entries = plain.blame(hosts)
        whole = np.flatnonzero((self.block_counts > 0) & ~np.isin(self.block_function, hosts))
        keys = (
            pair(entries.block, self.sites_of(entries.row) + 1),
            pair(whole, np.zeros_like(whole)),
        )
        self._keys, piece = np.unique(np.append(*keys), return_inverse=True)
        self._block, site = unpair(self._keys)
        self._site = site - 1
        self._first = len(self.block_function) + len(self.names)
        self.piece_count = self._first + len(self._keys)
        self._function = self._function_at(self._block, self._site)

        columns: Iterator[Array] = map(np.append, entries.costs, self.block_costs.at(whole))
        costs = Costs(*columns)
        self._piece_costs = costs.by(self._first + piece, self.piece_count)
        self.self_costs = costs.by(self._function[piece], len(self.names))
        self.misses = None
        if entries.misses and (others := plain.block_misses):
            both = {name: np.append(entries.misses[name], others[name][whole]) for name in others}
            self.misses = MissCounts(both).by(self._function[piece], len(self.names))

    def sites_of(self, rows: Ints) -> Ints:
        """Of rows of the code's instructions, or of -1."""
        return np.append(self.inlines.of_instruction, NO_SITE)[rows]

    def pieces_of(self, blocks: Ints, rows: Ints) -> Ints:
        return self._first + np.searchsorted(self._keys, pair(blocks, self.sites_of(rows) + 1))

    def functions_at(self, blocks: Ints, rows: Ints) -> Ints:
        return self._function_at(blocks, self.sites_of(rows))

    def blame(self, function_id: int | Ints | None = None) -> Blame:
        """A function's has that of the functions inlined into it too."""
        if function_id is None:
            return self.plain.blame()
        within = np.append(np.isin(self.inlines.function, function_id), False)
        for site, parent in enumerate(self.inlines.parent.tolist()):
            within[site] |= within[parent]
        hosts = np.append(self._hosts(within[self.inlines.of_instruction]), function_id)
        block, row, costs, causes, misses = self.plain.blame(hosts)
        own = within[self.sites_of(row)] | np.isin(self.block_function[block], function_id)
        return Blame(block[own], row[own], costs.at(own), causes.at(own), misses and misses.at(own))

    @cached_property
    def inlined(self) -> Flags:
        flags = np.zeros(len(self.names), np.bool_)
        flags[self.inlines.function] = True
        return flags

    @property
    def shown(self) -> Ints:
        return self.ran[np.isin(self.image_ids[self.ran], self.image_ids[self.plain.shown])]

    def notes(self) -> list[str]:
        said = (
            "An inlined function has no calls. Where several call one function from within the "
            "same caller, they share its cost by their numbers of calls."
        )
        return [*super().notes(), *[said] * self.has_calls]

    @cached_property
    def call_tree(self) -> CallTree:
        plain = self.plain.call_tree
        calls = NodeCalls(*(column.astype(np.int64) for column in plain.node_calls))
        site = self._calling_sites(calls)
        enters = (plain.forest.parent[calls.callee] == calls.caller) & (calls.calls > 0)
        ways = calls.callee[enters], site[enters], calls.calls[enters]
        copies = split(plain.forest, plain.arrays.inclusive.cycles, *self._with_stubs(*ways))

        node, block, parts = plain.leaves
        executions = np.rint(parts["instructions"] * self.block_counts[block]).astype(np.int64)
        leaf, copy, count = copies.shared(node, executions)
        part, piece = joined(block[leaf], self._block)
        call, caller, callee, times = _calls_of_copies(copies, calls, site, enters)
        asked = np.append(copy[part], caller), np.append(self._site[piece], site[call])
        parent, frame_site, frame = framed(copies, self.inlines.parent, *asked)
        ran_in, called_from = np.split(frame, [len(piece)])

        function = np.append(plain.function[copies.node], self.inlines.function[frame_site])
        tables = (
            Contexts(parent, len(self.block_function) + function),
            ContextCounts(ran_in, self._first + piece, count[part]),
            CallCounts(
                called_from, calls.call_block[call], calls.callee_block[call], callee, times
            ),
        )
        rates = np.array([ratios(each, executions) for each in parts.values()])[1:, leaf[part]]
        return CallTree(
            tables,
            np.concatenate([self.block_function, np.arange(len(self.names)), self._function]),
            np.append(np.zeros(self._first, np.int64), self.block_counts[self._block]),
            self._piece_costs,
            rates,
        )

    def _hosts(self, instructions: Flags) -> Ints:
        """The functions whose code has those."""
        return np.unique(
            self.block_function[self.profile.facts.code.instruction_block[instructions]]
        )

    def _function_at(self, blocks: Ints, sites: Ints) -> Ints:
        inlined = np.append(self.inlines.function, 0)[sites]
        return np.where(sites == NO_SITE, self.block_function[blocks], inlined)

    def _with_stubs(self, callee: Ints, site: Ints, calls: Ints) -> tuple[Ints, Ints, Ints]:
        """A PLT stub has no calls, and takes those of the function beside it that it leads to."""
        tree, names = self.plain.call_tree, self.plain.names
        stubs = np.flatnonzero(np.array([name.endswith("@plt") for name in names])[tree.function])
        ids: dict[str, int] = {}
        leads_to = np.array([ids.setdefault(library_name(name), len(ids)) for name in names])
        keys = pair(tree.forest.parent, leads_to[tree.function])
        order = np.argsort(keys[callee])
        which, way = joined(keys[stubs], keys[callee][order])
        rows = np.append(np.arange(len(callee)), order[way])
        return np.append(callee, stubs[which]), site[rows], calls[rows]

    def _calling_sites(self, calls: NodeCalls) -> Ints:
        """NO_SITE too where the call is made by code that lies outside its node's function."""
        code, blocks = self.profile.facts.code, calls.call_block
        known = (blocks >= 0) & (code.instructions[blocks] > 0)
        known &= self.block_function[blocks] == self.plain.call_tree.function[calls.caller]
        return self.sites_of(np.where(known, self.branches.last[blocks], -1))


def _calls_of_copies(
    copies: Copies, calls: NodeCalls, site: Ints, enters: Flags
) -> tuple[Ints, Ints, Ints, Ints]:
    """The row in `calls`, the two copies and the number. Recursive calls are not divided."""
    rows, others = np.flatnonzero(enters), np.flatnonzero(~enters)
    which, callee, times = copies.shared(calls.callee[rows], calls.calls[rows], site[rows])
    return (
        np.append(rows[which], others),
        np.append(copies.parent[callee], copies.first(calls.caller[others])),
        np.append(callee, copies.first(calls.callee[others])),
        np.append(times, calls.calls[others]),
    )
