"""The devices that come with Blockwatt."""

import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path

from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import fold, one_of
from blockwatt.costs.devices import device_reader, edits
from blockwatt.costs.devices.device import MAX_NAME_LENGTH, Device

_FOLDER = Path(__file__).with_name("cores")


def bundled_names() -> list[str]:
    """By family, and within one by number: cortex-a9 comes before cortex-a53."""
    names = (path.stem for path in _FOLDER.glob("*.toml"))
    return sorted(names, key=lambda name: (name.partition("-")[0], len(name), name))


def bundled_text(name: str) -> str:
    return (_FOLDER / f"{name}.toml").read_text(encoding="utf-8")


def has(name: str) -> bool:
    return fold(name) in map(fold, bundled_names())


def find(name: str) -> Device:
    # All names are listed, with no guess: cortex-a8 is no answer to cortex-a7.
    if not has(name):
        raise BlockwattError(
            f"unknown device {name[:MAX_NAME_LENGTH]!r}; "
            f"the bundled ones are {', '.join(bundled_names())}"
        )
    return _load(one_of(name, bundled_names(), "device"))


@cache
def _load(name: str) -> Device:
    """No user typed its figures: each category gives those of the class of its name."""
    read = device_reader.read(tomllib.loads(bundled_text(name)), find, name)
    costs = {each.name: each.typed for each in (read.undefined, *read.categories)}
    device = edits.plain_categories(replace(read, class_costs=costs))
    return replace(device, original=device)
