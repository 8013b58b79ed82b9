"""Straight-line models of a GPU or display, and the file in which `calibrate` saves them."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tomli_w

from blockwatt.base import files, quantities
from blockwatt.base.arrays import Floats
from blockwatt.base.errors import BlockwattError
from blockwatt.base.toml_section import Section
from blockwatt.costs.devices.device import fold
from blockwatt.costs.devices.device_reader import check_version

FORMAT_VERSION = 1

#: What each model's watts rise with, in percent.
INPUTS = {
    "gpu": ("utilization",),
    "gpu_counters": ("utilization", "vertex", "pixel"),
    "display": ("brightness",),
}
_MHZ = quantities.Quantity("440", 1e-3, 1e6, " MHz", {"mhz": 0})


class Line(NamedTuple):
    #: None for a line that serves every frequency.
    frequency_mhz: float | None
    base_w: float
    #: Watts for each percent of each input.
    slopes_w: tuple[float, ...]


class Model(NamedTuple):
    lines: tuple[Line, ...]
    origin: str

    def watts(self, mhz: Floats, *inputs: Floats) -> Floats:
        """Coefficients are linear between two lines' frequencies, and level beyond them all."""
        lines = sorted(self.lines, key=lambda line: line.frequency_mhz or 0)
        steps = [line.frequency_mhz or 0 for line in lines]
        mhz = np.nan_to_num(mhz, nan=steps[-1])
        watts: Floats = np.interp(mhz, steps, [line.base_w for line in lines])
        for index, percent in enumerate(inputs):
            watts += percent * np.interp(mhz, steps, [line.slopes_w[index] for line in lines])
        return watts


def slope_keys(kind: str) -> list[str]:
    return [f"{name}_w_per_percent" for name in INPUTS[kind]]


def to_toml(kind: str, lines: Sequence[Line], description: str) -> str:
    parts = [tomli_w.dumps({"format": FORMAT_VERSION, "description": description})]
    for line in lines:
        figures = {} if line.frequency_mhz is None else {"frequency_mhz": line.frequency_mhz}
        figures |= {
            "base_w": line.base_w,
            **dict(zip(slope_keys(kind), line.slopes_w, strict=True)),
        }
        parts.append(f"[[{kind}]]\n{tomli_w.dumps(figures)}")
    return "\n".join(parts)


def load_models(path: str | os.PathLike[str]) -> dict[str, Model]:
    origin = files.shown(path)
    try:
        document = tomllib.loads(files.decode_text(files.read_bytes(path)))
    except (ValueError, RecursionError) as error:
        raise BlockwattError(f"{origin} is not a calibration in TOML: {error}") from None
    try:
        return _read(document, origin)
    except BlockwattError as error:
        raise BlockwattError(f"{origin}: {error}") from None


def _read(document: dict[str, Any], origin: str) -> dict[str, Model]:
    untyped = Section({fold(key): value for key, value in document.items()}, "")
    with untyped.about("format"):
        check_version(untyped.values.get("format", 1), FORMAT_VERSION)
    top = Section(document, "", ("format", "description", *INPUTS))
    models = {}
    for kind in (kind for kind in INPUTS if kind in top):
        tables = top.values[kind] if isinstance(top.values[kind], list) else [top.values[kind]]
        if not tables or not all(isinstance(table, dict) for table in tables):
            raise BlockwattError(f"{kind}: expected one or more tables, as [[{kind}]]")
        lines = tuple(_line(kind, table) for table in tables)
        steps = {line.frequency_mhz for line in lines}
        if len(lines) > 1 and (None in steps or len(steps) < len(lines)):
            raise BlockwattError(f"{kind}: each of several lines needs its own frequency_mhz")
        models[kind] = Model(lines, origin)
    if not models:
        raise BlockwattError("it holds no model; `blockwatt calibrate --fit gpu` writes one")
    return models


def _line(kind: str, table: Mapping[str, Any]) -> Line:
    keys = ["base_w", *slope_keys(kind)]
    section = Section(dict(table), kind, ("frequency_mhz", *keys))

    def figure(key: str, quantity: quantities.Quantity = quantities.STATIC_POWER) -> float:
        with section.about(key):
            if key not in section:
                raise BlockwattError("is missing")
            return quantity.read(section.values[key])

    base_w, *slopes_w = map(figure, keys)
    mhz = figure("frequency_mhz", _MHZ) if "frequency_mhz" in section else None
    return Line(mhz, base_w, tuple(slopes_w))
