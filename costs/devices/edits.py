"""Changes to a device. Each gives a new one, so undo is keeping the old."""

from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import Any

from blockwatt.base import quantities
from blockwatt.base.errors import BlockwattError, about
from blockwatt.base.text import fold
from blockwatt.costs.devices import clusters
from blockwatt.costs.devices.device import (
    CATEGORY_FIGURES,
    MAX_CATEGORIES,
    NO_SOURCE,
    Category,
    Cluster,
    Device,
    Source,
    Sourced,
    clean_name,
)
from blockwatt.costs.devices.figures import FIGURES, Value, geometry_of
from blockwatt.costs.devices.keys import split_key
from blockwatt.costs.devices.timings import TIMING_FIGURES, Timing, changed_rows, timing_of
from blockwatt.costs.isa.forms import UNDEFINED, selector

MAX_VOLTAGES = 256

SCALED = "(scaled with the frequency)"


def move_forms(device: Device, forms: Iterable[str], category: str) -> Device:
    """Put forms in a category, or take them out of any with `UNDEFINED`."""
    target = device.category(category).name
    moved = {selector(form): target for form in forms}
    return replace(device, assignments={**device.assignments, **moved})


def move_mnemonic(device: Device, mnemonic: str, category: str) -> Device:
    """Move every form of a mnemonic, in every mode, those that have not run yet too."""
    mnemonic = selector(mnemonic).split()[0]
    others = {key: name for key, name in device.assignments.items() if key.split()[0] != mnemonic}
    return move_forms(replace(device, assignments=others), [mnemonic], category)


def create_category(device: Device, name: str) -> Device:
    """Add an empty category. Until a figure is typed for it, it only groups its forms."""
    if len(device.categories) >= MAX_CATEGORIES:
        raise BlockwattError(f"a device has at most {MAX_CATEGORIES} categories")
    created = Category(_free_name(device, name))
    return replace(device, categories=(*device.categories, created))


def rename_category(device: Device, old: str, new: str) -> Device:
    category = _real_category(device, old, "renamed")
    name = clean_name(new) if fold(new) == fold(category.name) else _free_name(device, new)
    device = _reassign(device, category.name, name)
    return _swap(device, category, replace(category, name=name))


def delete_category(device: Device, name: str) -> Device:
    """Remove a category. Its members become undefined."""
    category = _real_category(device, name, "deleted")
    device = _reassign(device, category.name, UNDEFINED)
    return replace(device, categories=tuple(c for c in device.categories if c is not category))


def set_cycles(device: Device, category: str, cycles: str | float | None) -> Device:
    """Type a category's cycles, or with None leave them to the model."""
    with about("cycles"):
        checked = None if cycles is None else quantities.CYCLES.read(cycles)
    return set_category_figure(device, category, "cycles", checked)


def set_power(device: Device, category: str, power_w: str | float | None) -> Device:
    """Type a category's power, or with None leave it to the model."""
    with about("power"):
        checked = None if power_w is None else quantities.POWER.read(power_w)
    return set_category_figure(device, category, "power_w", checked)


def set_frequency(device: Device, frequency_hz: float) -> Device:
    """Change the clock at constant voltage: the core's own power follows it.

    Memory's does not, nor does a power that was typed for a category. On a board, only the
    fastest cluster goes above its nominal frequency.
    """
    frequency_hz = quantities.parse_frequency(frequency_hz)
    if device.board:
        fastest = clusters.leading(device).core.nominal_speed

        def capped(core: Device) -> Device:
            top_hz = frequency_hz if core.nominal_speed == fastest else core.nominal_hz
            return set_frequency(core, min(frequency_hz, top_hz))

        return clusters.change_cores(device, capped)
    if frequency_hz == device.frequency_hz:
        return device
    ratio = frequency_hz / device.frequency_hz
    original_hz = device.nominal_hz

    def scaled(power_w: float, source: Source) -> Sourced:
        # Rounded, so that there and back again gives the figure that was typed.
        with about("power"):
            return Sourced(quantities.POWER.read(float(f"{power_w * ratio:.14g}")), _scaled(source))

    costs = {k: {**c, "power_w": scaled(*c["power_w"])} for k, c in device.class_costs.items()}
    device = replace(
        set_device_figure(device, "frequency", frequency_hz),
        scaled_from_hz=None if frequency_hz == original_hz else original_hz,
        class_costs=costs,
    )
    key = "flat.core_power_w"
    return set_device_figure(device, key, *scaled(device.value(key), device.source(key)))


