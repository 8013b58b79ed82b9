"""The caches and predictors that a recording simulates, so that it can price every device."""

import re
import tomllib
from functools import cache

from blockwatt.base.isas import Isa
from blockwatt.costs.devices.bundled import bundled_names, bundled_text
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.figures import DEFAULTS, PIPELINE_FIGURES, hierarchy_of, predictor_of
from blockwatt.costs.devices.geometry import Hierarchy, Predictor

_ISAS = re.compile(r"^isas = .*", re.MULTILINE)
_SECTIONS = re.compile(r"^\[(?:l1i|l1d|l2|predictor)\]\n(?:\w.*\n)*", re.MULTILINE)
_SOURCE = re.compile(r", basis = .*")


def geometries(isa: Isa, device: Device) -> tuple[list[Hierarchy], list[Predictor]]:
    """The distinct ones: those of `device` first, then those of the ISA's bundled devices."""
    hierarchies, predictors = zip((device.hierarchy, device.predictor), *_bundled(isa), strict=True)
    return list(dict.fromkeys(hierarchies)), list(dict.fromkeys(predictors))


@cache
def _bundled(isa: Isa) -> list[tuple[Hierarchy, Predictor]]:
    """Every recording waits for this, so it parses only the few lines that it needs."""
    found = []
    for text in map(bundled_text, bundled_names()):
        if f'"{isa}"' not in _ISAS.findall(text)[0]:
            continue
        values = dict(DEFAULTS)
        document = tomllib.loads(_SOURCE.sub("}", "".join(_SECTIONS.findall(text))))
        for group, figures in document.items():
            for name, figure in figures.items():
                key = f"{group}.{name}"
                values[key] = PIPELINE_FIGURES[key].quantity.read(figure["value"])
        found.append((hierarchy_of(values), predictor_of(values)))
    return found
