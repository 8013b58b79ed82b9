"""A device's categorization as XML. docs/costs.md describes the format."""

import os
from collections.abc import Collection
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from blockwatt.base import files, xml
from blockwatt.base.errors import BlockwattError, about
from blockwatt.base.quantities import FREQUENCY
from blockwatt.base.text import one_of
from blockwatt.base.toml import check_format
from blockwatt.costs.devices import edits, stock
from blockwatt.costs.devices.device import CATEGORY_FIGURES, NO_SOURCE, Category, Device, Source
from blockwatt.costs.devices.device_reader import STOCK
from blockwatt.costs.isa import CLASSES
from blockwatt.costs.isa.forms import UNDEFINED, selector

FORMAT_VERSION = 1


def import_xml(device: Device, path: str | os.PathLike[str]) -> Device:
    """The device with the file's categories, default cost and assignments in place of its own."""
    return from_xml(device, files.read_bytes(path), files.shown(path))


def to_xml(device: Device) -> str:
    root = Element("categorization", format=str(FORMAT_VERSION), device=device.name)
    root.set("frequency", repr(device.frequency_hz))
    _write_category(SubElement(root, UNDEFINED), device.undefined, device)
    for category in device.categories:
        _write_category(SubElement(root, "category", name=category.name), category, device)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def from_xml(device: Device, data: bytes, origin: str = "categorization") -> Device:
    root = xml.parse(data, origin, "a categorization")
    with about(origin):
        return _read(device, root)


def _write_category(element: Element, category: Category, device: Device) -> None:
    for key, (value, source) in device.category_costs(category).items():
        element.set(key, repr(value))
        if key not in category.typed:
            element.set(f"{STOCK}_{key}", repr(value))
        elif source != NO_SOURCE:
            SubElement(element, "source", figure=key, basis=source.basis).text = source.text
    for name in category.classes:
        SubElement(element, "class", name=name)
    for form, name in sorted(device.assignments.items()):
        if name == category.name:
            SubElement(element, "instruction", name=form)


def _read(device: Device, root: Element) -> Device:
    if xml.tag(root) != "categorization":
        raise BlockwattError(f"expected <categorization>, not <{xml.tag(root)[:40]}>")
    check_format(root.attrib, FORMAT_VERSION)
    attributes = _attributes(root, (), ("format", "device", "frequency"))
    frequency_hz = FREQUENCY.read(attributes.get("frequency", device.frequency_hz))
    result = replace(device, categories=(), assignments={})
    tags = [one_of(xml.tag(element), ("category", UNDEFINED), "element") for element in root]
    if not tags or tags.count(UNDEFINED) > 1:
        raise BlockwattError(f"expected <category> elements, and at most one <{UNDEFINED}>")
    assignments: dict[str, str] = {}
    for tag, element in zip(tags, root, strict=True):
        with about(f"{tag} {element.get('name', '')[:64]!r}" if tag == "category" else tag):
            result = _read_category(result, element, tag, assignments)
    result = replace(result, assignments=assignments)
    return stock.without_stock_figures(result, frequency_hz, attributes.get("device", ""))


def _read_category(
    device: Device, element: Element, tag: str, assignments: dict[str, str]
) -> Device:
    is_default = tag == UNDEFINED
    figures = [*CATEGORY_FIGURES, *(f"{STOCK}_{key}" for key in CATEGORY_FIGURES)]
    attributes = _attributes(element, [] if is_default else ["name"], figures)
    if not is_default:
        device = edits.create_category(device, attributes["name"])
    name = UNDEFINED if is_default else device.categories[-1].name
    sources = dict.fromkeys(CATEGORY_FIGURES, NO_SOURCE)
    classes: dict[str, None] = {}
    allowed = ["source", "instruction", *([] if is_default else ["class"])]
    for child in element:
        kind = one_of(xml.tag(child), allowed, "element")
        if len(child):
            raise BlockwattError(f"<{kind}> cannot hold other elements")
        if kind == "source":
            sources.update(_read_source(child))
        elif kind == "class":
            classes[_read_class(device, child)] = None
        else:
            form = selector(_attributes(child, ["name"])["name"])
            if assignments.setdefault(form, name) != name:
                raise BlockwattError(f"{form!r} is in {assignments[form]!r} already")
    for key, quantity in CATEGORY_FIGURES.items():
        with about(key):
            value, untyped = (
                quantity.read(attributes[each]) if each in attributes else None
                for each in (key, f"{STOCK}_{key}")
            )
        typed = None if value == untyped else value
        device = edits.set_category_figure(device, name, key, typed, sources[key])
    return edits.set_classes(device, name, tuple(classes))


def _read_source(element: Element) -> dict[str, Source]:
    attributes = _attributes(element, ("figure", "basis"))
    source = Source.read(attributes["basis"], element.text or "")
    return {one_of(attributes["figure"], CATEGORY_FIGURES, "figure"): source}


def _read_class(device: Device, element: Element) -> str:
    name = one_of(_attributes(element, ["name"])["name"], CLASSES, "class")
    for holder in device.categories:
        if name in holder.classes:
            raise BlockwattError(f"class {name!r} is in {holder.name!r} already")
    return name


def _attributes(
    element: Element, required: Collection[str], optional: Collection[str] = ()
) -> dict[str, str]:
    """Attributes in a namespace, such as xsi:schemaLocation, are other tools' and are left out."""
    own = ((key, value) for key, value in element.items() if not key.startswith("{"))
    found = {one_of(key, [*required, *optional], "attribute"): value for key, value in own}
    if missing := [key for key in required if key not in found]:
        raise BlockwattError(f"<{xml.tag(element)}> needs {' and '.join(missing)}")
    if xml.tag(element) != "source" and any(
        (text or "").strip() for text in (element.text, *(child.tail for child in element))
    ):
        raise BlockwattError(f'<{xml.tag(element)}> holds text; use <instruction name="..."/>')
    return found
