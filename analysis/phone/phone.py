"""A phone's energy by test and component, from files and from a run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Unpack

import numpy as np

from blockwatt.analysis.phone import summary
from blockwatt.analysis.phone.activity.components import LOGGED
from blockwatt.analysis.phone.activity.csv_log import parse_activity
from blockwatt.analysis.phone.activity.intervals import Activity, Overlaps, Rows, combined
from blockwatt.analysis.phone.activity.navitas import NavitasLog
from blockwatt.analysis.phone.activity.repeats import without_repeats
from blockwatt.analysis.phone.charge.cpu import choose_core, cpu_draws
from blockwatt.analysis.phone.charge.draws import Draws, drawn, drawn_over
from blockwatt.analysis.phone.charge.gpu import gpu_draws
from blockwatt.analysis.phone.charge.states import display_draws, radio_draws
from blockwatt.analysis.phone.currents.fitted import Model, load_models
from blockwatt.analysis.phone.currents.power_profile import (
    NOMINAL_VOLTAGE_V,
    PowerProfile,
    load_profile,
)
from blockwatt.analysis.phone.snapshots import PowerReport
from blockwatt.analysis.run.snapshots import EVERYTHING, Scope
from blockwatt.base import files
from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import read_text

if TYPE_CHECKING:
    from blockwatt.analysis.session.viewer import Pricing, Viewer

MAX_ACTIVITY_BYTES = 128 << 20
WIFI_BITS_PER_SECOND = 20e6

_Path = str | os.PathLike[str]


@dataclass(frozen=True)
class PowerRequest:
    profile: _Path
    activity: tuple[_Path, ...] = ()
    calibrations: tuple[_Path, ...] = ()
    voltage_v: float | None = None
    #: MHz of each step, by cluster, for a profile that has none.
    speeds: dict[int, tuple[float, ...]] = field(default_factory=dict, hash=False)
    #: The rest is about a run: its test's name, the cluster it runs on, and its network.
    test: str | None = None
    cluster: int | None = None
    wifi_bits_per_second: float = WIFI_BITS_PER_SECOND


class Phone:
    """Reads the files once, so that a live run can be priced again and again."""

    def __init__(self, request: PowerRequest) -> None:
        self.request = request
        self.voltage_v = request.voltage_v or NOMINAL_VOLTAGE_V
        self.profile = _profile(request)
        self._models: dict[str, Model] = {}
        for path in request.calibrations:
            self._models |= load_models(path)
        self._logged = self._read(request.activity)
        #: What the files' rows draw, for as long as a run adds none to that component.
        self._known: dict[str, tuple[Draws, list[str]]] = {}

    def report(
        self,
        run: "Viewer | None" = None,
        scope: Scope = EVERYTHING,
        *,
        columns: int = 100,
        **pricing: Unpack["Pricing"],
    ) -> PowerReport:
        activity, changed = self._logged, set()
        if run is not None:
            from blockwatt.analysis.phone.emulated import run_activity

            request, (profile, _) = self.request, run.priced(scope, **pricing)
            choose = partial(choose_core, self.profile, cluster=request.cluster)
            emulated = run_activity(
                run, profile, scope, choose, request.test, request.wifi_bits_per_second
            )
            activity = combined([activity, emulated])
            changed = {LOGGED[code] for code in np.unique(emulated.rows.component)}
            if len(activity.tests) > len(self._logged.tests) > 0:
                activity.notes.append("The run is a test of its own; --test NAME joins it to one.")
        notes = [*self.profile.notes, *activity.notes]
        draws = {}
        for component in LOGGED:
            priced = None if component in changed else self._known.get(component)
            priced = priced or self._price(component, activity.rows.of(component))
            if component not in changed:
                self._known[component] = priced
            draws[component] = priced[0]
            notes += priced[1]
        draws["idle"] = self._idle(activity.rows.of("cpu"))
        assumed = f"Joules assume a battery of {self.voltage_v:g} V; a profile does not give one."
        notes.append(f"Joules are at {self.voltage_v:g} V." if self.request.voltage_v else assumed)
        return summary.report(self.profile, self.voltage_v, activity, draws, notes, columns)

    def _read(self, paths: Sequence[_Path]) -> Activity:
        read = [(files.shown(path), _read_activity(path)) for path in paths]
        NavitasLog.join_repeats([one for _, one in read if isinstance(one, NavitasLog)])
        tables = iter(without_repeats([(name, t) for name, t in read if isinstance(t, Activity)]))
        cluster_of_core = self.profile.cluster_of_core
        return combined(
            [
                one.activity(cluster_of_core) if isinstance(one, NavitasLog) else next(tables)
                for _, one in read
            ]
        )

    def _price(self, component: str, rows: Rows) -> tuple[Draws, list[str]]:
        notes: list[str] = []
        profile, models = self.profile, self._models
        if not len(rows.test):
            return drawn(rows, rows.mah), notes
        if component == "cpu":
            return cpu_draws(rows, profile, notes), notes
        if component == "gpu":
            draws = gpu_draws(rows, models, profile.gpu, self.voltage_v, notes)
        elif component == "display":
            draws = display_draws(rows, profile, models.get("display"), self.voltage_v, notes)
        else:
            return radio_draws(component, rows, profile, notes), notes
        if Overlaps(rows).total(np.ones(len(rows.test))).max(initial=0) > 1:
            notes.append(f"Some {component} rows of one test overlap in time; they are added up.")
        return draws, notes

    def _idle(self, cpu: Rows) -> Draws:
        """The phone is known to be awake for as long as CPU rows cover."""
        if self.profile.awake_ma is None:
            return drawn(cpu, cpu.mah)
        overlaps = Overlaps(cpu)
        awake = overlaps.total(~cpu.is_in("off")) > 0
        return drawn_over(overlaps, np.where(awake, self.profile.awake_ma, 0.0))


def _read_activity(path: _Path) -> Activity | NavitasLog:
    text, origin = read_text(path, MAX_ACTIVITY_BYTES), files.shown(path)
    if text[:4096].lstrip().startswith("{") or origin.lower().endswith(".json"):
        return NavitasLog(text, origin)
    return parse_activity(text, origin)


def _profile(request: PowerRequest) -> PowerProfile:
    profile = load_profile(request.profile)
    count = len(profile.clusters)
    for number in (*request.speeds, request.cluster):
        if number is not None and not 0 <= number < count:
            raise BlockwattError(
                f"{profile.origin} has no cluster {number}; it has {count}, counted from 0"
            )
    for number, mhz in request.speeds.items():
        if len(mhz) != (steps := len(profile.clusters[number].curve.ma)):
            raise BlockwattError(f"--speeds: cluster {number} has {steps} steps, not {len(mhz)}")
        profile.set_speeds(number, mhz)
    return profile
