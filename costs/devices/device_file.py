"""Devices as TOML text. docs/costs.md describes the format."""

import tomli_w

from blockwatt.base import toml
from blockwatt.base.text import fold
from blockwatt.costs.devices import bundled, device_reader, stock
from blockwatt.costs.devices.device import (
    CATEGORY_FIGURES,
    NO_SOURCE,
    Category,
    Device,
    Figure,
    Source,
)
from blockwatt.costs.devices.device_reader import FORMAT_VERSION, GROUPS, STOCK
from blockwatt.costs.devices.figures import Value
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
    figures = {figure.key: figure for figure in device.figures()}
    head = {"format": FORMAT_VERSION, "name": device.name, "description": device.description}
    lines = [tomli_w.dumps(head).rstrip()]
    lines += [_list_line("isas", device.isas), _list_line("features", sorted(device.features))]
    lines.append(_figure_line(figures["frequency"]))
    if device.scaled_from_hz is not None:
        lines.append(f"scaled_from = {device.scaled_from_hz!r}")
    if device.validation:
        lines.append(f"validation = {_quoted(device.validation)}")
    if device.voltages:
        points = str([list(point) for point in device.voltages])
        lines.append(_sourced_line("voltages", points, device.sources.get("voltages", NO_SOURCE)))
    for group, keys in GROUPS.items():
        lines += ["", f"[{group}]", *(_figure_line(figures[f"{group}.{key}"]) for key in keys)]
    if device.timings:
        lines += ["", "[timings]", *(_timing_line(device, name) for name in device.timings)]
    lines += ["", _ABOUT_CATEGORIES, f"[{UNDEFINED}]", *_category_lines(device, device.undefined)]
    lines += [] if device.categories else ["", "[categories]"]
    for category in device.categories:
        lines += ["", tomli_w.dumps({"categories": {category.name: {}}}).rstrip()]
        lines += [_list_line("classes", category.classes), *_category_lines(device, category)]
    if device.assignments:
        assignments = dict(sorted(device.assignments.items()))
        lines += ["", tomli_w.dumps({"assignments": assignments}).rstrip()]
    lines += ["", _ABOUT_CLASSES, "[classes]"]
    for kind, cost in device.class_costs.items():
        for key in CATEGORY_FIGURES:
            value, source = _written(getattr(cost, key)), getattr(cost, f"{key}_source")
            lines.append(_sourced_line(f"{_quoted(kind)}.{key}", value, source))
    return "\n".join(lines) + "\n"


def _category_lines(device: Device, category: Category) -> list[str]:
    def line(key: str, figure: Figure) -> str:
        value = _written(figure.value)
        untyped = f"{key} = {{ value = {value}, {STOCK} = {value} }}"
        return _figure_line(figure) if figure.typed else untyped

    return [line(*each) for each in device.category_figures(category).items()]


def _quoted(text: str) -> str:
    return tomli_w.dumps({"": text}).partition(" = ")[2].rstrip()


def _list_line(key: str, names: tuple[str, ...] | list[str]) -> str:
    return f"{key} = [{', '.join(map(_quoted, names))}]"


def _figure_line(figure: Figure) -> str:
    """One line a figure: tomli_w would spread a figure and its source over a table of its own."""
    source = Source(figure.basis, figure.source)
    return _sourced_line(figure.key.rpartition(".")[2], _written(figure.value), source)


def _timing_line(device: Device, operation: str) -> str:
    figures = {**device.timings[operation]._asdict()}
    source = device.sources.get(f"timings.{operation}", NO_SOURCE)
    if source != NO_SOURCE:
        figures |= {"basis": source.basis, "source": source.text}
    pairs = (f"{key} = {_written(value)}" for key, value in figures.items())
    return f"{_quoted(operation)} = {{ {', '.join(pairs)} }}"


def _written(value: Value) -> str:
    return _quoted(value) if isinstance(value, str) else repr(value).removesuffix(".0")


def _sourced_line(key: str, value: str, source: Source) -> str:
    if source == NO_SOURCE:
        return f"{key} = {value}"
    cited = f"basis = {_quoted(source.basis)}, source = {_quoted(source.text)}"
    return f"{key} = {{ value = {value}, {cited} }}"
