"""What each model's prices rest on, given how many instructions ran of each form."""

from collections import Counter
from collections.abc import Iterable

from blockwatt.base.quantities import format_frequency
from blockwatt.costs.devices.device import CATEGORY_FIGURES, DEVICE_FIGURES, Device, Figure, fold
from blockwatt.costs.isa import class_of, feature_of
from blockwatt.costs.isa.forms import UNDECODABLE, UNDEFINED, parse_form
from blockwatt.costs.models.energy import TERMS, voltage_at
from blockwatt.costs.models.facts import Note

#: By the first word of a `--set` key, the models that read it. Any other is the pipeline's alone.
_READ_BY = {
    "frequency": ("pipeline", "category", "flat"),
    "categories": ("pipeline", "category"),
    UNDEFINED: ("pipeline", "category"),
    "flat": ("flat",),
    "memory": ("flat",),
}
_MOST_NAMED = 5


def ignored_settings(model: str, settings: Iterable[str]) -> list[str]:
    """A note for each `--set` that the model does not read."""
    notes = []
    for key in dict.fromkeys(setting.rpartition("=")[0].strip() for setting in settings):
        folded = fold(key.replace('"', ""))
        readers = _READ_BY.get(folded.partition(".")[0], ("pipeline",))
        if model not in readers:
            but = ", except for untraced time" * (folded == "flat.cpi")
            others = " or ".join(f"--model {reader}" for reader in readers)
            notes.append(f"The {model} model ignores --set {key}{but}; it is for {others}.")
    return notes


def model_notes(device: Device, model: str, counts: Counter[str]) -> list[Note]:
    if model == "pipeline":
        own = [*_pipeline_notes(device), *_undefined_notes(device, counts), *_voltage_notes(device)]
    elif model == "category":
        own = [*_category_notes(device, counts), *_frequency_notes(device)]
    else:
        own = [*_flat_notes(device), *_frequency_notes(device)]
    own[1:1] = _typed_notes(device, model, counts)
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


def _typed_notes(device: Device, model: str, counts: Counter[str]) -> list[Note]:
    typed = [each.name for each in (*device.categories, device.undefined) if each.is_typed]
    if not typed:
        return []
    names = ", ".join(typed[:_MOST_NAMED])
    names += f" and {len(typed) - _MOST_NAMED} more" * (len(typed) > _MOST_NAMED)
    if model == "flat":
        return [Note("typed", f"The flat model ignores the figures typed for {names}.")]
    covered = sum(count for form, count in counts.items() if device.category_of(form) in typed)
    share = _share(covered, counts) if covered else "none"
    text = f"The figures typed for {names} price {share} of the instructions, at any frequency."
    return [Note("typed", text)]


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
        for what, key in zip(("cycles", "power"), CATEGORY_FIGURES, strict=True):
            is_typed = getattr(category, key) is not None
            holder = category if is_typed else device.class_cost(class_of(form))
            if getattr(holder, f"{key}_source").basis == "assumed":
                assumed[what] += count
    if assumed:
        shares = " and ".join(f"{k} for {_share(n, counts)}" for k, n in sorted(assumed.items()))
        notes.append(Note("assumed", f"{device.name} has assumed {shares} of instructions."))
    return [*notes, *_undefined_notes(device, counts)]


def _undefined_notes(device: Device, counts: Counter[str]) -> list[Note]:
    undefined = Counter({f: n for f, n in counts.items() if device.category_of(f) == UNDEFINED})
    if not undefined:
        return []
    share, commonest = _share(undefined.total(), counts), undefined.most_common(1)[0][0]
    return [Note("undefined", f"{share} of instructions have no category, chiefly {commonest}.")]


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
