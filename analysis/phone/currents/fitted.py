"""Straight-line models of a GPU or display, and the file in which `calibrate` saves them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tomli_w

from blockwatt.base import files, quantities
from blockwatt.base.arrays import Floats
from blockwatt.base.errors import BlockwattError
from blockwatt.base.toml import Document, Section, check_format, each, reading

FORMAT_VERSION = 1

#: What each model's watts rise with, in percent.
INPUTS = {
    "gpu": ("utilization",),
    "gpu_counters": ("utilization", "vertex", "pixel"),
    "display": ("brightness",),
}
_MHZ = quantities.Quantity("440", 1e-3, 1e6, " MHz", quantities.scaled("mhz"))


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
    with reading(path, "a calibration") as document:
        return _read(document, files.shown(path))


def _read(document: Document, origin: str) -> dict[str, Model]:
    check_format(document, FORMAT_VERSION)
    top = Section(document, "", ("format", "description", *INPUTS))
    models = {}
    for kind in (kind for kind in INPUTS if kind in top):
        tables = each(top.values[kind])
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
    base_w, *slopes_w = (section.read(key, quantities.STATIC_POWER.read) for key in keys)
    mhz = section.read("frequency_mhz", _MHZ.read) if "frequency_mhz" in section else None
    return Line(mhz, base_w, tuple(slopes_w))
