"""A device's energy terms, fitted to what a meter read for some programs."""

import os
from dataclasses import replace

import numpy as np

from blockwatt.analysis.calibrate import counters
from blockwatt.analysis.calibrate.fit import Calibration, Figure, fit, is_separable, scored
from blockwatt.analysis.calibrate.meter import Meter, either
from blockwatt.base import quantities
from blockwatt.base.arrays import Floats
from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices import catalog, edits
from blockwatt.costs.devices.device import MAX_NAME_LENGTH, Device, Source, clean_name
from blockwatt.costs.devices.device_file import to_toml
from blockwatt.costs.devices.stock import with_original
from blockwatt.costs.devices.voltages import voltage_at
from blockwatt.costs.models.terms import TERMS, regressors

_Path = str | os.PathLike[str]
_KEYS = {name: term.key for name, term in TERMS.items()}


def calibrate_device(path: _Path, base: _Path | None, name: str | None = None) -> Calibration:
    meter = Meter(path, counters.COLUMNS)
    folder = os.path.dirname(os.path.expanduser(path))
    runs = counters.run_paths(meter, folder)
    if base is not None:
        device = catalog.load_device(base)
    elif runs:
        device = counters.recorded_device(runs[0])
    else:
        raise BlockwattError("name the device that was measured, with --device NAME|FILE")
    hertz = either(meter.mhz * 1e6, device.frequency_hz)
    device, volts = _with_voltages(device, meter, hertz)
    if runs:
        counted = counters.recorded_counters(meter, runs, device, hertz)
    else:
        counted = counters.given_counters(meter, hertz)
        counts_alike = Source("derived", "the fit was to a counter of all instructions")
        device = edits.set_device_figure(device, "energy.instructions", "equal", counts_alike)
    joules = meter.joules(either(meter.seconds, counted.cycles / hertz))
    names, groups = meter.groups(counted.names)
    notes = meter.notes + counted.notes

    by_term = regressors(device, counted.activity, hertz, volts)
    every = np.column_stack([by_term[term] for term in TERMS])
    if not every.any():
        raise BlockwattError(f"all of {device.name}'s power is typed, so no term is left to fit")
    blend = _blend(device, every, notes)
    columns = every @ blend
    _require_enough(meter, len(joules), groups.max() + 1, columns.shape[1])
    if not is_separable(columns / joules[:, None]):
        notes.append("Some counters move together, so how the fit splits them means nothing.")
    result = fit(columns, joules, groups, relative=True, known=counted.typed_joules)
    if powered := [c.name for c in (*device.categories, device.undefined) if c.power_w]:
        notes.append(f"The power typed for {', '.join(powered)} stays; the terms price the rest.")
    readings, totals = scored(names, hertz / 1e6, joules, result, "joules")
    values = dict(zip(_KEYS.values(), (blend @ result.coefficients).tolist(), strict=True))
    held = [k for k, used in zip(values, every.sum(axis=0), strict=True) if used and not values[k]]
    if held:
        notes.append(f"Held at 0, since the readings ask for less: {', '.join(held)}.")
    notes.append("The fitted terms are the pipeline model's; flat and category keep their figures.")

    device = _with_terms(device, values, totals["mean_error"], meter)
    named = clean_name(name or f"{device.given_name[: MAX_NAME_LENGTH - 11]}-calibrated")
    figures = [Figure(k, None, v, "W" if k.endswith("_w") else "J") for k, v in values.items()]
    # It is a device of its own now, whose cycles nobody has validated.
    device = with_original(replace(device, given_name=named, given_validation="", original=None))
    totals = {"device": device.name, "voltage_v": device.value("energy.voltage_v")} | totals
    return Calibration(figures, readings, totals, notes, to_toml(device), tuple(runs))


def _with_voltages(device: Device, meter: Meter, hertz: Floats) -> tuple[Device, Floats]:
    """The readings' operating points replace the device's, so that it prices as it was fitted."""
    volts = meter.sheet.numbers("volts")
    wrong = (volts < quantities.VOLTAGE.lowest) | (volts > quantities.VOLTAGE.highest)
    meter.sheet.refuse(wrong, "volts", "expected the core's supply in volts, such as 0.9")
    given = ~np.isnan(volts)
    if given.any():
        steps = np.unique(hertz[given]).tolist()
        points = [(step, float(np.median(volts[given & (hertz == step)]))) for step in steps]
        device = edits.set_voltages(device, points, Source("measured", "your meter readings"))
    return device, np.array([voltage_at(device, step) for step in hertz.tolist()])


def _blend(device: Device, every: Floats, notes: list[str]) -> Floats:
    """A matrix from what can be fitted to the terms: one column for each unknown."""
    terms, blend = list(TERMS), np.eye(len(TERMS))
    kept = every.sum(axis=0) > 0
    if absent := [_KEYS[term] for term, used in zip(terms, kept, strict=True) if not used]:
        notes.append(f"Set to 0, for want of a counter: {', '.join(absent)}. The rest stand in.")
    pair = cycles, static = [terms.index("cycles"), terms.index("static")]
    if not is_separable(every[:, pair]):
        own = [device.value(_KEYS["cycles"]), device.value(_KEYS["static"])]
        blend[pair, cycles], kept[static] = own if any(own) else [1, 0], False
        notes.append(
            "One operating point cannot tell static power from energy per cycle; "
            "they keep the device's ratio."
        )
    return blend[:, kept]


def _require_enough(meter: Meter, readings: int, programs: int, unknowns: int) -> None:
    if readings <= unknowns:
        raise BlockwattError(
            f"{meter.sheet.origin}: fitting {unknowns} terms with one reading left out needs "
            f"{unknowns + 1} readings, not {readings}"
        )
    if programs < 2:
        raise BlockwattError(
            f"{meter.sheet.origin}: leaving one program out needs two or more of different names"
        )


def _with_terms(device: Device, values: dict[str, float], error: float, meter: Meter) -> Device:
    source = Source(
        "derived",
        f"fitted to {len(meter.sheet):,} meter readings; {error:.1%} mean error on those left out",
    )
    for key, value in values.items():
        if value > (quantities.STATIC_POWER if key.endswith("_w") else quantities.ENERGY).highest:
            raise BlockwattError(
                f"{meter.sheet.origin}: {key} comes to {value:.3g}; check the columns' units"
            )
        device = edits.set_device_figure(device, key, value, source)
    return device
