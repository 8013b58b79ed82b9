"""The geometries that a recording simulates, so that it can price every device."""

import re
from collections import defaultdict
from functools import cache

from blockwatt.base.isas import Isa
from blockwatt.costs.devices.bundled import board_names, bundled_names, bundled_text
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.figures import DEFAULTS, UNIT_FIGURES, Value, geometry_of
from blockwatt.costs.devices.geometry import Geometry

#: A section's heading, or a key with the start of its value.
_LINE = re.compile(r'\n(?:\[([\w.-]+)\]|([\w.]+) = (?:\{ value = )?(\[.*|"[^"]*"|\w+))')
#: In the file of a core, the sections of the units come before this one.
_AFTER_UNITS = "\n[pipeline]\n"

#: Values as they are typed, by key.
_Typed = dict[str, str]


def geometries(isa: Isa, device: Device) -> tuple[Geometry, ...]:
    """That of `device` first, then those of its other clusters and of the ISA's bundled devices."""
    cores = {name: _skim(name)[""] for name in bundled_names()}
    cores = {name: _with_bases(own, cores) for name, own in cores.items()}
    bundled = list(cores.values())
    for name in board_names():
        clusters = _skim(name)
        board = clusters.pop("")
        bundled += (cores[own["core"]] | board | own for own in clusters.values())
    found = [device.geometry, *(cluster.core.geometry for cluster in device.board)]
    found += (_geometry(typed) for typed in bundled if f'"{isa}"' in typed["isas"])
    return tuple(one for place, one in enumerate(found) if one not in found[:place])


def _skim(name: str) -> dict[str, _Typed]:
    """By cluster, or "" for the whole file. Every recording waits for this, and parsing the files
    as TOML would take twenty times as long."""
    found: dict[str, _Typed] = defaultdict(dict)
    section = ""
    for heading, key, value in _LINE.findall(bundled_text(name).partition(_AFTER_UNITS)[0]):
        if heading:
            section = f"{heading}."
        elif (key := section + key).startswith("clusters."):
            _, cluster, key = key.split(".", 2)
            found[cluster][key] = value.strip('"')
        else:
            found[""][key] = value.strip('"')
    return found


def _with_bases(own: _Typed, cores: dict[str, _Typed]) -> _Typed:
    return _with_bases(cores[own["base"]], cores) | own if "base" in own else own


def _geometry(typed: _Typed) -> Geometry:
    given = {key: _read(key, typed[key]) for key in UNIT_FIGURES if key in typed}
    return geometry_of(DEFAULTS | given)


@cache
def _read(key: str, text: str) -> Value:
    return UNIT_FIGURES[key].read(text)