def set_frequencies(device: Device, text: str | float) -> Device:
    """As `--frequency` says. A cluster that it names runs at just that frequency."""
    for name, hertz in sorted(quantities.parse_frequencies(text), key=lambda pair: bool(pair[0])):
        change = partial(set_frequency, frequency_hz=hertz)
        device = clusters.change_named(device, name, change) if name else change(device)
    return device


def apply_settings(device: Device, settings: Iterable[str]) -> Device:
    """Apply `--set KEY=VALUE` overrides: frequencies first, so that a given power stands, and
    the board's before a cluster's."""

    def turn(setting: str) -> tuple[bool, bool]:
        cluster, key = split_key(setting.rpartition("=")[0])
        return fold(key) != "frequency", bool(cluster)

    for setting in sorted(settings, key=turn):
        typed, equals, value = setting.rpartition("=")
        with about(f"--set {setting[:100]!r}"):
            if not equals:
                raise BlockwattError("write KEY=VALUE, such as flat.cpi=1.5")
            device = _apply_setting(device, *split_key(typed), value)
    # Only now, since a cache's size and ways may have to change together.
    for cluster in device.board or [Cluster("", (), device)]:
        try:
            geometry_of(cluster.core.values)
        except BlockwattError as error:
            prefix = f"clusters.{cluster.name}." * (len(device.board) > 1)
            raise BlockwattError(f"--set {prefix}{error}") from None
    return device


def set_device_figure(device: Device, key: str, value: Value, source: Source = NO_SOURCE) -> Device:
    """Set one of `FIGURES` to a checked value, and nothing else."""
    if device.board:
        return clusters.change_cores(device, lambda c: set_device_figure(c, key, value, source))
    sources = _with_source(device, key, source)
    return replace(device, values={**device.values, key: value}, sources=sources)


def set_voltages(
    device: Device, points: Iterable[Iterable[object]], source: Source = NO_SOURCE
) -> Device:
    """Replace the operating points, each a frequency and a voltage."""
    if device.board:
        each = [*map(tuple, points)]
        return clusters.change_cores(device, lambda core: set_voltages(core, each, source))
    voltages = sorted(
        (quantities.FREQUENCY.read(hz), quantities.VOLTAGE.read(v)) for hz, v in points
    )
    if len(voltages) > MAX_VOLTAGES:
        raise BlockwattError(f"a device has at most {MAX_VOLTAGES} operating points")
    if len(dict(voltages)) < len(voltages):
        raise BlockwattError("a frequency is given twice")
    sources = _with_source(device, "voltages", source)
    return replace(device, voltages=tuple(voltages), sources=sources)


def set_timing(
    device: Device, operation: str, timing: Timing, source: Source = NO_SOURCE
) -> Device:
    rows = changed_rows(device.timings, operation, timing)
    for name in rows:
        device = replace(device, sources=_with_source(device, f"timings.{name}", source))
    return replace(device, timings={**device.timings, **rows})


def set_category_figure(
    device: Device, name: str, key: str, value: float | None, source: Source | None = None
) -> Device:
    """Set one of `CATEGORY_FIGURES` to a checked value. The old source goes with the old value."""
    category = device.category(name)
    if source is None and value == category.value(key):
        return device
    typed = {other: figure for other, figure in category.typed.items() if other != key}
    if value is not None:
        typed[key] = Sourced(value, source or NO_SOURCE)
    return _swap(device, category, replace(category, typed=typed))


