"""Straight-line models of a GPU or display, and the file in which `calibrate` saves them."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tomli_w

from blockwatt.base import files, quantities
from blockwatt.base.arrays import Floats
from blockwatt.base.errors import BlockwattError
from blockwatt.base.toml import Section, check_format, each, reading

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
    #: By `keys_of` its kind: watts at rest, and then for each percent of each input.
    coefficients: tuple[float, ...]


class Model(NamedTuple):
    lines: tuple[Line, ...]
    origin: str

    def watts(self, mhz: Floats, *inputs: Floats) -> Floats:
        """Coefficients are linear between two lines' frequencies, and level beyond them all."""
        steps, rows = zip(*sorted((step or 0, row) for step, row in self.lines), strict=True)
        mhz = np.nan_to_num(mhz, nan=steps[-1])
        base, *slopes = (np.interp(mhz, steps, each) for each in zip(*rows, strict=True))
        watts: Floats = sum(map(np.multiply, inputs, slopes), base)
        return watts


def keys_of(kind: str) -> list[str]:
    return ["base_w", *(f"{name}_w_per_percent" for name in INPUTS[kind])]


def to_toml(kind: str, lines: Sequence[Line], description: str) -> str:
    parts = [tomli_w.dumps({"format": FORMAT_VERSION, "description": description})]
    for mhz, coefficients in lines:
        figures = {} if mhz is None else {"frequency_mhz": mhz}
        figures |= zip(keys_of(kind), coefficients, strict=True)
        parts.append(f"[[{kind}]]\n{tomli_w.dumps(figures)}")
    return "\n".join(parts)


def load_models(path: str | os.PathLike[str]) -> dict[str, Model]:
    with reading(path, "a calibration") as document:
        check_format(document, FORMAT_VERSION)
        top = Section(document, "", ("format", "description", *INPUTS))
        kinds = [kind for kind in INPUTS if kind in top]
        if not kinds:
            raise BlockwattError("it holds no model; `blockwatt calibrate --fit gpu` writes one")
        return {kind: Model(_lines(kind, top.values[kind]), files.shown(path)) for kind in kinds}


def _lines(kind: str, value: object) -> tuple[Line, ...]:
    tables, keys, lines = each(value), keys_of(kind), []
    if not tables or not all(isinstance(table, dict) for table in tables):
        raise BlockwattError(f"{kind}: expected one or more tables, as [[{kind}]]")
    for table in tables:
        section = Section(table, kind, ("frequency_mhz", *keys))
        coefficients = tuple(section.read(key, quantities.STATIC_POWER.read) for key in keys)
        mhz = section.read("frequency_mhz", _MHZ.read) if "frequency_mhz" in section else None
        lines.append(Line(mhz, coefficients))
    steps = {line.frequency_mhz for line in lines}
    if len(lines) > 1 and (None in steps or len(steps) < len(lines)):
        raise BlockwattError(f"{kind}: each of several lines needs its own frequency_mhz")
    return tuple(lines)
