"""Cuts a run's blocks, which overlap, into nodes, which do not; and says how each block ends."""

from collections.abc import Callable
from enum import IntEnum
from functools import cached_property

import numpy as np

from blockwatt.analysis.run.code import NO_SYMBOL, Code
from blockwatt.base.arrays import Flags, Ints, pair
from blockwatt.base.isas import ISAS, Isa
from blockwatt.costs.isa import class_of
from blockwatt.costs.isa.forms import parse_form
from blockwatt.engine.store.read.exits import Named
from blockwatt.engine.store.read.shapes import NONE

#: Given rows of the code's instructions, the text of each.
Texts = Callable[[list[int]], dict[int, str]]


class Ending(IntEnum):
    #: At a system call, a fault, the end of a page, or the longest that a block may be.
    PLAIN = 0
    JUMP = 1
    CONDITIONAL = 2
    INDIRECT = 3
    CALL = 4
    RETURN = 5
    #: x86's `rep`, which jumps to itself.
    REPEAT = 6


_BY_CLASS = {
    "branch": Ending.JUMP,
    "conditional branch": Ending.CONDITIONAL,
    "indirect branch": Ending.INDIRECT,
    "call": Ending.CALL,
    "return": Ending.RETURN,
}


class Nodes:
    """A node reaches from one address at which a block begins or ends to the next.

    Nodes are in order of address. An image's are the same wherever it was loaded.
    """

    def __init__(self, code: Code, byte_offsets: Ints, named: Named, isa: Isa) -> None:
        self.code, self.byte_offsets = code, byte_offsets
        #: The blocks that have instructions. The arrays below are by block id, and of these alone.
        self.real: Flags = code.instructions > 0
        self._space, self._start = _places(code)
        self._end = self._start + code.size_bytes
        #: By node, where it begins. The last is empty.
        self._points = np.unique(np.append(self._start[self.real], self._end[self.real]))
        #: The first node, and the one after the last.
        self.first = np.searchsorted(self._points, self._start)
        self.after = np.searchsorted(self._points, self._end)
        #: By node, the first block that begins there, or NONE.
        self.block_at = np.full(len(self), NONE)
        blocks = np.flatnonzero(self.real)[::-1]
        self.block_at[self.first[blocks]] = blocks
        #: Rows of the code's instructions: the first of each block, and the one that ends it.
        self.first_row = code.instructions.cumsum() - code.instructions
        self.ending, self.branch_row = self._endings(ISAS[isa].delay_slots)
        #: The node that its branch names, or NONE.
        self.target = self._targets(named)

    def __len__(self) -> int:
        return len(self._points)

    def node_beyond(self, blocks: Ints, distances: Ints) -> Ints:
        """The nodes at which a block begins, so far from the ends of these; or NONE."""
        keys = self._end[blocks] + distances
        nodes = np.searchsorted(self._points, keys).clip(max=len(self) - 1)
        there = self.block_at[nodes]
        found = (self._points[nodes] == keys) & (there != NONE)
        return np.where(found & (self._space[there] == self._space[blocks]), nodes, NONE)

    @cached_property
    def node_of_row(self) -> Ints:
        """By row of the code's instructions."""
        return np.searchsorted(self._points, self.address_of_row, "right") - 1

    @cached_property
    def address_of_row(self) -> Ints:
        """The same for an instruction in each block that has it, and for no other."""
        keys: Ints = self._start[self.code.instruction_block] + self.byte_offsets
        return keys

    @property
    def repeats(self) -> Ints:
        """The rows that are a `rep`."""
        return self.branch_row[np.flatnonzero(self.ending == Ending.REPEAT)]

    @cached_property
    def begins_symbol(self) -> Flags:
        """By node: whether no earlier node has its symbol. Stripped code has none."""
        blocks = self.block_at[self.block_at != NONE]
        symbols = self.code.symbol_id[blocks]
        changes = np.diff(symbols, prepend=NO_SYMBOL) != 0
        flags = np.zeros(len(self), np.bool_)
        flags[self.first[blocks[changes & (symbols != NO_SYMBOL)]]] = True
        return flags

    @cached_property
    def is_cold(self) -> Flags:
        """By node at which a block begins: whether it is in a function's cold part."""
        cold = np.array([*(".cold" in name for name in self.code.symbols), False])
        return np.append(cold[self.code.symbol_id], False).take(self.block_at)

    def rows_of(self, node: int) -> range:
        """Its instructions, as rows of one of the blocks that have it."""
        end = int(self._last_rows[node]) + 1
        block = self.code.instruction_block[end - 1]
        nodes = self.node_of_row[self.first_row[block] : end]
        return range(end - int((nodes == node).sum()), end)

    def branch_of(self, node: int) -> int:
        """The row of its branch, or else its last."""
        rows = self.rows_of(node)
        branch = int(self.branch_row[self.code.instruction_block[rows[-1]]])
        return branch if branch in rows else rows[-1]

    def work_of(self, node: int) -> list[int]:
        """As `rows_of`, without a branch."""
        blocks = self.code.instruction_block
        return [
            row
            for row in self.rows_of(node)
            if row != self.branch_row[blocks[row]] or self.ending[blocks[row]] == Ending.PLAIN
        ]

    @cached_property
    def stands_for_its_address(self) -> Flags:
        """By row: whether it is one that `rows_of` gives."""
        blocks = self.code.instruction_block
        flags: Flags = blocks[self._last_rows[self.node_of_row]] == blocks
        return flags

    @cached_property
    def _last_rows(self) -> Ints:
        rows = np.full(len(self), NONE)
        rows[self.node_of_row] = np.arange(len(self.node_of_row))
        return rows

    def _endings(self, delay_slots: bool) -> tuple[Ints, Ints]:
        code = self.code
        of_form = np.array([*map(_ending_of, code.forms), Ending.PLAIN], np.int64)
        forms = np.append(code.instruction_form, -1)
        rows = np.where(self.real, self.first_row + code.instructions - 1, -1)
        if not delay_slots:
            return of_form[forms[rows]], rows
        delayed = (code.instructions > 1) & (of_form[forms[rows - self.real]] != Ending.PLAIN)
        rows -= delayed
        ending = of_form[forms[rows]]
        # A slot may be cut off, and the branch then takes effect at the end of that block.
        cut = np.flatnonzero(~delayed & (ending != Ending.PLAIN))
        branch_before = np.full(len(self), NONE)
        branch_before[self.after[cut]] = cut
        slots = np.flatnonzero(code.instructions == 1)
        branches = branch_before[self.first[slots]]
        slots, branches = slots[branches != NONE], branches[branches != NONE]
        ending[slots], rows[slots] = ending[branches], rows[branches]
        ending[cut] = Ending.PLAIN
        return ending, rows

    def _targets(self, named: Named) -> Ints:
        code, targets = self.code, np.full(len(self.code), NONE)
        direct = np.isin(self.ending, (Ending.JUMP, Ending.CONDITIONAL, Ending.CALL))
        blocks = np.flatnonzero(direct)
        rows = self.branch_row[blocks]
        owners = code.instruction_block[rows]
        is_last = rows == self.first_row[owners] + code.instructions[owners] - 1
        addresses = np.where(is_last, named.last[owners], named.before_last[owners])
        distances = (addresses - code.pc[blocks]).astype(np.int64) - code.size_bytes[blocks]
        targets[blocks] = self.node_beyond(blocks, distances)
        return targets


def _ending_of(form: str) -> Ending:
    if "rep" in parse_form(form).variant.split():
        return Ending.REPEAT
    return _BY_CLASS.get(class_of(form), Ending.PLAIN)


def _places(code: Code) -> tuple[Ints, Ints]:
    """By block: its space of addresses, and its place on one line on which those lie apart.

    A file is one space. Generated code reuses addresses, so each of its symbols is one.
    """
    anonymous = [image for image, file in code.image_files.items() if not file.host_path]
    generated = np.isin(code.image_id, anonymous)
    images = np.where(generated, code.image_id, code.first_images())
    keys = pair(images, np.where(generated, code.symbol_id + 1, 0))
    distinct, space = np.unique(keys, return_inverse=True)
    offsets = code.file_offset.astype(np.int64)
    lowest = np.full(len(distinct), np.iinfo(np.int64).max)
    np.minimum.at(lowest, space, offsets)
    offsets -= lowest[space]
    sizes = np.zeros(len(distinct), np.int64)
    np.maximum.at(sizes, space, offsets + code.size_bytes + 1)
    return space, offsets + (sizes.cumsum() - sizes)[space]
