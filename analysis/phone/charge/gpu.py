"""The GPU's charge, by the best model at hand for each row."""

from collections.abc import Mapping

import numpy as np

from blockwatt.analysis.phone.activity.intervals import Rows
from blockwatt.analysis.phone.charge.cpu import curve_notes
from blockwatt.analysis.phone.charge.draws import Draws, drawn
from blockwatt.analysis.phone.currents.fitted import Line, Model
from blockwatt.analysis.phone.currents.power_profile import Curve
from blockwatt.base.arrays import Flags, Floats

#: Coefficients from the Navitas Framework's MaliGPU.kt, which gives them no units or frequencies.
_MALI_LINES = (
    Line(160, (0.13899, 0.0056)),
    Line(266, (0.29836, 0.0050)),
    Line(350, (0.35517, 0.0062)),
    Line(440, (0.1531, 0.00987)),
)
#: For each of those steps, the utilization above which the governor goes up, and below which down.
_UP, _DOWN = (70, 90, 90, 100), (0, 62, 85, 90)

_MALI_NOTE = (
    "The GPU is priced as a Mali-400. The published slopes have no unit: they are read as mW for "
    "each percent of utilization; for each count of 256 they would be 2.56 times as steep."
)
_GOVERNOR_NOTE = "Where no GPU frequency was logged, the Mali-400's governor chose it."


def gpu_draws(
    rows: Rows, models: Mapping[str, Model], own: Curve | None, voltage_v: float, notes: list[str]
) -> Draws:
    """`own` is the table that some vendors add to a power profile."""
    percent = np.where(rows.is_in("idle"), 0, rows.utilization)
    unlogged = np.isnan(rows.frequency_mhz)
    mhz = np.where(unlogged, governed_mhz(rows, percent), rows.frequency_mhz)
    ma = np.where(rows.is_in("off"), 0, np.nan)

    def price(model: Model, which: Flags, note: str, *inputs: Floats) -> None:
        if (which := which & np.isnan(ma)).any():
            ma[which] = model.watts(mhz[which], *(x[which] for x in inputs)) * 1000 / voltage_v
            notes.append(note)
            if len(model.lines) > 1 and unlogged[which].any():
                notes.append(_GOVERNOR_NOTE)
            steps = [line.frequency_mhz for line in model.lines if line.frequency_mhz]
            if steps and ((mhz[which] < min(steps) - 1) | (mhz[which] > max(steps) + 1)).any():
                notes.append(
                    f"The GPU's model covers {min(steps):g} to {max(steps):g} MHz; other "
                    f"frequencies take the nearest line."
                )

    counted = ~np.isnan(rows.vertex + rows.pixel)
    if model := models.get("gpu_counters"):
        note = f"The GPU is priced by the three-counter model of {model.origin}."
        price(model, counted, note, percent, rows.vertex, rows.pixel)
    elif counted.any():
        notes.append(
            "Vertex and pixel loads are unused: the three-counter model needs a --calibration "
            "from `blockwatt calibrate --fit gpu-counters`."
        )
    every = np.ones(len(ma), np.bool_)
    if model := models.get("gpu"):
        note = f"The GPU is priced by the utilization model of {model.origin}."
        price(model, every, note, percent)
    if own and (which := np.isnan(ma) & ~unlogged).any():
        ma[which] = own.at(mhz[which]) * percent[which] / 100
        notes.append("The GPU is priced by utilization times the profile's own gpu.active.")
        notes += curve_notes("the GPU", own, mhz[which])
    price(Model(_MALI_LINES, "Mali-400"), every, _MALI_NOTE, percent)
    return drawn(rows, ma)


def governed_mhz(rows: Rows, percent: Floats) -> Floats:
    """The step at which the governor comes to rest in each row, from the step of the row before."""
    steps = np.array([line.frequency_mhz for line in _MALI_LINES], np.float64)
    logged = ~np.isnan(rows.frequency_mhz)
    if logged.all():
        return rows.frequency_mhz
    percent = np.nan_to_num(percent)
    lowest = np.searchsorted(_UP, percent, "left").clip(0, len(steps) - 1)
    highest = np.searchsorted(_DOWN, percent, "right") - 1
    nearest = np.searchsorted((steps[1:] + steps[:-1]) / 2, rows.frequency_mhz[logged])
    lowest[logged] = highest[logged] = nearest
    order = np.lexsort((rows.start_s, rows.test))
    # Each test starts from the lowest step.
    firsts = order[np.diff(rows.test[order], prepend=-1) != 0]
    highest[firsts] = lowest[firsts]
    step, chosen = 0, []
    for low, high in zip(lowest[order].tolist(), highest[order].tolist(), strict=True):
        step = low if step < low else high if step > high else step
        chosen.append(step)
    mhz = np.empty(len(order))
    mhz[order] = steps[chosen]
    return mhz
