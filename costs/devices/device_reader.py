"""A device file's keys and figures, as they stand. docs/costs.md describes the format."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from typing import Any, TypeVar, cast

from blockwatt.base import quantities
from blockwatt.base.cpu_lists import CPUS
from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import Isa
from blockwatt.base.text import fold
from blockwatt.base.toml import Section, check_format
from blockwatt.costs.devices import clusters, edits
from blockwatt.costs.devices.class_rule import derived_classes
from blockwatt.costs.devices.device import (
    CATEGORY_FIGURES,
    EDITED,
    NO_SOURCE,
    Device,
    Source,
    Sourced,
    clean_name,
)
from blockwatt.costs.devices.figures import (
    FIGURES,
    REQUIRED,
    default_energy,
    default_kernel,
    geometry_of,
)
from blockwatt.costs.devices.timings import OPERATIONS, TIMING_FIGURES, Timing, clean_ports
from blockwatt.costs.isa import CLASSES, ISA_TABLES
from blockwatt.costs.isa.forms import UNDEFINED, selector

FORMAT_VERSION = 2
#: Beside a category's figure that was saved untyped: it counts as typed once it differs from this.
STOCK = "stock"
_OR_A_BASE = 'or start from a device with base = "cortex-a9"'
_BY_CAPACITY = Source("assumed", "the rule of docs/kernel.md, from cpu.capacity")
_FIGURE_KEYS = ("value", "basis", "source")

_Read = TypeVar("_Read")

GROUPS = {
    group: [key.partition(".")[2] for key in keys]
    for group, keys in groupby(FIGURES, lambda key: key.partition(".")[0])
    if group != "frequency"
}
#: What describes a core, which a board can change for one cluster or for all.
FIGURE_KEYS = ("frequency", "voltages", *GROUPS, "timings", "classes")
KEYS = (
    *("format", "base", "name", "description", "isas", "features", "validation", "cpus", "cores"),
    *(*FIGURE_KEYS, UNDEFINED, "categories", "assignments"),
)
_CORE_KEYS = (*KEYS, "derive_classes", "scaled_from", "timed_at")
BLANK = Device("", "", (), frozenset())


def read(document: dict[str, Any], find_base: Callable[[str], Device], default_name: str) -> Device:
    """Every figure of a category comes out as typed, unless it is marked as stock."""
    check_format(document, FORMAT_VERSION)
    top = Section(document, "", _CORE_KEYS)
    device = BLANK
    if "base" in top:
        with top.about("base"):
            device = find_base(top.text("base"))
        device = replace(device, description=f"Based on {device.name}")
    device = read_identity(device, top, default_name)
    device = _read_device_figures(device, top)
    geometry_of(device.values)
    if missing := [key for key in REQUIRED if not device.value(key)]:
        raise BlockwattError(f"{missing[0]}: is missing; add it, {_OR_A_BASE}")
    device = _read_costs(device, UNDEFINED, top.section(UNDEFINED, CATEGORY_FIGURES))
    device = _read_timings(device, top.section("timings", OPERATIONS))
    if top.read("derive_classes", _flag, False):
        device = replace(device, class_costs=derived_classes(device))
        if "scaled_from" not in top:
            device = replace(device, scaled_from_hz=None)
    device = _read_classes(device, top)
    if "base" not in top and "categories" not in top:
        device = replace(device, categories=edits.plain_categories(device).categories)
    # Earlier versions saved this table. Nothing rests on it any more.
    top.section("timed_at", CLASSES)
    return read_grouping(read_confinement(device, top), top)


def read_changes(core: Device, section: Section) -> Device:
    """A whole core, with what a board's `FIGURE_KEYS` change of it."""
    core = _read_classes(_read_device_figures(core, section), section)
    return _read_timings(core, section.section("timings", OPERATIONS))


def read_grouping(device: Device, top: Section) -> Device:
    device = _read_costs(device, UNDEFINED, top.section(UNDEFINED, CATEGORY_FIGURES))
    return _read_assignments(_read_categories(device, top), top.section("assignments"))


def read_confinement(device: Device, top: Section) -> Device:
    """What `--cores` and `--cpus` gave, as a run or the TUI saved it."""
    if "cores" not in top and "cpus" not in top:
        return device
    cpus = top.read("cpus", CPUS.read_int) if "cpus" in top else None
    with top.about("cores" if "cores" in top else "cpus"):
        return clusters.confine(device, top.text("cores") if "cores" in top else None, cpus)


def read_frequency(section: Section) -> float:
    return _read_figure(section, "frequency", quantities.FREQUENCY.read)[0]


def read_identity(device: Device, top: Section, default_name: str) -> Device:
    with top.about("name"):
        name = clean_name(top.text("name", default_name).removesuffix(EDITED))
    isas = device.isas
    if "isas" in top:
        isas = cast(tuple[Isa, ...], top.choices("isas", ISA_TABLES, "ISA"))
    if not isas:
        raise BlockwattError(f'isas: is missing; add isas = ["arm"], {_OR_A_BASE}')
    known = frozenset().union(*(ISA_TABLES[isa].features for isa in isas))
    features = device.features & known
    if "features" in top:
        features = frozenset(top.choices("features", known, "feature"))
    elif device is BLANK:
        features = frozenset().union(*(ISA_TABLES[isa].baseline for isa in isas))
    description = top.text("description", device.description)
    # What an edited device was edited from is not known, so it differs from that for good.
    original = BLANK if top.text("name").endswith(EDITED) else None
    device = replace(
        device, given_name=name, given_validation=top.text("validation"), original=original
    )
    return replace(device, description=description, isas=isas, features=features)


