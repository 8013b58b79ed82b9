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
from blockwatt.costs.devices import edits
from blockwatt.costs.devices.device import Device, Source, Sourced
from blockwatt.costs.devices.voltages import voltage_at
from blockwatt.costs.models.terms import TERMS


def on_phone(path: str | os.PathLike[str], kind: Kind[Any], question: Question) -> Table:
    """As `tabulate`, at the currents of the power profile in `path`."""
    if kind is FREQUENCIES:
        raise BlockwattError("--power-profile prices one frequency; choose it with --frequency")
    own = question.profile
    device, notes = _with_phone_power(own.device, path)
    table = tabulate(kind, question._replace(profile=Profile(own.facts, device, own.model)))
    (joules,) = (field.value for field in table.fields if field.name == "joules")
    return Table(
        (*table.fields, Field("mah", NUMBER, priority=None, of=lambda row: _mah(joules(row)))),
        table.rows,
        {**table.totals, "mah": _mah(table.totals["joules"])},
        [*own.remarks, *notes, *table.notes],
    )


def _mah(joules: float) -> float:
    return joules / (COULOMBS_PER_MAH * NOMINAL_VOLTAGE_V)


def _with_phone_power(device: Device, path: str | os.PathLike[str]) -> tuple[Device, list[str]]:
    """The device with its own timing and the phone's constant draw, under every model."""
    profile = load_profile(path)
    core = choose_core(profile, device.frequency_hz)
    if not core.ma > 0:
        raise BlockwattError(f"{profile.origin} has no currents for the CPU, so it prices no run")
    watts = core.ma / 1000 * NOMINAL_VOLTAGE_V
    source = Source("derived", "the phone's power profile")
    ratio = voltage_at(device, device.frequency_hz) / device.value("energy.voltage_v")
    figures = {term.key: 0.0 for term in TERMS.values()}
    figures |= {"memory.static_power_w": 0.0, "memory.access_energy_j": 0.0}
    figures |= {TERMS["static"].key: watts / ratio, "flat.core_power_w": watts}
    # The profile is no edit of the user's, so the name and the validated cycles stay.
    device = replace(
        device, given_name=device.name, given_validation=device.validation, original=None
    )
    for key, value in figures.items():
        device = edits.set_device_figure(device, key, value, source)
    for category in (*device.categories, device.undefined):
        device = edits.set_power(device, category.name, None)
    power = Sourced(watts, source)
    costs = {kind: {**cost, "power_w": power} for kind, cost in device.class_costs.items()}
    device = replace(device, class_costs=costs)
    priced = (
        f"Energy is CPU time at {core.ma:.4g} mA, from {profile.origin}, and an assumed "
        f"{NOMINAL_VOLTAGE_V:g} V. It leaves out what the phone draws when idle."
    )
    return device, [priced, *core.notes, *profile.notes]
