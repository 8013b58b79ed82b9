"""Devices as TOML text. docs/costs.md describes the format."""

import tomllib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast, get_args

import tomli_w

from blockwatt.costs import edits, units
from blockwatt.costs.device import (
    CATEGORY_FIGURES,
    DEVICE_FIGURES,
    FEATURES,
    NO_SOURCE,
    Basis,
    Category,
    Device,
    Figure,
    Source,
    clean_name,
    fold,
)
from blockwatt.costs.figures import PIPELINE_FIGURES, Value, default_energy
from blockwatt.costs.forms import UNDEFINED, Isa, selector
from blockwatt.costs.isa import CLASSES
from blockwatt.costs.timings import OPERATIONS, TIMING_FIGURES, Timing, clean_ports
from blockwatt.costs.toml_section import Section, one_of
from blockwatt.errors import BlockwattError

FORMAT_VERSION = 1

_Read = TypeVar("_Read")

_READERS: dict[str, Callable[[object], Value]] = {
    **{key: quantity.read for key, (_, quantity) in DEVICE_FIGURES.items() if "." in key},
    **{key: kind.quantity.read for key, kind in PIPELINE_FIGURES.items()},
}
_GROUPS = {
    group: [key.partition(".")[2] for key in _READERS if key.startswith(f"{group}.")]
    for group in dict.fromkeys(key.partition(".")[0] for key in _READERS)
}
_KEYS = (
    *("format", "base", "name", "description", "isas", "features", "frequency", "scaled_from"),
    *(
        "validation",
        "voltages",
        *_GROUPS,
        "timings",
        "timed_at",
        UNDEFINED,
        "categories",
        "assignments",
    ),
)
#: For a file that names no features: what Debian's programs for each ISA take for granted.
_BASELINE: dict[Isa, set[str]] = {
    "arm": {"vfp", "vfpv3"},
    "aarch64": {"fp", "asimd"},
    "mipsel": {"fpu"},
    "i386": {"mmx", "sse", "sse2"},
    "x86_64": {"mmx", "sse", "sse2"},
}
# Zero marks the figures that a file with no base must give.
_BLANK = Device("", "", (), frozenset(), 0, 0, 0, Category(UNDEFINED, 0, 0))


def from_toml(
    text: str,
    origin: str = "device",
    find_base: Callable[[str], Device] | None = None,
    default_name: str = "custom",
) -> Device:
    """Read a device. `origin` names the text in complaints; `find_base` resolves its `base`."""
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BlockwattError(f"{origin} is not a device file in TOML: {error}") from None
    try:
        return _read(document, find_base, default_name)
    except BlockwattError as error:
        raise BlockwattError(f"{origin}: {error}") from None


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
    for group, keys in _GROUPS.items():
        lines += ["", f"[{group}]", *(_figure_line(figures[f"{group}.{key}"]) for key in keys)]
    if device.timings:
        lines += ["", "[timings]", *(_timing_line(device, name) for name in device.timings)]
        lines += ["", tomli_w.dumps({"timed_at": dict(sorted(device.timed_at.items()))}).rstrip()]
    lines += ["", f"[{UNDEFINED}]", *map(_figure_line, device.undefined.figures())]
    for category in device.categories:
        lines += ["", tomli_w.dumps({"categories": {category.name: {}}}).rstrip()]
        lines += [_list_line("classes", category.classes), *map(_figure_line, category.figures())]
    if device.assignments:
        assignments = dict(sorted(device.assignments.items()))
        lines += ["", tomli_w.dumps({"assignments": assignments}).rstrip()]
    return "\n".join(lines) + "\n"


def check_version(version: object, newest: int) -> None:
    if type(version) is not int or version < 1:
        raise BlockwattError(f"expected a whole number, such as {newest}")
    if version > newest:
        raise BlockwattError(f"this Blockwatt reads up to version {newest}; upgrade it")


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