def set_classes(device: Device, name: str, classes: tuple[str, ...]) -> Device:
    """Give a category these built-in classes, and take them from any other."""
    target = device.category(name)

    def held_by(category: Category) -> tuple[str, ...]:
        if category is target:
            return classes
        return tuple(held for held in category.classes if held not in classes)

    return replace(
        device, categories=tuple(replace(c, classes=held_by(c)) for c in device.categories)
    )


def plain_categories(device: Device) -> Device:
    """The device with a category for each class that it has figures for, and nothing typed."""
    kinds = (kind for kind in device.class_costs if kind != UNDEFINED)
    categories = tuple(Category(kind, classes=(kind,)) for kind in kinds)
    return replace(device, categories=categories, undefined=Category(UNDEFINED), assignments={})


def _with_source(device: Device, key: str, source: Source) -> dict[str, Source]:
    sources = {**device.sources, key: source}
    if source == NO_SOURCE:
        del sources[key]
    return sources


def _swap(device: Device, old: Category, new: Category) -> Device:
    if old is device.undefined:
        return replace(device, undefined=new)
    return replace(device, categories=tuple(new if c is old else c for c in device.categories))


def _apply_setting(device: Device, cluster: str, typed: str, value: str) -> Device:
    key = _settable(device, typed)
    if key == "frequency":
        hertz = quantities.FREQUENCY.read(value)
        change = partial(set_frequency, frequency_hz=hertz)
    elif key in FIGURES:
        change = partial(set_device_figure, key=key, value=FIGURES[key].read(value))
    elif key.startswith("timings."):
        _, operation, figure = key.split(".")
        changes = {figure: TIMING_FIGURES[figure].read(value)}
        change = partial(_change_timing, operation=operation, changes=changes)
    elif cluster:
        raise BlockwattError(f"all clusters share their categories; write {key}")
    else:
        name, _, figure = key.removeprefix("categories.").rpartition(".")
        return set_category_figure(device, name, figure, CATEGORY_FIGURES[figure].read(value))
    return clusters.change_named(device, cluster, change) if cluster else change(device)


def _settable(device: Device, typed: str) -> str:
    cores = (cluster.core for cluster in device.board)
    settable = [figure.key for each in (device, *cores) for figure in each.figures()]
    settable += [category.key(key) for category in device.categories for key in CATEGORY_FIGURES]
    keys = {fold(key): key for key in settable}
    folded = fold(typed.replace('"', ""))
    if key := keys.get(folded) or keys.get(fold(typed)):
        return key
    first, _, rest = folded.partition(".")
    close = [keys[name] for name in keys if name.endswith(f".{folded}")]
    close += [f"clusters.{first}.{keys[rest]}"] if device.board and rest in keys else []
    close = close or [keys[name] for name in get_close_matches(folded[:100], keys, n=1)]
    hint = f"did you mean {close[0]!r}? " if close else ""
    raise BlockwattError(
        f"no such figure; {hint}`blockwatt devices {device.given_name}` lists them"
    )


def _change_timing(device: Device, operation: str, changes: dict[str, Any]) -> Device:
    def change(core: Device) -> Device:
        return set_timing(core, operation, timing_of(core.timings, operation)._replace(**changes))

    return clusters.change_cores(device, change)


def _scaled(source: Source) -> Source:
    """A scaled figure is no longer what its source measured."""
    if source == NO_SOURCE or source.text.endswith(SCALED):
        return source
    basis = "derived" if source.basis == "measured" else source.basis
    return Source(basis, f"{source.text} {SCALED}".strip())


def _free_name(device: Device, text: str) -> str:
    name = clean_name(text)
    if taken := device.find_category(name):
        raise BlockwattError(f"the name {taken.name!r} is taken; choose another")
    return name


def _real_category(device: Device, name: str, action: str) -> Category:
    category = device.category(name)
    if category is device.undefined:
        raise BlockwattError(
            f"{UNDEFINED!r} holds the forms with no category and cannot be {action}"
        )
    return category


def _reassign(device: Device, old: str, new: str) -> Device:
    assignments = {key: new if name == old else name for key, name in device.assignments.items()}
    return replace(device, assignments=assignments)
