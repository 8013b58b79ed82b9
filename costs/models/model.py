"""The interface of every model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import NDArray

from blockwatt.costs.devices.device import Device
from blockwatt.costs.isa.forms import UNDEFINED
from blockwatt.costs.models import pricing
from blockwatt.costs.models.facts import Mix, Note, RunFacts


@dataclass(frozen=True)
class Model:
    name: str
    #: Whether it prices the simulated events, each kind as a part of its own.
    uses_events: ClassVar[bool]
    #: Whether it prices whole blocks, so that the cost of an instruction or a call is a share.
    apportions: ClassVar[bool]
    #: Whether it charges the figures that are typed for categories.
    uses_categories: ClassVar[bool]
    #: The further sections of a device file that it reads.
    sections: ClassVar[frozenset[str]] = frozenset()

    def reads(self, section: str) -> bool:
        if section in ("categories", UNDEFINED):
            return self.uses_categories
        return section == "frequency" or section in self.sections

    def price_run(self, device: Device, facts: RunFacts) -> pricing.RunPrices:
        return pricing.price_run(device, self.name, facts)

    def price_forms(self, device: Device, forms: Sequence[str]) -> pricing.Prices:
        return pricing.price_forms(device, self.name, forms)

    def price_blocks(self, device: Device, mix: Mix) -> pricing.Prices:
        return pricing.price_blocks(device, self.name, mix)

    def notes(
        self, device: Device, forms: Sequence[str], executed: Sequence[float] | NDArray[Any]
    ) -> list[Note]:
        return pricing.pricing_notes(device, self.name, forms, executed)
