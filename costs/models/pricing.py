"""To be deleted once its callers use registry.py and prices.py."""

from typing import Any

from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.facts import Mix, Note, RunFacts
from blockwatt.costs.models.model import RunPrices
from blockwatt.costs.models.prices import Breakdown, Charges, Prices
from blockwatt.costs.models.prices import Columns as Met
from blockwatt.costs.models.registry import DEFAULT_MODEL, MODELS, model_named

__all__ = ["DEFAULT_MODEL", "MODELS", "Breakdown", "Charges", "Met", "Mix", "Prices", "RunPrices"]


def price_run(device: Device, model: str, facts: RunFacts) -> RunPrices:
    return model_named(model).price_run(device, facts)


def price_forms(device: Device, model: str, forms: Any) -> Prices:
    return model_named(model).price_forms(device, forms)


def price_blocks(device: Device, model: str, mix: Mix) -> Prices:
    return model_named(model).price_blocks(device, mix)


def pricing_notes(device: Device, model: str, forms: Any, executed: Any) -> list[Note]:
    return model_named(model).notes(device, forms, executed)
