"""Devices as TOML text. docs/costs.md and docs/boards.md describe the format."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import starmap
from pathlib import Path

import tomli_w

from blockwatt.base import toml
from blockwatt.base.cpu_lists import format_cpus
from blockwatt.base.errors import BlockwattError, about
from blockwatt.base.text import fold
from blockwatt.costs.devices import board_reader, bundled, device_reader, edits, stock
from blockwatt.costs.devices.device import (
    CATEGORY_FIGURES,
    MAX_NAME_LENGTH,
    NO_SOURCE,
    Category,
    Device,
    Source,
)
from blockwatt.costs.devices.device_reader import FORMAT_VERSION, GROUPS, STOCK
from blockwatt.costs.isa.forms import UNDEFINED

_ABOUT_CATEGORIES = f"""\
# A figure from here on is charged as it is typed. One that equals the `{STOCK}` beside it is left
# to the model."""
_ABOUT_CLASSES = """\
# The device's own figures, for instructions whose category has none typed. To have a figure
# charged under the pipeline model, type it under [categories] above."""


def from_toml(
    text: str, origin: str = "device", default_name: str = "custom", folder: Path | None = None
) -> Device:
    """Read a device. `origin` names the text in complaints; a board's cores are in `folder`."""
    with toml.parsing(text, origin, "a device file") as document:
        return stock.with_original(_device(document, default_name, folder))


@lru_cache(4)
def from_run(text: str) -> Device:
    """The device that a run holds. It is not held against the bundled device of its name, which
    may have other figures by now."""
    with toml.parsing(text, "the run's device", "a device file") as document:
        device = _device(document, "custom", None)
    if device.original is None and ("classes" in document or "clusters" in document):
        return replace(device, original=device)
    # The first version's names had no mark, but a figure that a user gave had no source.
    figures = (each for group in (*GROUPS, "timings") for each in document.get(group, {}).values())
    is_stock = all(isinstance(figure, dict) and "source" in figure for figure in figures)
    if device.original is None and is_stock and bundled.has(device.given_name):
        return replace(device, original=edits.plain_categories(device))
    return stock.with_original(device)


def name_after(path: str | Path) -> str:
    """For a file that gives its device no name."""
    stem = "".join(filter(str.isprintable, Path(path).stem))[:MAX_NAME_LENGTH]
    return stem if fold(stem) else "custom"


def is_path(text: str, folder: Path = Path()) -> bool:
    return not bundled.has(text) and ("/" in text or "." in text or os.path.exists(folder / text))


def _is_board(document: toml.Document) -> bool:
    keys = {fold(key): value for key, value in document.items()}
    return not {"clusters", "cluster", "core"}.isdisjoint(keys) or bundled.is_board(
        str(keys.get("base"))
    )


def _device(document: toml.Document, default_name: str, folder: Path | None) -> Device:
    if not _is_board(document):
        return _core(document, default_name)
    find = board_reader.Finder(bundled.find_board, partial(_core_of_board, folder))
    return board_reader.read(document, find, default_name)


def _core(document: toml.Document, default_name: str) -> Device:
    device = device_reader.read(document, bundled.find, default_name)
    if {"base", "classes"}.isdisjoint(map(fold, document)):
        device = stock.with_class_costs(device)
    return device


def _core_of_board(folder: Path | None, given: object) -> Device:
    def checked(document: toml.Document, default_name: str) -> Device:
        if _is_board(document):
            raise BlockwattError("is a board; a cluster is made of a core")
        return _core(document, default_name)

    if isinstance(given, dict):
        with about("in that table"):
            return checked(given, "custom")
    if not isinstance(given, str):
        raise BlockwattError('expected a name or a path in quotes, such as "cortex-a76"')
    if folder is None or not is_path(given, folder):
        return bundled.find_core(given)
    path = folder / os.path.expanduser(given)
    with toml.reading(path, "a device file") as document:
        return stock.with_original(checked(document, name_after(path)))


def to_toml(device: Device) -> str:
    """The whole device, with no `base`, so that it means the same to every later version."""
    lines = [_line("format", FORMAT_VERSION), *_identity_lines(device)]
    lines += [_line("cpus", device.cpus)] if device.cpus else []
    lines += [_line("cores", format_cpus(device.usable))] if device.usable else []
    lines += [] if device.board else _figure_lines(device, "")
    lines += ["", _ABOUT_CATEGORIES, f"[{UNDEFINED}]", *_category_lines(device, device.undefined)]
    lines += [] if device.categories else ["", "[categories]"]
    for category in device.categories:
        lines += ["", tomli_w.dumps({"categories": {category.name: {}}}).rstrip()]
        lines += [_line("classes", category.classes), *_category_lines(device, category)]
    if device.assignments:
        assignments = dict(sorted(device.assignments.items()))
        lines += ["", tomli_w.dumps({"assignments": assignments}).rstrip()]
    lines += [] if device.board else _class_lines(device, "")
    for cluster in device.board:
        table = tomli_w.dumps({"clusters": {cluster.name: {}}}).strip()[1:-1]
        lines += ["", f"[{table}]", _line("count", len(cluster.cpus))]
        lines += ["", f"[{table}.core]", *_identity_lines(cluster.core)]
        lines += _figure_lines(cluster.core, f"{table}.core.")
        lines += _class_lines(cluster.core, f"{table}.core.")
    return "\n".join(lines) + "\n"


def _identity_lines(device: Device) -> Iterator[str]:
    yield _line("name", device.name)
    yield _line("description", device.description)
    yield _line("isas", device.isas)
    yield _line("features", tuple(sorted(device.features)))
    if device.validation:
        yield _line("validation", device.validation)


def _figure_lines(core: Device, prefix: str) -> list[str]:
    def figure(key: str) -> str:
        return _line(key.rpartition(".")[2], core.values[key], core.source(key))

    lines = [figure("frequency")]
    if core.scaled_from_hz is not None:
        lines.append(f"scaled_from = {core.scaled_from_hz!r}")
    if core.voltages:
        lines.append(_line("voltages", list(map(list, core.voltages)), core.source("voltages")))
    for group, keys in GROUPS.items():
        lines += ["", f"[{prefix}{group}]", *(figure(f"{group}.{key}") for key in keys)]
    lines += ["", f"[{prefix}timings]"] if core.timings else []
    for name, timing in core.timings.items():
        lines.append(_line(_written(name), timing._asdict(), core.source(f"timings.{name}")))
    return lines


def _class_lines(core: Device, prefix: str) -> Iterator[str]:
    yield from ("", _ABOUT_CLASSES, f"[{prefix}classes]")
    for kind, cost in core.class_costs.items():
        yield from (_line(f"{_written(kind)}.{key}", *cost[key]) for key in CATEGORY_FIGURES)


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