def _read(
    document: dict[str, Any], find_base: Callable[[str], Device] | None, default_name: str
) -> Device:
    # Before the keys are checked, since a newer format is the likely cause of unknown ones.
    untyped = Section({fold(key): value for key, value in document.items()}, "")
    with untyped.about("format"):
        check_version(untyped.values.get("format", 1), FORMAT_VERSION)
    top = Section(document, "", _KEYS)
    device = _BLANK
    if "base" in top:
        with top.about("base"):
            if find_base is None:
                raise BlockwattError("is allowed only in a file")
            device = find_base(top.text("base"))
        device = replace(device, description=f"Based on {device.name}")
    device = _read_identity(device, top, default_name)
    device = _read_device_figures(device, top).checked()
    device = _read_costs(device, UNDEFINED, top.section(UNDEFINED, CATEGORY_FIGURES))
    device = _read_categories(_require_figures(device), top.section("categories"))
    device = _read_timings(device, top.section("timings", OPERATIONS))
    device = _read_timed_at(device, top.section("timed_at", CLASSES))
    return _read_assignments(device, top.section("assignments"))


def _read_identity(device: Device, top: Section, default_name: str) -> Device:
    with top.about("name"):
        name = clean_name(top.text("name", default_name))
    isas = device.isas
    if "isas" in top:
        isas = cast(tuple[Isa, ...], top.choices("isas", FEATURES, "ISA"))
    if not isas:
        raise BlockwattError(
            'isas: is missing; add isas = ["arm"], or start from a device with base = "cortex-a9"'
        )
    known = frozenset().union(*(FEATURES[isa] for isa in isas))
    features = device.features & known
    if "features" in top:
        features = frozenset(top.choices("features", known, "feature"))
    elif device is _BLANK:
        features = frozenset().union(*(_BASELINE[isa] for isa in isas))
    description = top.text("description", device.description)
    device = replace(device, validation=top.text("validation"))
    return replace(device, name=name, description=description, isas=isas, features=features)


def _read_device_figures(device: Device, top: Section) -> Device:
    if "frequency" in top:
        frequency_hz, source = _read_figure(top, "frequency", units.FREQUENCY.read)
        if device.frequency_hz:
            with top.about("frequency"):
                device = edits.set_frequency(device, frequency_hz)
        device = edits.set_device_figure(device, "frequency", frequency_hz, source)
    if "scaled_from" in top:
        device = replace(
            device, scaled_from_hz=_read_figure(top, "scaled_from", units.FREQUENCY.read)[0]
        )
    if "voltages" in top:
        with top.about("voltages"):
            device = edits.set_voltages(device, *_read_figure(top, "voltages", _pairs))
    for group, keys in _GROUPS.items():
        section = top.section(group, keys)
        if group == "energy" and "base" not in top and device.frequency_hz:
            usual = default_energy(device.core_power_w, device.frequency_hz)
            device = replace(device, values={**device.values, **usual})
        for key in section.values:
            figure = _read_figure(section, key, _READERS[f"{group}.{key}"])
            device = edits.set_device_figure(device, f"{group}.{key}", *figure)
    return device


def _pairs(value: object) -> list[tuple[object, object]]:
    if not isinstance(value, list) or any(not isinstance(v, list) or len(v) != 2 for v in value):
        raise BlockwattError('expected pairs, such as [["600 MHz", 0.9], ["1 GHz", 1.1]]')
    return [(frequency, voltage) for frequency, voltage in value]


def _require_figures(device: Device) -> Device:
    """Refuse a device without its flat figures, which also stand in for a missing default."""
    for key in ("frequency", "flat.cpi", "flat.core_power_w"):
        if not getattr(device, DEVICE_FIGURES[key][0]):
            raise BlockwattError(
                f'{key}: is missing; add it, or start from a device with base = "cortex-a9"'
            )
    default = device.undefined
    cycles, power_w = default.cycles or device.cpi, default.power_w or device.core_power_w
    return replace(device, undefined=replace(default, cycles=cycles, power_w=power_w))


