"""What in a user's file is a bundled device's, and what is the user's own.

Files saved by earlier versions, and copies of the bundled files, do not say which figures were
typed. There a figure is stock if a bundled device has that value from that source.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

from blockwatt.base.text import fold
from blockwatt.costs.devices import bundled, edits, validation
from blockwatt.costs.devices.device import CATEGORY_FIGURES, NO_SOURCE, Device, Source
from blockwatt.costs.isa.forms import UNDEFINED


def with_original(device: Device) -> Device:
    """A bundled device's name, and its validated error, stand for that device alone."""
    if bundled.has(device.given_name):
        original = bundled.find(device.given_name)
        validation = device.given_validation or original.given_validation
        return replace(device, original=original, given_validation=validation)
    if device.given_validation and _borrows_validation(device):
        device = replace(device, given_validation="")
    return device if device.original else replace(device, original=device)


def without_stock_figures(device: Device, frequency_hz: float, label: str) -> Device:
    """Leave to the model the figures that a bundled device gave. `label` is the likeliest one."""
    return _untyped(device, _givers(device, frequency_hz, label), label)


def with_class_costs(device: Device) -> Device:
    """As `without_stock_figures`, and those figures become the device's own again."""
    givers = _givers(device, device.frequency_hz, device.given_name)
    if not givers:
        return device
    commonest = max(givers.values(), key=[*givers.values()].count)
    costs = dict(edits.set_frequency(commonest, device.frequency_hz).class_costs)
    for name, key in givers:
        category = device.category(name)
        # Of several classes, nothing says which one the figure was for.
        if kind := category.only_class:
            costs[kind] = {**costs.get(kind, costs[UNDEFINED]), key: category.typed[key]}
    return _untyped(replace(device, class_costs=costs), givers, device.given_name)


def _borrows_validation(device: Device) -> bool:
    """Whether its text is a bundled device's, of any version, and its figures are not."""
    text = device.given_validation
    owners = (name for name, held_out in validation.by_name().items() if str(held_out) == text)
    return text.endswith("with the bundled figures") and all(
        replace(device, original=bundled.find(name)).edited for name in owners
    )


def _givers(device: Device, frequency_hz: float, label: str) -> dict[tuple[str, str], Device]:
    """By category and figure, the bundled device that it came from."""
    found = {}
    for category in (device.undefined, *device.categories):
        for key, typed in category.typed.items():
            for other, value in _cited(key, typed.source, label):
                ratios = (1, frequency_hz / other.frequency_hz if key == "power_w" else 1)
                if any(math.isclose(typed.value, value * ratio) for ratio in ratios):
                    found[category.name, key] = other
                    break
    return found


def _untyped(device: Device, givers: dict[tuple[str, str], Device], label: str) -> Device:
    default = device.undefined
    has_stock_default = all((UNDEFINED, key) in givers for key in CATEGORY_FIGURES)
    for category in (default, *device.categories):
        # A category that was created with no figures was saved with a copy of the default's.
        is_copy = (
            has_stock_default
            and not category.classes
            and category.typed.get("cycles") == (default.cycles, NO_SOURCE)
            and category.power_w == default.power_w
        )
        for key, (value, source) in category.typed.items():
            if is_copy or (category.name, key) in givers:
                device = edits.set_category_figure(device, category.name, key, None)
            elif any(_cited(key, source, label)):
                # Its value was changed by hand, so the source is no longer true of it.
                device = edits.set_category_figure(device, category.name, key, value, NO_SOURCE)
    return device


def _cited(key: str, source: Source, label: str) -> Iterator[tuple[Device, float]]:
    """The bundled figures that have this source."""
    cited = source.text.removesuffix(edits.SCALED).strip()
    for other in _bundled_devices(label) if cited else ():
        for cost in other.class_costs.values():
            if cost[key].source.text == cited:
                yield other, cost[key].value


def _bundled_devices(first: str) -> Iterator[Device]:
    """One at a time, since each takes a while to read."""
    names = sorted(bundled.bundled_names(), key=lambda name: fold(name) != fold(first))
    return map(bundled.find, names)
