"""The interface of every model, and of a run that it has priced."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Flags, Floats, Ints, no_ints
from blockwatt.costs.devices.device import Device
from blockwatt.costs.isa.forms import UNDEFINED
from blockwatt.costs.models import notes
from blockwatt.costs.models.causes import KERNEL_WORK, NO_ROW, Blamed, Sites
from blockwatt.costs.models.facts import Blend, Counters, Integers, Mix, RunFacts
from blockwatt.costs.models.prices import Breakdown, Charges, Columns, Prices, sum_of

#: Pricing makes some twenty arrays for the rows that it is given.
ROWS_AT_ONCE = 32_768


@dataclass(frozen=True)
class Model(ABC):
    name: str
    #: Whether it prices the simulated events, in parts of their own.
    uses_events: ClassVar[bool]
    #: Whether it prices whole blocks, so that the cost of an instruction or a call is a share.
    apportions: ClassVar[bool]
    #: Whether it charges the figures that are typed for categories.
    uses_categories: ClassVar[bool]
    #: The further sections of a device file that it reads.
    sections: ClassVar[frozenset[str]] = frozenset()

    @abstractmethod
    def price_run(self, device: Device, facts: RunFacts) -> "RunPrices": ...

    @abstractmethod
    def _form_costs(self, device: Device, forms: Sequence[str]) -> tuple[Floats, dict[str, Floats]]:
        """Cycles, and joules by term."""

    @abstractmethod
    def _describe(self, device: Device) -> str:
        """The model in a sentence."""

    @abstractmethod
    def _assumptions(self, device: Device, counts: Counter[str]) -> Iterator[str]: ...

    def reads(self, section: str) -> bool:
        if section in ("categories", UNDEFINED):
            return self.uses_categories
        return section in ("frequency", "power") or section in self.sections

    def price_forms(self, device: Device, forms: Sequence[str]) -> Prices:
        """Only a guess if the model `apportions`: nothing is known of what runs around them."""
        cycles, terms = self._form_costs(device, forms)
        return Prices.on(device, cycles, sum_of(terms.values()))

    def price_blocks(self, device: Device, mix: Mix) -> Prices:
        """Each block as the sum of its forms."""
        forms = self.price_forms(device, mix.forms)
        return Prices.on(device, mix.add_up(forms.cycles), mix.add_up(forms.joules))

    def notes(
        self, device: Device, forms: Sequence[str], executed: Sequence[float] | Array
    ) -> list[str]:
        """What its prices rest on, given how many instructions ran of each form."""
        counts: Counter[str] = Counter()
        for form, count in zip(forms, executed, strict=True):
            if count:
                counts[form] += int(count)
        return [
            self._describe(device),
            *notes.typed(device, counts, ignored_by=None if self.uses_categories else self.name),
            *self._assumptions(device, counts),
            *notes.missing_features(device, counts),
            *notes.undecodable(counts),
        ]


class Asked(NamedTuple):
    """The blocks whose cost is to be divided among instructions. Arrays are by block."""

    counts: Array
    met: Columns
    wanted: Flags
    #: The rows of the mix that the wanted blocks have.
    rows: Ints
    #: Any numbers that tell functions apart. No cost moves from one function to another.
    functions: Array
    #: Of the wanted blocks.
    sites: Sites


@dataclass(frozen=True, eq=False)
class RunPrices(ABC):
    model: Model
    device: Device
    facts: RunFacts
    #: By block, for one execution: the mean over the run.
    mean: Breakdown
    notes: list[str]

    @property
    def mix(self) -> Mix:
        return self.facts.mix

    @property
    def blends(self) -> list[Blend]:
        """What `rows` can use beside the device's events."""
        return []

    def within(self, blocks: Integers, counts: Array, met: Counters) -> "RunPrices":
        """What gives the `rows` of one part of the run, of which these are typical."""
        return self

    @abstractmethod
    def rows(self, blocks: Integers, counts: Array, met: Counters) -> Breakdown:
        """The totals of rows, each some executions of a block. Where a counter is not in `met`,
        they have their share of their block's."""

    @abstractmethod
    def _charged(self, counts: Array, met: Columns, rows: Integers) -> Columns:
        """By row of the mix, its form's share of its block."""

    @abstractmethod
    def _blamed(self, asked: Asked) -> Iterator[Blamed]: ...

    def miss_weights(self, sites: Sites) -> tuple[Floats, Floats]:
        """In what proportions a block's sites bear the cycles of its misses, and the joules."""
        return np.zeros(len(sites.row)), np.zeros(len(sites.row))

    def met(self, counts: Array) -> Columns:
        """What blocks meet at the run's mean, when each runs `counts` times."""
        return {key: each * counts for key, each in self._mean_met.items()}

    def blamed(self, asked: Asked) -> list[Blamed]:
        """Parts that add up to the cost of each wanted block. Each of its rows is among them."""
        empty = asked.wanted.copy()
        empty[self.mix.block_index[asked.rows]] = False
        block = np.flatnonzero(empty)
        prices = Prices(*(each[block] * asked.counts[block] for each in self.mean.blocks))
        kernel = Blamed(block, np.full(len(block), NO_ROW), prices, {KERNEL_WORK: prices.cycles})
        return [*self._blamed(asked), kernel]

    def form_charges(self, counts: Array, met: Columns) -> Charges:
        """By form, when each block runs `counts` times."""
        mix = self.mix
        sums: Columns = {
            key: np.zeros(len(mix.forms)) for key in self._charged(counts, met, no_ints())
        }
        for start in range(0, len(mix.form_index), ROWS_AT_ONCE):
            rows = np.arange(start, min(start + ROWS_AT_ONCE, len(mix.form_index)))
            forms = mix.form_index[rows].astype(np.intp)
            for key, each in self._charged(counts, met, rows).items():
                sums[key] += np.bincount(forms, each, len(mix.forms))
        return Charges.on(self.device, sums)

    @cached_property
    def _mean_met(self) -> Columns:
        return self.mean.met()
