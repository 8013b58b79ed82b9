"""The models: what one execution of a form or a block costs on a device."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockwatt.costs.device import DEVICE_FIGURES, Device, Figure
from blockwatt.costs.forms import UNDECODABLE, UNDEFINED, parse_form
from blockwatt.costs.isa import feature_of
from blockwatt.costs.units import format_frequency
from blockwatt.errors import BlockwattError

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]


class Prices(NamedTuple):
    """For one execution of each form or block."""

    cycles: Floats
    seconds: Floats
    joules: Floats


class Note(NamedTuple):
    """Something that the prices rest on."""

    kind: str
    text: str


@dataclass(frozen=True, eq=False)
class Mix:
    """What blocks are made of: block `block_index[i]` has `count[i]` of `forms[form_index[i]]`.

    Rows may come in any order and may repeat, so one row an instruction will do.
    """

    forms: Sequence[str]
    block_count: int
    block_index: Integers
    form_index: Integers
    count: Integers


class _Model(NamedTuple):
    #: Cycles and joules of each form.
    price: Callable[[Device, Sequence[str]], tuple[Floats, Floats]]
    #: Notes, from the instructions executed of each form.
    notes: Callable[[Device, Counter[str]], list[Note]]


def price_forms(device: Device, model: str, forms: Sequence[str]) -> Prices:
    cycles, joules = _model(model).price(device, forms)
    return Prices(cycles, cycles / device.frequency_hz, joules)


def price_blocks(device: Device, model: str, mix: Mix) -> Prices:
    """Block totals come from here, since a model need not price a block as the sum of its forms."""
    forms = price_forms(device, model, mix.forms)
    blocks = mix.block_index.astype(np.intp, copy=False)

    def add_up(per_form: Floats) -> Floats:
        weights = per_form[mix.form_index] * mix.count
        return np.bincount(blocks, weights, mix.block_count).astype(np.float64, copy=False)

    cycles = add_up(forms.cycles)
    return Prices(cycles, cycles / device.frequency_hz, add_up(forms.joules))


def pricing_notes(
    device: Device, model: str, forms: Sequence[str], executed: Sequence[float] | NDArray[Any]
) -> list[Note]:
    """What a pricing rests on, given how many instructions ran of each form."""
    counts: Counter[str] = Counter()
    for form, count in zip(forms, executed, strict=True):
        if count:
            counts[form] += int(count)
    return [
        *_model(model).notes(device, counts),
        *_frequency_notes(device),
        *_feature_notes(device, counts),
        *_undecodable_notes(counts),
    ]


def _price_flat(device: Device, forms: Sequence[str]) -> tuple[Floats, Floats]:
    seconds = device.cpi / device.frequency_hz
    joules = (
        seconds * (device.core_power_w + device.memory_static_power_w)
        + device.memory_access_share * device.memory_access_energy_j
    )
    return np.full(len(forms), device.cpi), np.full(len(forms), joules)


def _price_categories(device: Device, forms: Sequence[str]) -> tuple[Floats, Floats]:
    categories = [device.category(device.category_of(form)) for form in forms]
    cycles = np.array([category.cycles for category in categories], np.float64)
    power_w = np.array([category.power_w for category in categories], np.float64)
    return cycles, cycles / device.frequency_hz * power_w


def _flat_notes(device: Device, _counts: Counter[str]) -> list[Note]:
    notes = [Note("model", f"Flat model: every instruction costs {device.cpi:g} cycles.")]
    figures = (figure for figure in device.figures() if figure.key in DEVICE_FIGURES)
    if assumed := [figure.key for figure in figures if _is_assumed(figure) and figure.value]:
        notes.append(Note("assumed", f"Assumed for {device.name}: {', '.join(assumed)}."))
    return notes


def _category_notes(device: Device, counts: Counter[str]) -> list[Note]:
    text = "Category model: fixed costs for the core alone, with no cache misses or memory power."
    notes = [Note("model", text)]
    assumed: Counter[str] = Counter()
    undefined: Counter[str] = Counter()
    for form, count in counts.items():
        category = device.category(device.category_of(form))
        if category.name == UNDEFINED:
            undefined[form] = count
        for what, figure in zip(("cycles", "power"), category.figures(), strict=True):
            if _is_assumed(figure):
                assumed[what] += count
    if assumed:
        shares = " and ".join(f"{k} for {_share(n, counts)}" for k, n in sorted(assumed.items()))
        notes.append(Note("assumed", f"{device.name} has assumed {shares} of instructions."))
    if undefined:
        text = (
            f"{_share(undefined.total(), counts)} of instructions have no category and cost the "
            f"default, chiefly {undefined.most_common(1)[0][0]}."
        )
        notes.append(Note("undefined", text))
    return notes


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


_MODELS = {
    "category": _Model(_price_categories, _category_notes),
    "flat": _Model(_price_flat, _flat_notes),
}
MODELS = tuple(_MODELS)
DEFAULT_MODEL = "category"


def _model(name: str) -> _Model:
    if name not in _MODELS:
        raise BlockwattError(f"unknown model {name!r}; choose {' or '.join(MODELS)}")
    return _MODELS[name]
