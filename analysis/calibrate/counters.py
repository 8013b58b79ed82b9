"""What each metered program did: from hardware counters in the CSV, or from recorded runs."""

import os
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.calibrate.meter import Meter, either
from blockwatt.base.arrays import Floats
from blockwatt.base.csv import Column
from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.registry import FITTED_MODEL
from blockwatt.costs.models.terms import COUNTERS, Activity

#: Columns that add up to `l2_accesses` where that is not given.
_TO_L2 = {
    "l1i_misses": Column(aliases=("l1i_refills", "L1-icache-load-misses")),
    "l1d_misses": Column(aliases=("l1d_refills", "L1-dcache-load-misses")),
    "l1d_write_backs": Column(),
}
COLUMNS = {
    "run": Column(text=True, exact=True),
    "volts": Column(unit="V", aliases=("voltage_v", "voltage")),
    **dict.fromkeys(COUNTERS, Column()),
    "cycles": Column(aliases=("cpu-cycles",)),
    "l1_accesses": Column(aliases=("l1d_accesses",)),
    "dram_accesses": Column(aliases=("l2_misses", "l2_refills")),
    **_TO_L2,
}


class Counters(NamedTuple):
    #: All zero for a counter that was not given.
    activity: Activity
    #: All of them, those at a typed power too.
    cycles: Floats
    #: Elapsed, by the model for a recorded run.
    seconds: Floats
    #: For rows that have no name of their own.
    names: list[str] | None
    notes: list[str]
    #: What the powers that are typed for categories charge, and so no term has to.
    typed_joules: Floats | float = 0.0


def given_counters(meter: Meter, hertz: Floats) -> Counters:
    sheet = meter.sheet
    if not any(name in sheet for name in ("cycles", "seconds")):
        raise BlockwattError(f"{sheet.origin} needs a column cycles, seconds or run")
    cycles = either(sheet.numbers("cycles"), meter.seconds * hertz)
    # No cycles in some seconds is a reading of an idle device.
    seconds = either(meter.seconds, cycles / hertz)
    sheet.refuse(
        ~(seconds > 0), "cycles" if "cycles" in sheet else "seconds", "expected more than 0"
    )

    def counter(name: str) -> Floats:
        values = sheet.numbers(name)
        if np.isnan(values).all():
            return np.zeros(len(sheet))
        sheet.refuse(np.isnan(values), name, "give it in every row, or in none")
        return values

    counts = {name: counter(name) for name in COUNTERS if name != "cycles"}
    if not counts["l2_accesses"].any():
        counts["l2_accesses"] = np.sum([counter(name) for name in _TO_L2], axis=0)
    return Counters({"cycles": cycles, **counts}, cycles, seconds, None, [])


def run_paths(meter: Meter, folder: str) -> list[str]:
    """Relative to the CSV's own folder. Beside counters, a column `run` numbers the repetitions."""
    if "run" not in meter.sheet or any(name in meter.sheet for name in COUNTERS):
        return []
    labels = meter.sheet.labels("run")
    paths = [os.path.join(folder, os.path.expanduser(name)) for name in labels.names]
    for code, path in enumerate(paths):
        if not os.path.isfile(path):
            meter.sheet.refuse(labels.codes == code, "run", "expected a run's file, from `record`")
    return [paths[code] for code in labels.codes]


def recorded_device(path: str) -> Device:
    from blockwatt.analysis.session.viewer import Viewer

    with Viewer(path) as viewer:
        return viewer.priced()[0].device


def recorded_counters(meter: Meter, paths: list[str], device: Device, hertz: Floats) -> Counters:
    """As the pipeline model has them, so that the fitted device prices these runs as fitted."""
    from blockwatt.analysis.run.pauses import traced_seconds
    from blockwatt.analysis.session.viewer import Viewer
    from blockwatt.engine.store.read.counts import UNTRACED

    activity, notes = {name: np.zeros(len(paths)) for name in COUNTERS}, []
    cycles, seconds, typed_joules = np.zeros((3, len(paths)))
    for path in dict.fromkeys(paths):
        rows = np.array([other == path for other in paths])
        try:
            with Viewer(path, only_images=("*",)) as viewer:
                if viewer.status().live:
                    raise BlockwattError(f"{path} is still being recorded")
                for frequency in np.unique(hertz[rows]).tolist():
                    priced, all_of_it = viewer.priced(
                        device=device, model=FITTED_MODEL, frequency=frequency
                    )
                    these = rows & (hertz == frequency)
                    for _, prices in priced.prices.breakdowns(priced.chosen_rows(all_of_it)):
                        totals, typed = prices.activity(np.ones(1))
                        typed_joules[these] += typed
                        for name, column in activity.items():
                            column[these] += totals.get(name, 0)
                    cycles[these] = priced.total(all_of_it).cycles
                    seconds[these] = traced_seconds(priced, all_of_it)
                if (viewer.facts.epochs.window == UNTRACED).any():
                    notes.append(f"Tracing was off for part of {path}; meter the traced part only.")
        except BlockwattError as error:
            raise meter.sheet.error(int(rows.argmax()), str(error)) from None
    meter.sheet.refuse(cycles == 0, "run", "nothing was traced in it")
    notes.append("The runs' cycles and misses are the model's, so the error includes theirs.")
    names = [os.path.basename(path) for path in paths]
    return Counters(activity, cycles, seconds, names, notes, typed_joules)