def _read_device_figures(device: Device, top: Section) -> Device:
    is_blank = not device.frequency_hz
    if "frequency" in top:
        frequency_hz, source = _read_figure(top, "frequency", quantities.FREQUENCY.read)
        if not is_blank:
            with top.about("frequency"):
                device = edits.set_frequency(device, frequency_hz)
        device = edits.set_device_figure(device, "frequency", frequency_hz, source)
    if "scaled_from" in top:
        scaled_from_hz, _ = _read_figure(top, "scaled_from", quantities.FREQUENCY.read)
        device = replace(device, scaled_from_hz=scaled_from_hz)
    if "voltages" in top:
        with top.about("voltages"):
            device = edits.set_voltages(device, *_read_figure(top, "voltages", _pairs))
    for group, keys in GROUPS.items():
        section = top.section(group, keys)
        if group == "energy" and is_blank and device.frequency_hz:
            usual = default_energy(device.value("flat.core_power_w"), device.frequency_hz)
            device = replace(device, values={**device.values, **usual})
        if group == "kernel" and is_blank:
            for key, value in default_kernel(device.capacity).items():
                device = edits.set_device_figure(device, key, value, _BY_CAPACITY)
        for key in section.values:
            figure = _read_figure(section, key, FIGURES[f"{group}.{key}"].read)
            device = edits.set_device_figure(device, f"{group}.{key}", *figure)
    return device


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise BlockwattError("expected true or false, with no quotes")
    return value


def _pairs(value: object) -> list[list[object]]:
    if not isinstance(value, list) or any(not isinstance(v, list) or len(v) != 2 for v in value):
        raise BlockwattError('expected pairs, such as [["600 MHz", 0.9], ["1 GHz", 1.1]]')
    return value


def _read_classes(device: Device, top: Section) -> Device:
    """With no base, the default is the file's own, or else its flat figures."""
    classes, typed = top.section("classes", (*CLASSES, UNDEFINED)), device.undefined
    flat = {"cycles": "flat.cpi", "power_w": "flat.core_power_w"}
    default = {key: Sourced(typed.value(key) or device.value(flat[key])) for key in flat}
    costs = {UNDEFINED: default, **device.class_costs}
    for kind in sorted(classes.values, key=lambda kind: kind != UNDEFINED):
        section = classes.section(kind, CATEGORY_FIGURES)
        costs[kind] = cost = dict(costs.get(kind, costs[UNDEFINED]))
        for key in section.values:
            cost[key] = Sourced(*_read_figure(section, key, CATEGORY_FIGURES[key].read))
    return replace(device, class_costs=costs)


def _read_categories(device: Device, top: Section) -> Device:
    categories = top.section("categories")
    assigned = {fold(str(name)) for name in top.section("assignments").values.values()}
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
            device = _with_category(device, name, section, is_assigned=fold(name) in assigned)
            device = _read_costs(device, name, section)
        if "classes" in section:
            classes = section.choices("classes", CLASSES, "class")
            with section.about("classes"):
                for taken in (c for c in classes if claimed.setdefault(c, name) != name):
                    raise BlockwattError(f"{taken!r} is in category {claimed[taken]!r} already")
            device = edits.set_classes(device, name, classes)
    return device


def _with_category(device: Device, name: str, section: Section, *, is_assigned: bool) -> Device:
    """Create the category unless the base has it. One named after a free class holds that class."""
    if device.find_category(name):
        return device
    # A power alone is more likely meant for a category whose name is misspelt.
    if list(section.values) == ["power_w"] and not is_assigned:
        known = ", ".join(category.name for category in device.categories) or "none"
        raise BlockwattError(f"a new category needs cycles or members; those so far are {known}")
    free = CLASSES.difference(*(category.classes for category in device.categories))
    device = edits.create_category(device, name)
    return edits.set_classes(device, name, tuple(free & {fold(name)}))


def _read_costs(device: Device, name: str, section: Section) -> Device:
    for key, quantity in CATEGORY_FIGURES.items():
        if key in section:
            value, source = _read_figure(section, key, quantity.read, (STOCK,))
            if value != _read_stock(section, key):
                device = edits.set_category_figure(device, name, key, value, source)
    return device


def _read_stock(section: Section, key: str) -> float | None:
    if not isinstance(section.values[key], dict):
        return None
    figure = section.section(key, (*_FIGURE_KEYS, STOCK))
    return figure.read(STOCK, CATEGORY_FIGURES[key].read) if STOCK in figure else None


def _read_timings(device: Device, timings: Section) -> Device:
    """A row changes the base's row for that operation, if there is one."""
    for operation in filter(timings.values.__contains__, OPERATIONS):
        row = timings.section(operation, (*TIMING_FIGURES, "ports", "basis", "source"))
        changes: dict[str, Any] = {
            key: row.read(key, kind.read) for key, kind in TIMING_FIGURES.items() if key in row
        }
        if "ports" in row:
            with row.about("ports"):
                changes["ports"] = clean_ports(row.text("ports"))
        timing = device.timings.get(operation, Timing())._replace(**changes)
        with timings.about(operation):
            device = edits.set_timing(device, operation, timing, _read_source(row))
    return device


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
    section: Section, key: str, read: Callable[[object], _Read], more: tuple[str, ...] = ()
) -> tuple[_Read, Source]:
    with section.about(key):
        if not isinstance(section.values[key], dict):
            return read(section.values[key]), NO_SOURCE
        figure = section.section(key, (*_FIGURE_KEYS, *more))
        if "value" not in figure:
            raise BlockwattError("has no value")
        return read(figure.values["value"]), _read_source(figure)


def _read_source(section: Section) -> Source:
    return Source.read(section.text("basis", NO_SOURCE.basis), section.text("source"))
