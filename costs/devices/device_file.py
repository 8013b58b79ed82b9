"""Devices as TOML text. docs/costs.md describes the format."""

from collections.abc import Iterator
from itertools import starmap

import tomli_w

from blockwatt.base import toml
from blockwatt.base.text import fold
from blockwatt.costs.devices import bundled, device_reader, stock
from blockwatt.costs.devices.device import CATEGORY_FIGURES, NO_SOURCE, Category, Device, Source
from blockwatt.costs.devices.device_reader import FORMAT_VERSION, GROUPS, STOCK
from blockwatt.costs.isa.forms import UNDEFINED

_ABOUT_CATEGORIES = f"""\
# A figure from here on is charged as it is typed. One that equals the `{STOCK}` beside it is left
# to the model."""
_ABOUT_CLASSES = """\
# The device's own figures, for instructions whose category has none typed. To have a figure
# charged under the pipeline model, type it under [categories] above."""


def from_toml(text: str, origin: str = "device", default_name: str = "custom") -> Device:
    """Read a device. `origin` names the text in complaints."""
    with toml.parsing(text, origin, "a device file") as document:
        device = device_reader.read(document, bundled.find, default_name)
    if {"base", "classes"}.isdisjoint(map(fold, document)):
        device = stock.with_class_costs(device)
    return stock.with_original(device)


def to_toml(device: Device) -> str:
    """The whole device, with no `base`, so that it means the same to every later version."""

    def figure(key: str) -> str:
        return _line(key.rpartition(".")[2], device.values[key], device.source(key))

    head = {"format": FORMAT_VERSION, "name": device.name, "description": device.description}
    head |= {"isas": device.isas, "features": tuple(sorted(device.features))}
    lines = [*starmap(_line, head.items()), figure("frequency")]
    if device.scaled_from_hz is not None:
        lines.append(f"scaled_from = {device.scaled_from_hz!r}")
    if device.validation:
        lines.append(_line("validation", device.validation))
    if device.voltages:
        lines.append(_line("voltages", list(map(list, device.voltages)), device.source("voltages")))
    for group, keys in GROUPS.items():
        lines += ["", f"[{group}]", *(figure(f"{group}.{key}") for key in keys)]
    lines += ["", "[timings]"] if device.timings else []
    for name, timing in device.timings.items():
        lines.append(_line(_written(name), timing._asdict(), device.source(f"timings.{name}")))
    lines += ["", _ABOUT_CATEGORIES, f"[{UNDEFINED}]", *_category_lines(device, device.undefined)]
    lines += [] if device.categories else ["", "[categories]"]
    for category in device.categories:
        lines += ["", tomli_w.dumps({"categories": {category.name: {}}}).rstrip()]
        lines += [_line("classes", category.classes), *_category_lines(device, category)]
    if device.assignments:
        assignments = dict(sorted(device.assignments.items()))
        lines += ["", tomli_w.dumps({"assignments": assignments}).rstrip()]
    lines += ["", _ABOUT_CLASSES, "[classes]"]
    for kind, cost in device.class_costs.items():
        lines += [_line(f"{_written(kind)}.{key}", *cost[key]) for key in CATEGORY_FIGURES]
    return "\n".join(lines) + "\n"


def _category_lines(device: Device, category: Category) -> Iterator[str]:
    for key, (value, source) in device.category_costs(category).items():
        if key in category.typed:
            yield _line(key, value, source)
        else:
            yield _line(key, {"value": value, STOCK: value})


def _line(key: str, value: object, source: Source = NO_SOURCE) -> str:
    """One line a figure: tomli_w would spread a figure and its source over a table of its own."""
    if source != NO_SOURCE:
        table = value if isinstance(value, dict) else {"value": value}
        value = table | {"basis": source.basis, "source": source.text}
    return f"{key} = {_written(value)}"


def _written(value: object) -> str:
    if isinstance(value, str):
        return tomli_w.dumps({"": value}).partition(" = ")[2].rstrip()
    if isinstance(value, tuple):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(starmap(_line, value.items()))} }}"
    return repr(value).removesuffix(".0")
