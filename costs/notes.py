"""What each model's prices rest on, given how many instructions ran of each form."""

from collections import Counter

from blockwatt.costs.device import DEVICE_FIGURES, Device, Figure
from blockwatt.costs.energy import TERMS, voltage_at
from blockwatt.costs.facts import Note
from blockwatt.costs.forms import UNDECODABLE, UNDEFINED, parse_form
from blockwatt.costs.isa import feature_of
from blockwatt.costs.units import format_frequency


def model_notes(device: Device, model: str, counts: Counter[str]) -> list[Note]:
    if model == "pipeline":
        own = [*_pipeline_notes(device), *_undefined_notes(device, counts), *_voltage_notes(device)]
    elif model == "category":
        own = [*_category_notes(device, counts), *_frequency_notes(device)]
    else:
        own = [*_flat_notes(device), *_frequency_notes(device)]
    return [*own, *_feature_notes(device, counts), *_undecodable_notes(counts)]


def _pipeline_notes(device: Device) -> list[Note]:
    checked = device.validation or "not validated against a real chip"
    notes = [Note("model", f"Pipeline model of {device.name}: {checked}.")]
    figures = {figure.key: figure for figure in device.figures()}
    used = [figures[key] for key in TERMS.values() if figures[key].value]
    if assumed := [figure.key.removeprefix("energy.") for figure in used if _is_assumed(figure)]:
        terms = "all" if len(assumed) == len(used) else ", ".join(assumed)
        notes.append(Note("assumed", f"Assumed energy terms of {device.name}: {terms}."))
    return notes


def _voltage_notes(device: Device) -> list[Note]:
    if device.scaled_from_hz is None:
        return []
    known = [frequency_hz for frequency_hz, _ in device.voltages]
    text = (
        f"At {format_frequency(device.frequency_hz)} the core is taken to run at "
        f"{voltage_at(device, device.frequency_hz):.3g} V"
    )
    if not known or not known[0] <= device.frequency_hz <= known[-1]:
        text += ", since the device lists no voltage for that frequency"
    return [Note("frequency", f"{text}.")]


def _flat_notes(device: Device) -> list[Note]:
    notes = [Note("model", f"Flat model: every instruction costs {device.cpi:g} cycles.")]
    figures = (figure for figure in device.figures() if figure.key in DEVICE_FIGURES)
    if assumed := [figure.key for figure in figures if _is_assumed(figure) and figure.value]:
        notes.append(Note("assumed", f"Assumed for {device.name}: {', '.join(assumed)}."))
    return notes


def _category_notes(device: Device, counts: Counter[str]) -> list[Note]:
    text = "Category model: fixed costs for the core alone, with no cache misses or memory power."
    notes = [Note("model", text)]
    assumed: Counter[str] = Counter()
    for form, count in counts.items():
        category = device.category(device.category_of(form))
        for what, figure in zip(("cycles", "power"), category.figures(), strict=True):
            if _is_assumed(figure):
                assumed[what] += count
    if assumed:
        shares = " and ".join(f"{k} for {_share(n, counts)}" for k, n in sorted(assumed.items()))
        notes.append(Note("assumed", f"{device.name} has assumed {shares} of instructions."))
    return [*notes, *_undefined_notes(device, counts)]


def _undefined_notes(device: Device, counts: Counter[str]) -> list[Note]:
    undefined = Counter({f: n for f, n in counts.items() if device.category_of(f) == UNDEFINED})
    if not undefined:
        return []
    text = (
        f"{_share(undefined.total(), counts)} of instructions have no category and cost the "
        f"default, chiefly {undefined.most_common(1)[0][0]}."
    )
    return [Note("undefined", text)]


def _frequency_notes(device: Device) -> list[Note]:
    if device.scaled_from_hz is None:
        return []
    text = (
        f"Core power is scaled from {format_frequency(device.scaled_from_hz)} to "
        f"{format_frequency(device.frequency_hz)} in proportion, as at constant voltage."
    )
    return [Note("frequency", text)]


def _feature_notes(device: Device, counts: Counter[str]) -> list[Note]:
    missing: Counter[str] = Counter()
    for form, count in counts.items():
        feature = feature_of(form)
        if feature and feature not in device.features:
            missing[feature] += count
    if not missing:
        return []
    text = (
        f"{device.name} could not execute {_share(missing.total(), counts)} of instructions: it "
        f"lacks {', '.join(sorted(missing))}. They are priced as if it could."
    )
    return [Note("features", text)]


def _undecodable_notes(counts: Counter[str]) -> list[Note]:
    lost = sum(n for form, n in counts.items() if parse_form(form).mnemonic == UNDECODABLE)
    if not lost:
        return []
    return [Note("undecodable", f"{_share(lost, counts)} of instructions could not be decoded.")]


def _is_assumed(figure: Figure) -> bool:
    return figure.basis == "assumed"


def _share(part: int, counts: Counter[str]) -> str:
    percent = 100 * part / counts.total()
    return "under 0.01%" if percent < 0.01 else f"{percent:.3g}%"
