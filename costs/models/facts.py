"""What pricing needs to know of a run."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from blockwatt.base.arrays import Array, Floats, Ints
from blockwatt.costs.devices.geometry import Shape

Integers = NDArray[np.integer[Any]]

#: What some executions met, by block or by row: `ACCESSES`, and each event's `counters`.
Counters = dict[str, Array]
#: Reads and writes of data.
ACCESSES = "accesses"

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class Mix:
    """What blocks are made of: block `block_index[i]` has `count[i]` of `forms[form_index[i]]`.

    Rows may come in any order and may repeat, so one row an instruction will do.
    """

    forms: Sequence[str]
    block_count: int
    block_index: Integers
    form_index: Integers
    count: Integers

    def add_up(self, per_form: Floats) -> Floats:
        """By block, the sum of a figure over its instructions."""
        blocks = self.block_index.astype(np.intp, copy=False)
        weights = per_form[self.form_index] * self.count
        return np.bincount(blocks, weights, self.block_count).astype(np.float64, copy=False)


class Edges(NamedTuple):
    """Rows may repeat, and add up."""

    from_block: Integers
    to_block: Integers
    count: Integers  # type: ignore[assignment]


class ByInstruction(NamedTuple):
    """What the instructions of some executions met, in order. Those that met none have no row."""

    #: Of the executions.
    row: Ints
    #: In the block, from 0. It is -1 for the block's own fetches and mispredictions.
    place: Ints
    counters: Counters


class UnitFacts(NamedTuple):
    """A unit that the run simulated."""

    event: str
    shape: Shape
    fed_by: tuple[int, ...]
    #: Of its total. 0 where that is exact.
    standard_error: float
    #: By block, over all its executions.
    counters: Callable[[], Counters]


class Blend(NamedTuple):
    """One of a device's events, as a weighted sum of what some units counted."""

    event: str
    #: Pairs of a unit's id and its weight.
    parts: tuple[tuple[int, float], ...]
    standard_error: float

    def of(self, counters: Callable[[int], Counters]) -> Counters:
        """Those of a unit may be named after another event: an L3 is counted as a larger L2."""
        found: Counters = {}
        for unit_id, weight in self.parts:
            for name, counts in counters(unit_id).items():
                own = self.event + "".join(name.partition(".")[1:])
                share = counts if weight == 1 else counts * weight
                found[own] = found[own] + share if own in found else share
        return found


@dataclass(frozen=True, eq=False)
class RunFacts:
    """A whole run. Arrays are by block. Work done for one device is kept for the next."""

    #: One row an instruction, in order.
    mix: Mix
    counts: Integers
    pcs: Integers
    sizes: Integers
    image_ids: Integers
    #: The text of these blocks, one line an instruction.
    disassembly: Callable[[Sequence[int]], Sequence[str]]
    edges: Edges | None = None
    #: Reads and writes, over all executions.
    accesses: Integers | None = None
    #: By id.
    units: Sequence[UnitFacts] = ()
    #: The system call and the work of each block that is the kernel's, and has no instructions.
    kernel: Mapping[int, tuple[str | None, str]] = field(default_factory=dict)
    #: The executions during the spans that the user has marked, if those are short.
    in_spans: Callable[[], Array] | None = None
    _kept: dict[Hashable, object] = field(default_factory=dict, init=False, repr=False)

    def keep(self, key: Hashable, compute: Callable[[], _Result]) -> _Result:
        """The result of `compute`, which runs once for each key."""
        if key not in self._kept:
            self._kept[key] = compute()
        return cast(_Result, self._kept[key])