def _read_categories(device: Device, categories: Section) -> Device:
    seen: set[str] = set()
    claimed: dict[str, str] = {}
    for name in categories.values:
        section = categories.section(name, (*CATEGORY_FIGURES, "classes"))
        with categories.about(name):
            if fold(name) == UNDEFINED:
                raise BlockwattError(f"write the default cost as [{UNDEFINED}]")
            if fold(name) in seen:
                raise BlockwattError("is given twice")
            seen.add(fold(name))
            device = _read_costs(_with_category(device, name, section), name, section)
        if "classes" in section:
            classes = section.choices("classes", CLASSES, "class")
            with section.about("classes"):
                for taken in (c for c in classes if claimed.setdefault(c, name) != name):
                    raise BlockwattError(f"{taken!r} is in category {claimed[taken]!r} already")
            device = edits.set_classes(device, name, classes)
    return device


def _with_category(device: Device, name: str, section: Section) -> Device:
    """Create the category unless the base has it. One named after a free class holds that class."""
    if device.find_category(name):
        return device
    if "cycles" not in section:
        known = ", ".join(category.name for category in device.categories) or "none"
        raise BlockwattError(f"a new category needs cycles; those so far are {known}")
    free = CLASSES.difference(*(category.classes for category in device.categories))
    device = edits.create_category(device, name)
    return edits.set_classes(device, name, tuple(free & {fold(name)}))


def _read_costs(device: Device, name: str, section: Section) -> Device:
    for key, quantity in CATEGORY_FIGURES.items():
        if key in section:
            device = edits.set_category_figure(
                device, name, key, *_read_figure(section, key, quantity.read)
            )
    return device


def _read_timings(device: Device, timings: Section) -> Device:
    """A row changes the base's row for that operation, if there is one."""
    for operation in timings.values:
        row = timings.section(operation, (*TIMING_FIGURES, "ports", "basis", "source"))
        changes: dict[str, Any] = {}
        for key, value in row.values.items():
            with row.about(key):
                if key in TIMING_FIGURES:
                    changes[key] = TIMING_FIGURES[key].read(value)
                elif key == "ports":
                    changes[key] = clean_ports(row.text(key))
        timing = device.timings.get(operation, Timing())._replace(**changes)
        with timings.about(operation):
            device = edits.set_timing(device, operation, timing, _read_source(row))
    return device


def _read_timed_at(device: Device, section: Section) -> Device:
    """Unless a file or its base says otherwise, timings hold at the file's own categories."""
    if not device.timings:
        return device
    timed_at = {
        name: category.cycles for category in device.categories for name in category.classes
    }
    if device.timed_at or section.values:
        timed_at = dict(device.timed_at)
    for name, value in section.values.items():
        with section.about(name):
            timed_at[name] = units.CYCLES.read(value)
    return replace(device, timed_at=timed_at)


def _read_assignments(device: Device, section: Section) -> Device:
    assignments: dict[str, str] = {}
    for key, value in section.values.items():
        with section.about(key):
            if isinstance(value, dict):
                raise BlockwattError('put a mnemonic with a dot in quotes, as in "add.d"')
            name = device.category(section.text(key)).name
            if assignments.setdefault(selector(key), name) != name:
                raise BlockwattError("is assigned to two categories")
    return replace(device, assignments={**device.assignments, **assignments})


def _read_figure(
    section: Section, key: str, read: Callable[[object], _Read]
) -> tuple[_Read, Source]:
    with section.about(key):
        if not isinstance(section.values[key], dict):
            return read(section.values[key]), NO_SOURCE
        figure = section.section(key, ("value", "basis", "source"))
        if "value" not in figure:
            raise BlockwattError("has no value")
        return read(figure.values["value"]), _read_source(figure)


def _read_source(section: Section) -> Source:
    basis = one_of(section.text("basis", NO_SOURCE.basis), get_args(Basis), "basis")
    return Source(cast(Basis, basis), section.text("source"))
