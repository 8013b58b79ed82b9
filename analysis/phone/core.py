"""The core of a phone on which a run is taken to execute."""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.phone.activity import ANY_CLUSTER
from blockwatt.analysis.phone.cpu import choose_clusters, curve_notes
from blockwatt.analysis.phone.currents import PowerProfile


class Core(NamedTuple):
    cluster: int
    #: NaN, for the top step, where the profile has no frequencies.
    mhz: float
    #: While it runs alone, overheads included. NaN if the profile does not say.
    ma: float
    notes: list[str]


def choose_core(profile: PowerProfile, frequency_hz: float, cluster: int | None = None) -> Core:
    mhz = np.array([frequency_hz / 1e6])
    if not profile.clusters:
        return Core(0, mhz.item(), np.nan, [])
    if cluster is None:
        cluster = choose_clusters(np.array([ANY_CLUSTER]), mhz, profile, []).item()
    chosen = profile.clusters[cluster]
    notes = [f"The run is put on one core of cluster {cluster}, at {mhz.item():g} MHz."]
    if not chosen.curve.mhz:
        mhz[0] = np.nan
    ma = chosen.curve.at(mhz).item() + chosen.overhead_ma + profile.running_ma
    return Core(
        cluster, mhz.item(), ma, notes + curve_notes(f"cluster {cluster}", chosen.curve, mhz)
    )
