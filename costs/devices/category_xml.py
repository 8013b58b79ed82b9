"""A device's categorization as XML. docs/costs.md describes the format."""

import os
import re
from collections.abc import Collection
from dataclasses import replace
from typing import cast, get_args
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from blockwatt.base import files
from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import FREQUENCY
from blockwatt.base.toml_section import one_of
from blockwatt.costs.devices import edits, stock
from blockwatt.costs.devices.device import (
    CATEGORY_FIGURES,
    NO_SOURCE,
    Basis,
    Category,
    Device,
    Source,
    clean_text,
)
from blockwatt.costs.devices.device_reader import STOCK, check_version
from blockwatt.costs.isa import CLASSES
from blockwatt.costs.isa.forms import UNDEFINED, selector

FORMAT_VERSION = 1

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]{0,80}encoding\s*=\s*["']([\w.-]+)""")


def export_xml(device: Device, path: str | os.PathLike[str]) -> None:
    files.write_text(path, to_xml(device))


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
    declared = _DECLARED_ENCODING.match(data)
    try:
        text = files.decode_text(data, declared[1].decode() if declared else "cp1252")
        root = fromstring(text.strip(), forbid_dtd=True)
    except DefusedXmlException:
        raise BlockwattError(f"{origin}: a DOCTYPE is not allowed; remove it") from None
    except (ParseError, LookupError, ValueError) as error:
        raise BlockwattError(f"{origin} is not a categorization in XML: {error}") from None
    try:
        return _read(device, root)
    except BlockwattError as error:
        raise BlockwattError(f"{origin}: {error}") from None


def _write_category(element: Element, category: Category, device: Device) -> None:
    for key, figure in device.category_figures(category).items():
        element.set(key, repr(figure.value))
        if not figure.typed:
            element.set(f"{STOCK}_{key}", repr(figure.value))
        elif Source(figure.basis, figure.source) != NO_SOURCE:
            SubElement(element, "source", figure=key, basis=figure.basis).text = figure.source
    for name in category.classes:
        SubElement(element, "class", name=name)
    for form, name in sorted(device.assignments.items()):
        if name == category.name:
            SubElement(element, "instruction", name=form)


def _read(device: Device, root: Element) -> Device:
    if _local(root.tag) != "categorization":
        raise BlockwattError(f"expected <categorization>, not <{_local(root.tag)[:40]}>")
    version = {_local(key): value for key, value in root.items()}.get("format", "1").strip()
    try:
        check_version(int(version) if version.isdecimal() else None, FORMAT_VERSION)
    except (BlockwattError, ValueError) as error:
        raise BlockwattError(f"format: {error}") from None
    attributes = _attributes(root, (), ("format", "device", "frequency"))
    frequency_hz = FREQUENCY.read(attributes.get("frequency", device.frequency_hz))
    result = replace(device, categories=(), assignments={})
    tags = [_tag(element, ("category", UNDEFINED)) for element in root]
    if not tags or tags.count(UNDEFINED) > 1:
        raise BlockwattError(f"expected <category> elements, and at most one <{UNDEFINED}>")
    assignments: dict[str, str] = {}
    for tag, element in zip(tags, root, strict=True):
        try:
            result = _read_category(result, element, tag, assignments)
        except BlockwattError as error:
            label = f"{tag} {element.get('name', '')[:64]!r}" if tag == "category" else tag
            raise BlockwattError(f"{label}: {error}") from None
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
    for child in element:
        kind = _tag(child, ["source", "instruction", *([] if is_default else ["class"])])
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
        try:
            value, untyped = (
                quantity.read(attributes[each]) if each in attributes else None
                for each in (key, f"{STOCK}_{key}")
            )
        except BlockwattError as error:
            raise BlockwattError(f"{key}: {error}") from None
        typed = (None, NO_SOURCE) if value in (None, untyped) else (value, sources[key])
        device = edits.set_category_figure(device, name, key, *typed)
    return edits.set_classes(device, name, tuple(classes))


def _read_source(element: Element) -> dict[str, Source]:
    attributes = _attributes(element, ("figure", "basis"))
    basis = cast(Basis, one_of(attributes["basis"], get_args(Basis), "basis"))
    figure = one_of(attributes["figure"], CATEGORY_FIGURES, "figure")
    return {figure: Source(basis, clean_text(element.text or ""))}


def _read_class(device: Device, element: Element) -> str:
    name = one_of(_attributes(element, ["name"])["name"], CLASSES, "class")
    for holder in device.categories:
        if name in holder.classes:
            raise BlockwattError(f"class {name!r} is in {holder.name!r} already")
    return name


def _local(name: str) -> str:
    return name.rpartition("}")[2].lower()


def _tag(element: Element, allowed: Collection[str]) -> str:
    return one_of(_local(element.tag), allowed, "element")


def _attributes(
    element: Element, required: Collection[str], optional: Collection[str] = ()
) -> dict[str, str]:
    """Attributes in a namespace, such as xsi:schemaLocation, are other tools' and are left out."""
    own = ((key, value) for key, value in element.items() if not key.startswith("{"))
    found = {one_of(key, [*required, *optional], "attribute"): value for key, value in own}
    if missing := [key for key in required if key not in found]:
        raise BlockwattError(f"<{_local(element.tag)}> needs {' and '.join(missing)}")
    if _local(element.tag) != "source" and any(
        (text or "").strip() for text in (element.text, *(child.tail for child in element))
    ):
        raise BlockwattError(f'<{_local(element.tag)}> holds text; use <instruction name="..."/>')
    return found
