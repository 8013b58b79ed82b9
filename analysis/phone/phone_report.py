"""`report --power-profile`: a run's CPU time at a phone's current."""

import os
from dataclasses import replace
from typing import Any

from blockwatt.analysis.phone.charge.cpu import choose_core
from blockwatt.analysis.phone.currents.power_profile import NOMINAL_VOLTAGE_V, load_profile
from blockwatt.analysis.phone.summary import COULOMBS_PER_MAH
from blockwatt.analysis.reports.breakdown import FREQUENCIES
from blockwatt.analysis.reports.kind import Kind
from blockwatt.analysis.reports.report import tabulate
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.table.model import NUMBER, Field, Table
from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices import clusters, edits
from blockwatt.costs.devices.device import Device, Source, Sourced
from blockwatt.costs.devices.figures import POWER_FIGURES, Value
from blockwatt.costs.devices.voltages import voltage_at
from blockwatt.costs.models.terms import TERMS


def on_phone(path: str | os.PathLike[str], kind: Kind[Any], question: Question) -> Table:
    """As `tabulate`, at the currents of the power profile in `path`."""
    if kind is FREQUENCIES:
        raise BlockwattError("--power-profile prices one frequency; choose it with --frequency")
    own = question.profile
    device, notes = _with_phone_power(own.device, own.facts.run.cpus, path)
    table = tabulate(kind, question._replace(profile=Profile(own.facts, device, own.model)))
    (joules,) = (field.value for field in table.fields if field.name == "joules")
    charge = {f"{part}mah": _mah(table.totals[f"{part}joules"]) for part in ("", "elapsed_")}
    return Table(
        (*table.fields, Field("mah", NUMBER, priority=None, of=lambda row: _mah(joules(row)))),
        table.rows,
        {**table.totals, **charge},
        [*own.remarks, *notes, *table.notes],
    )


def _mah(joules: float) -> float:
    return joules / (COULOMBS_PER_MAH * NOMINAL_VOLTAGE_V)


def _with_phone_power(
    device: Device, cpus: int, path: str | os.PathLike[str]
) -> tuple[Device, list[str]]:
    """The device with its own timing and the phone's constant draws, under every model."""
    profile = load_profile(path)

    def with_current(own: Device) -> Device:
        core = choose_core(profile, own.frequency_hz)
        if not core.ma > 0:
            raise BlockwattError(
                f"{profile.origin} has no currents for the CPU, so it prices no run"
            )
        return _drawing(own, _watts(core.ma), _watts(profile.awake_ma or 0))

    # The profile is no edit of the user's, so the name and the validated cycles stay.
    device = replace(
        device, given_name=device.name, given_validation=device.validation, original=None
    )
    for category in (*device.categories, device.undefined):
        device = edits.set_power(device, category.name, None)
    device = clusters.change_cores(device, with_current)
    notes = []
    for cluster in (each for each in device.clusters(cpus) if each.enabled):
        core = choose_core(profile, cluster.core.frequency_hz)
        priced = (
            f"Energy is CPU time at {core.ma:.4g} mA, from {profile.origin}, and an assumed "
            f"{NOMINAL_VOLTAGE_V:g} V."
        )
        notes += [priced, *core.notes]
    idle = "The profile does not say what the phone draws when idle, so that is left out."
    if profile.awake_ma:
        idle = f"The phone draws {profile.awake_ma:.4g} mA more for as long as the run lasts."
    return device, [*dict.fromkeys(notes), idle, *profile.notes]


def _watts(ma: float) -> float:
    return ma / 1000 * NOMINAL_VOLTAGE_V


def _drawing(core: Device, running_w: float, awake_w: float) -> Device:
    source = Source("derived", "the phone's power profile")
    ratio = voltage_at(core, core.frequency_hz) / core.value("energy.voltage_v")
    figures: dict[str, Value] = {key: kind.default for key, kind in POWER_FIGURES.items()}
    figures |= {term.key: 0.0 for term in TERMS.values()}
    figures |= {"memory.static_power_w": 0.0, "memory.access_energy_j": 0.0}
    figures |= {TERMS["static"].key: running_w / ratio, "flat.core_power_w": running_w}
    figures |= {"power.core_idle_share": 0.0, "power.board_w": awake_w}
    for key, value in figures.items():
        core = edits.set_device_figure(core, key, value, source)
    power = Sourced(running_w, source)
    costs = {kind: {**cost, "power_w": power} for kind, cost in core.class_costs.items()}
    return replace(core, class_costs=costs)
