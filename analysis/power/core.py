"""The core of a phone on which a run is taken to execute, and a device that draws as it does."""

import os
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.power.activity import ANY_CLUSTER
from blockwatt.analysis.power.cpu import choose_clusters, curve_notes
from blockwatt.analysis.power.profile import NOMINAL_VOLTAGE_V, PowerProfile, load_profile
from blockwatt.analysis.power.summary import COULOMBS_PER_MAH
from blockwatt.costs import edits, energy
from blockwatt.costs.device import Device, Source
from blockwatt.errors import BlockwattError

#: What `report --power-profile` divides joules by, for its `mah`.
JOULES_PER_MAH = COULOMBS_PER_MAH * NOMINAL_VOLTAGE_V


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


def with_phone_power(device: Device, path: str | os.PathLike[str]) -> tuple[Device, list[str]]:
    """The device with its own timing and the phone's constant draw, under every model."""
    profile = load_profile(path)
    core = choose_core(profile, device.frequency_hz)
    if not core.ma > 0:
        raise BlockwattError(f"{profile.origin} has no currents for the CPU, so it prices no run")
    watts = core.ma / 1000 * NOMINAL_VOLTAGE_V
    source = Source("derived", "the phone's power profile")
    ratio = energy.voltage_at(device, device.frequency_hz) / device.value("energy.voltage_v")
    unused = (*energy.TERMS.values(), "memory.static_power_w", "memory.access_energy_j")
    figures = dict.fromkeys(unused, 0.0)
    figures |= {energy.TERMS["static"]: watts / ratio, "flat.core_power_w": watts}
    for key, value in figures.items():
        device = edits.set_device_figure(device, key, value, source)
    for category in (*device.categories, device.undefined):
        device = edits.set_category_figure(device, category.name, "power_w", watts, source)
    priced = (
        f"Energy is CPU time at {core.ma:.4g} mA, from {profile.origin}, and an assumed "
        f"{NOMINAL_VOLTAGE_V:g} V. It leaves out what the phone draws when idle."
    )
    return device, [priced, *core.notes, *profile.notes]
