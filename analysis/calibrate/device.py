"""A device's energy terms, fitted to what a meter read for some programs."""

import os
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from blockwatt.analysis.calibrate import counters
from blockwatt.analysis.calibrate.fit import Calibration, Figure, fit, is_separable, scored
from blockwatt.analysis.calibrate.meter import Meter, either
from blockwatt.analysis.calibrate.steady import steady
from blockwatt.base import quantities
from blockwatt.base.arrays import Floats
from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices import catalog, clusters, edits, power
from blockwatt.costs.devices.device import MAX_NAME_LENGTH, Device, Source, clean_name
from blockwatt.costs.devices.device_file import to_toml
from blockwatt.costs.devices.figures import Value
from blockwatt.costs.devices.stock import with_original
from blockwatt.costs.devices.voltages import voltage_at
from blockwatt.costs.models.terms import TERMS, regressors

_Path = str | os.PathLike[str]


def calibrate_device(
    path: _Path, base: _Path | None, name: str | None = None, covers: str | None = None
) -> Calibration:
    """`covers` is what the meter saw; by default, what the device's figures cover."""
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
        counted = counters.recorded_counters(meter, runs, _on_one_cluster(device), hertz)
    else:
        counted = counters.given_counters(meter, hertz)
        counts_alike = Source("derived", "the fit was to a counter of all instructions")
        device = _with_figure(device, "energy.instructions", "equal", counts_alike)
    seconds = either(meter.seconds, counted.seconds)
    joules = meter.joules(seconds)
    names, groups = meter.groups(counted.names)
    ratio = volts / device.value("energy.voltage_v")
    idle = steady(device, covers, counted.cycles / hertz / counted.seconds, seconds, ratio)
    device, notes = idle.device, meter.notes + counted.notes + idle.notes
    if len(device.board) > 1:
        cluster = clusters.leading(device).name
        notes.append(f"The terms are those of the cluster {cluster}; the others keep theirs.")

    by_term = regressors(device, counted.activity, hertz, volts)
    has_l3 = device.value("l3.size") or by_term["l3"].any()
    keys = {name: term.key for name, term in TERMS.items() if name != "l3" or has_l3}
    every = np.column_stack([by_term[term] for term in keys])
    if not every.any():
        raise BlockwattError(f"all of {device.name}'s power is typed, so no term is left to fit")
    blend = _blend(device, keys, every, notes)
    columns = np.column_stack([every @ blend, *idle.columns.values()]) * idle.supplied
    _require_enough(meter, len(joules), groups.max() + 1, columns.shape[1])
    if not is_separable(columns / joules[:, None]):
        notes.append("Some counters move together, so how the fit splits them means nothing.")
    known = (counted.typed_joules + idle.known_joules) * idle.supplied
    result = fit(columns, joules, groups, relative=True, known=known)
    if powered := [c.name for c in (*device.categories, device.undefined) if c.power_w]:
        notes.append(f"The power typed for {', '.join(powered)} stays; the terms price the rest.")
    readings, totals = scored(names, hertz / 1e6, joules, result, "joules")
    terms, beside = np.split(result.coefficients, [blend.shape[1]])
    values = dict(zip(keys.values(), (blend @ terms).tolist(), strict=True))
    counted_keys = [key for key, used in zip(values, every.sum(axis=0), strict=True) if used]
    values |= dict(zip(idle.columns, beside.tolist(), strict=True))
    if held := [key for key in (*counted_keys, *idle.columns) if not values[key]]:
        notes.append(f"Held at 0, since the readings ask for less: {', '.join(held)}.")
    notes.append("The fitted terms are the pipeline model's; flat and category keep their figures.")

    device = _with_terms(device, values, totals["mean_error"], meter)
    named = clean_name(name or f"{device.given_name[: MAX_NAME_LENGTH - 11]}-calibrated")
    figures = [Figure(k, None, v, "W" if k.endswith("_w") else "J") for k, v in values.items()]
    # It is a device of its own now, whose cycles nobody has validated.
    device = with_original(replace(device, given_name=named, given_validation="", original=None))
    about = {"device": device.name, "voltage_v": device.value("energy.voltage_v")}
    totals = about | {"energy_covers": power.covers(device)} | totals
    return Calibration(figures, readings, totals, notes, to_toml(device), tuple(runs))


def _on_one_cluster(device: Device) -> Device:
    return clusters.confine(device, clusters.leading(device).name) if device.board[1:] else device


def _on_fitted_core(device: Device, change: Callable[[Device], Device]) -> Device:
    """Of a board, the fit is of the fastest cluster that may be used."""
    if not device.board:
        return change(device)
    return clusters.change_named(device, clusters.leading(device).name, change)


def _with_figure(device: Device, key: str, value: Value, source: Source) -> Device:
    if key in ("power.chip_w", "power.board_w"):
        return edits.set_device_figure(device, key, value, source)
    return _on_fitted_core(device, lambda core: edits.set_device_figure(core, key, value, source))


def _with_voltages(device: Device, meter: Meter, hertz: Floats) -> tuple[Device, Floats]:
    """The readings' operating points replace the device's, so that it prices as it was fitted."""
    volts = meter.sheet.numbers("volts")
    wrong = (volts < quantities.VOLTAGE.lowest) | (volts > quantities.VOLTAGE.highest)
    meter.sheet.refuse(wrong, "volts", "expected the core's supply in volts, such as 0.9")
    given = ~np.isnan(volts)
    if given.any():
        steps = np.unique(hertz[given]).tolist()
        points = [(step, float(np.median(volts[given & (hertz == step)]))) for step in steps]
        source = Source("measured", "your meter readings")
        device = _on_fitted_core(device, lambda core: edits.set_voltages(core, points, source))
    return device, np.array([voltage_at(device, step) for step in hertz.tolist()])


def _blend(device: Device, keys: dict[str, str], every: Floats, notes: list[str]) -> Floats:
    """A matrix from what can be fitted to the terms: one column for each unknown."""
    terms, blend = list(keys), np.eye(len(keys))
    kept = every.sum(axis=0) > 0
    if absent := [keys[term] for term, used in zip(terms, kept, strict=True) if not used]:
        notes.append(f"Set to 0, for want of a counter: {', '.join(absent)}. The rest stand in.")
    pair = cycles, static = [terms.index("cycles"), terms.index("static")]
    if not is_separable(every[:, pair]):
        own = [device.value(keys["cycles"]), device.value(keys["static"])]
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
        "measured",
        f"fitted to {len(meter.sheet):,} meter readings; {error:.1%} mean error on those left out",
    )
    for key, value in values.items():
        if value > (quantities.STATIC_POWER if key.endswith("_w") else quantities.ENERGY).highest:
            raise BlockwattError(
                f"{meter.sheet.origin}: {key} comes to {value:.3g}; check the columns' units"
            )
        device = _with_figure(device, key, value, source)
    return device
