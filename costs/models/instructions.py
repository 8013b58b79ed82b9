"""Where each block's instructions are among the rows of a run's mix."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Ints, ranges
from blockwatt.costs.isa import class_of
from blockwatt.costs.models.facts import Mix, RunFacts

_BRANCHES = ("call", "return", "branch", "conditional branch", "indirect branch")


class Layout(NamedTuple):
    """By block. One that has no instructions has rows that are none of its own."""

    first: Ints
    length: Ints
    #: The row of its branch, which a delay slot may follow; or else its last.
    branch: Ints

    @classmethod
    def of(cls, mix: Mix) -> "Layout":
        starts = np.searchsorted(mix.block_index, np.arange(mix.block_count + 1))
        length, last = np.diff(starts), starts[1:] - 1
        branches = np.array([class_of(form) in _BRANCHES for form in mix.forms], np.bool_)
        delayed = length > 1
        delayed[delayed] = branches[mix.form_index[last[delayed] - 1]]
        return cls(starts[:-1], length, last - delayed)

    def rows(self, blocks: Ints) -> tuple[Ints, Ints]:
        """Those of these blocks, and for each the place of its block among them."""
        place, rows = ranges(self.first[blocks], self.length[blocks])
        return rows, place


def layout_of(facts: RunFacts) -> Layout:
    return facts.keep("layout", lambda: Layout.of(facts.mix))
