"""The CPU's charge: each busy core's current, and the overheads that its cores share."""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.phone.activity.intervals import ANY_CLUSTER, Overlaps, Rows
from blockwatt.analysis.phone.charge.draws import Draws, drawn, drawn_over
from blockwatt.analysis.phone.currents.power_profile import Curve, PowerProfile
from blockwatt.base.arrays import Array, Floats

#: Logs round 1190.4 MHz to 1190.
_SLACK_MHZ = 1


def cpu_draws(rows: Rows, profile: PowerProfile, notes: list[str]) -> Draws:
    busy = np.where(rows.is_in("off", "idle"), 0, rows.utilization / 100)
    clusters = choose_clusters(rows.cluster, rows.frequency_mhz, profile, notes)
    ma = np.full(len(busy), np.nan)
    for number, cluster in enumerate(profile.clusters):
        if (own := clusters == number).any():
            ma[own] = _currents(number, cluster.curve, rows.frequency_mhz[own], busy[own], notes)
    # Without some busy cores, the rest of a test's would pass for its whole CPU.
    unpriced = np.isnan(ma) & (busy > 0) & (clusters < len(profile.clusters))
    ma[np.isin(rows.test, rows.test[unpriced])] = np.nan
    cores = drawn(rows, ma * busy)
    if not (profile.running_ma or any(cluster.overhead_ma for cluster in profile.clusters)):
        return cores
    priced = ~np.isnan(ma)
    overlaps, busy, clusters = Overlaps(rows.at(priced)), busy[priced], clusters[priced]
    # A log does not say whether two half-busy cores ran together; they are taken to alternate.
    shared = profile.running_ma * overlaps.total(busy).clip(0, 1)
    for number, cluster in enumerate(profile.clusters):
        shared += cluster.overhead_ma * overlaps.total(busy * (clusters == number)).clip(0, 1)
    return Draws(*map(np.append, cores, drawn_over(overlaps, shared)))


def choose_clusters(named: Array, mhz: Floats, profile: PowerProfile, notes: list[str]) -> Array:
    """Each row's place in the profile's clusters."""
    count = len(profile.clusters)
    if not count:
        notes.append("The CPU has no data: the profile has no currents for it.")
        return named
    numbers = set(np.unique(named).tolist()) - {ANY_CLUSTER}
    policies = [cluster.first_core for cluster in profile.clusters]
    if max(numbers, default=0) >= count:
        if profile.form == 4 and numbers <= set(policies):
            named = np.where(named == ANY_CLUSTER, named, np.searchsorted(policies, named))
        elif profile.form == 1:
            notes.append("The profile has one table for the CPU, which serves every cluster.")
            return np.zeros_like(named)
        else:
            notes.append(
                f"The profile has no cluster {max(numbers)}, only {count} counted from 0; "
                f"CPU time beyond them is left out."
            )
    unnamed = named == ANY_CLUSTER
    if count > 1 and unnamed.any():
        notes.append("CPU time with no cluster is put on the first that reaches its frequency.")
    tops = [max(cluster.curve.mhz, default=np.inf) + _SLACK_MHZ for cluster in profile.clusters]
    reaching = np.searchsorted(np.maximum.accumulate(tops), np.nan_to_num(mhz))
    return np.where(unnamed, np.where(reaching < count, reaching, np.argmax(tops)), named)


def _currents(number: int, curve: Curve, mhz: Floats, busy: Floats, notes: list[str]) -> Floats:
    if curve.ma and not curve.mhz and not np.isnan(mhz).all():
        logged = np.unique(mhz[~np.isnan(mhz)])
        if len(logged) == len(curve.ma):
            curve = Curve(tuple(logged.tolist()), tuple(sorted(curve.ma)))
            notes.append(
                f"The profile has no frequencies for cluster {number}; its {len(logged)} steps "
                f"are taken to be the {len(logged)} in the activity."
            )
        else:
            notes.append(
                f"Where cluster {number} is busy the CPU has no data: the profile has no "
                f"frequencies for its {len(curve.ma)} steps. Give them with "
                f"--speeds {number}=MHZ,MHZ,..."
            )
    notes += curve_notes(f"cluster {number}", curve, mhz[busy > 0])
    return curve.at(mhz)


def curve_notes(what: str, curve: Curve, mhz: Floats) -> list[str]:
    notes = []
    if np.isnan(mhz).any():
        notes.append(f"Where no frequency is known, {what} is priced at its top step.")
    if curve.mhz:
        low, high = min(curve.mhz), max(curve.mhz)
        beyond = mhz[(mhz < low - _SLACK_MHZ) | (mhz > high + _SLACK_MHZ)]
        if len(beyond):
            notes.append(
                f"The profile covers {low:g} to {high:g} MHz for {what}; {beyond[0]:g} MHz, and "
                f"any other beyond that, takes the nearest step's current."
            )
    return notes


class Core(NamedTuple):
    """The one on which a run is taken to execute."""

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
    notes += curve_notes(f"cluster {cluster}", chosen.curve, mhz)
    return Core(cluster, mhz.item(), ma, notes)
