"""Which interpreted function an interpreter's own code works for."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Flags, Ints
from blockwatt.engine.pricing.forest import ROOT
from blockwatt.engine.store.read.calls import CallCounts, Contexts
from blockwatt.engine.store.read.shapes import NONE


class Owners(NamedTuple):
    """An interpreted function owns its contexts, and those that it reaches by the interpreter's
    code alone. What the interpreter does for a library is not its own."""

    #: By context, the block of the function that owns it, or -1.
    of_context: Ints
    #: By block.
    is_interpreter: Flags

    @staticmethod
    def find(contexts: Contexts, is_function: Flags, is_interpreter: Flags) -> "Owners":
        parent, entry = contexts
        top = np.where(is_interpreter[entry] & (parent != ROOT), parent, np.arange(len(parent)))
        while not np.array_equal(higher := top[top], top):
            top = higher
        return Owners(np.where(is_function[entry[top]], entry[top], NONE), is_interpreter)

    def of(self, context: Array, block: Array) -> Ints:
        """The owner of each block in each context, or -1."""
        return np.where(self.is_interpreter[block], self.of_context[context], NONE)

    def renamed(self, contexts: Contexts) -> Contexts:
        """Each as a context of its owner's, into which the tree then folds it."""
        owner = self.of_context
        return Contexts(contexts.parent, np.where(owner == NONE, contexts.entry_block, owner))

    def inner(self, calls: CallCounts) -> Flags:
        """The calls that an interpreter makes of its own code, for an interpreted function."""
        flags: Flags = self.of(calls.caller_context, calls.callee_block) != NONE
        return flags
