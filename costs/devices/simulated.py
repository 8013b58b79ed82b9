"""The geometries that a recording simulates, so that it can price every device."""

import tomllib

from blockwatt.base.isas import Isa
from blockwatt.costs.devices.bundled import bundled_names, bundled_text
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.figures import DEFAULTS, PIPELINE_FIGURES, geometry_of
from blockwatt.costs.devices.geometry import Geometry

#: In a bundled file, the sections of the units come before this one.
_AFTER_UNITS = "\n[pipeline]\n"


def geometries(isa: Isa, device: Device) -> tuple[Geometry, ...]:
    """That of `device` first, then those of the ISA's bundled devices."""
    found = [device.geometry]
    for name in bundled_names():
        # Every recording waits for this, and whole files take seven times as long to parse.
        head = tomllib.loads(bundled_text(name).partition(_AFTER_UNITS)[0])
        if isa in head["isas"]:
            values = dict(DEFAULTS)
            for key, kind in PIPELINE_FIGURES.items():
                section, _, figure = key.partition(".")
                if figure in head.get(section, ()):
                    values[key] = kind.read(head[section][figure]["value"])
            found.append(geometry_of(values))
    return tuple(found)
