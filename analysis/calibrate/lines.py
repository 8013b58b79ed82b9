"""A GPU's or display's power, fitted as one straight line for each frequency."""

import os

import numpy as np

from blockwatt.analysis.calibrate.fit import Calibration, Figure, Fit, fit, is_separable, scored
from blockwatt.analysis.calibrate.meter import Meter
from blockwatt.analysis.phone.currents import fitted
from blockwatt.base import quantities
from blockwatt.base.arrays import Array, Floats
from blockwatt.base.csv import Column
from blockwatt.base.errors import BlockwattError

#: The activity CSV has brightness in its utilization column.
_ALIASES = {"utilization": ("utilisation",), "brightness": ("utilization", "utilisation")}


def calibrate_lines(path: str | os.PathLike[str], kind: str) -> Calibration:
    inputs = fitted.INPUTS[kind]
    meter = Meter(path, {n: Column(True, unit="%", aliases=_ALIASES.get(n, ())) for n in inputs})
    sheet, watts = meter.sheet, meter.watts()
    for name in inputs:
        sheet.refuse(~(sheet.numbers(name) <= 100), name, "expected 0 to 100")
    columns = np.column_stack([np.ones(len(sheet)), *map(sheet.numbers, inputs)])
    mhz = np.full(len(sheet), np.nan) if kind == "display" else meter.mhz
    if not np.isnan(mhz).all():
        sheet.refuse(np.isnan(mhz), "frequency_mhz", "give it in every row, or in none")
    names, groups = meter.groups()
    lines, whole = [], Fit(np.zeros(0), np.empty(len(sheet)), np.empty(len(sheet)))
    for step in np.unique(np.nan_to_num(mhz)).tolist():
        rows = np.nan_to_num(mhz) == step
        where = f"{sheet.origin}, at {step:g} MHz" if step else sheet.origin
        part = _fit_line(columns[rows], watts[rows], groups[rows], inputs, where)
        whole.fitted[rows], whole.left_out[rows] = part.fitted, part.left_out
        lines.append(fitted.Line(step or None, tuple(part.coefficients.tolist())))
    figures = [
        Figure(key, line.frequency_mhz, value, "W" if key == "base_w" else "W/%")
        for line in lines
        for key, value in zip(fitted.keys_of(kind), line.coefficients, strict=True)
    ]
    if max(figure.value for figure in figures) > quantities.STATIC_POWER.highest:
        raise BlockwattError(f"{sheet.origin}: the fit comes to megawatts; check the units")
    readings, totals = scored(names, mhz, watts, whole, "watts")
    notes = meter.notes
    if held := dict.fromkeys(figure.name for figure in figures if not figure.value):
        notes.append(f"Held at 0, since the readings ask for less: {', '.join(held)}.")
    description = (
        f"Fitted to {len(sheet):,} readings; "
        f"{totals['mean_error']:.1%} mean error on those left out of the fit"
    )
    return Calibration(figures, readings, totals, notes, fitted.to_toml(kind, lines, description))


def _fit_line(
    columns: Floats, watts: Floats, groups: Array, inputs: tuple[str, ...], where: str
) -> Fit:
    needed = len(inputs) + 2
    if len(watts) < needed:
        raise BlockwattError(
            f"{where}: a fit with one reading left out needs {needed} readings, not {len(watts)}"
        )
    if not is_separable(columns):
        how = "must vary" if len(inputs) == 1 else "must each vary apart from the others"
        raise BlockwattError(f"{where}: {', '.join(inputs)} {how}")
    if len(np.unique(groups)) < needed:
        groups = np.arange(len(watts))
    return fit(columns, watts, groups, relative=False)
