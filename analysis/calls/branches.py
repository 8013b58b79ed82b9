"""The instruction with which a block ends, and what it costs."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.run.profile import Costs, Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.base.arrays import Flags, Floats, Ints
from blockwatt.costs.isa import class_of
from blockwatt.costs.models.instructions import Layout


class Penalty(NamedTuple):
    """Totals by block."""

    cycles: Floats
    joules: Floats


class Branches:
    def __init__(
        self,
        profile: Profile,
        selection: Selection,
        byte_offsets: Callable[[], Ints],
        is_interpreted: Flags,
    ) -> None:
        """A block that `is_interpreted` has no branch, and its `pc` is a line, or 0."""
        self._is_interpreted = is_interpreted
        self._profile, self._selection, self._byte_offsets = profile, selection, byte_offsets
        self._code = profile.facts.code
        self._classes = np.array([class_of(form) for form in self._code.forms], np.str_)
        #: By block, the rows of its first instruction and of its branch, as `Layout` has them.
        self.first, _, self.last = Layout.of(self._code.mix())

    def in_classes(self, *names: str) -> Flags:
        """By row of the code's instructions."""
        return np.isin(self._classes, names)[self._code.instruction_form]

    def pc(self, block: int) -> int:
        """Of its branch. Blocks overlap, so several may have the same."""
        if self._is_interpreted[block]:
            return 0
        return int(self._code.pc[block]) + int(self._within[block])

    def key(self, block: int) -> tuple[int, int]:
        """The same for one branch, wherever its image was loaded."""
        image = self._code.first_image(int(self._code.image_id[block]))
        if self._is_interpreted[block]:
            return image, -block
        return image, int(self._code.file_offset[block]) + int(self._within[block])

    def name(self, block: int) -> str:
        """Of its branch: symbol+offset, or an interpreted function:line."""
        name = self._code.names(np.array([block]), int(self._within[block]))[0]
        line = self._code.pc[block] if self._is_interpreted[block] else 0
        return f"{name}:{line}" if line else name

    @cached_property
    def _within(self) -> Ints:
        return self._byte_offsets()[self.last] * (self._code.instructions > 0)

    @cached_property
    def instruction_costs(self) -> Costs:
        return self._profile.instruction_totals(self._selection)

    def penalty(self, part: str) -> Penalty:
        """Of "misses" or "mispredictions"; nothing unless the model prices events."""
        each, counts = self._profile.prices.part(part), self._selection.block_counts
        return Penalty(each.cycles * counts, each.joules * counts)
