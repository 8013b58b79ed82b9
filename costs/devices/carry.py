"""Carries changes over from one device to another, as a three-way merge does."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from blockwatt.base.cpu_lists import format_cpus
from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import fold
from blockwatt.costs.devices import bundled, clusters, edits
from blockwatt.costs.devices.device import CATEGORY_FIGURES, MAX_CATEGORIES, Category, Device
from blockwatt.costs.isa.forms import UNDEFINED

#: Categories by a key that outlasts a rename: the name that each had before the changes.
_Keyed = dict[str, Category]


def switched(device: Device, other: Device) -> Device:
    """The other device with the user's categories. Where it has some of its own, those win."""
    before = edits.plain_categories(device)
    if device.original and device.original.categories and not bundled.has(other.given_name):
        # One file's own categories are no part of the next file.
        before = device.original
    plain = edits.plain_categories(other)
    return _carry_categories(plain, other, _carry_categories(before, device, plain))


def carry(before: Device, after: Device, onto: Device) -> Device:
    """`onto`, with all that changed from `before` to `after`. Those changes win."""
    if before in (after, onto):
        return onto if before == after else after
    merged = _carry_categories(before, after, onto)
    if before.given_name != after.given_name or not before.has_core_of(after):
        return after.with_categories_of(merged)
    return _carry_clocks(before, after, merged)


def _carry_clocks(before: Device, after: Device, onto: Device) -> Device:
    """Frequencies, and the cores in use. Of another board, only the one frequency carries over."""
    alike = [cluster.name for cluster in onto.board] == [cluster.name for cluster in after.board]
    if onto.board and alike:
        for old, new in zip(before.board, after.board, strict=True):
            if old.core.frequency_hz != new.core.frequency_hz:
                change = partial(edits.set_frequency, frequency_hz=new.core.frequency_hz)
                onto = clusters.change_named(onto, new.name, change)
    elif before.frequency_hz != after.frequency_hz:
        onto = edits.set_frequency(onto, after.frequency_hz)
    if (before.usable, before.cpus) != (after.usable, after.cpus) and onto.has_core_of(after):
        cores = format_cpus(after.usable) if after.usable else "all"
        onto = clusters.confine(replace(onto, cpus=None), cores, after.cpus)
    return onto


def _carry_categories(before: Device, after: Device, onto: Device) -> Device:
    old = {category.name: category for category in before.categories}
    own, new = _keyed(onto.categories, old), _keyed(after.categories, old)
    added_here = {key: own[key] for key in own if key not in old}
    added_there = [new.pop(key) for key in list(new) if key not in old]
    new |= _keyed(added_there, added_here, renames=False)

    assigned = _merged(before.assignments, _assigned(after, new), _assigned(onto, own))
    holders = _merged(_holders(old), _holders(new), _holders(own))
    # One that `onto` lacks stays only if the changes have to do with it.
    wanted = {
        key: category
        for key, category in new.items()
        if key not in own and (category != old.get(key) or key in assigned.values())
    }
    holders |= {kind: key for kind, key in _holders(wanted).items() if kind not in holders}

    merged: _Keyed = {}
    for key in own | wanted:
        if key in new or key not in old:
            first = old.get(key, Category(key))
            category = _with_changes(first, new.get(key, first), own.get(key, first))
            classes = tuple(kind for kind, holder in holders.items() if holder == key)
            merged[key] = replace(category, classes=classes)
    _check(merged)
    names = {key: category.name for key, category in merged.items()}
    return replace(
        onto,
        undefined=_with_changes(before.undefined, after.undefined, onto.undefined),
        categories=tuple(merged.values()),
        assignments={form: names.get(key, UNDEFINED) for form, key in assigned.items()},
    )


def _keyed(categories: Iterable[Category], known: _Keyed, *, renames: bool = True) -> _Keyed:
    """Each under the key of the known one with its name, or else with its classes.

    Only with `renames` are two that hold no class taken for one.
    """
    by_name, each = {fold(key): key for key in known}, list(categories)
    taken = {fold(category.name) for category in each}
    gone = [key for name, key in by_name.items() if name not in taken]
    found = {}
    for category in each:
        key = by_name.get(fold(category.name))
        if key is None and (renames or category.classes):
            key = next((k for k in gone if set(known[k].classes) == set(category.classes)), None)
            gone = [other for other in gone if other != key]
        found[key or category.name] = category
    return found


def _assigned(device: Device, categories: _Keyed) -> dict[str, str]:
    keys = {category.name: key for key, category in categories.items()}
    return {form: keys.get(name, UNDEFINED) for form, name in device.assignments.items()}


def _holders(categories: _Keyed) -> dict[str, str]:
    return {kind: key for key, category in categories.items() for kind in category.classes}


def _merged(
    before: Mapping[str, str], after: Mapping[str, str], onto: Mapping[str, str]
) -> dict[str, str]:
    kept = {key: value for key, value in onto.items() if key in after or key not in before}
    return kept | {key: value for key, value in after.items() if before.get(key) != value}


def _with_changes(before: Category, after: Category, onto: Category) -> Category:
    changed = {key for key in CATEGORY_FIGURES if before.value(key) != after.value(key)}
    typed = {key: figure for key, figure in onto.typed.items() if key not in changed}
    typed |= {key: figure for key, figure in after.typed.items() if key in changed}
    return replace(onto, name=onto.name if before.name == after.name else after.name, typed=typed)


def _check(categories: _Keyed) -> None:
    if len(categories) > MAX_CATEGORIES:
        raise BlockwattError(f"that would make more than {MAX_CATEGORIES} categories")
    names = [fold(category.name) for category in categories.values()]
    for name in names:
        if names.count(name) > 1:
            raise BlockwattError(f"that would make two categories called {name!r}; rename one")
