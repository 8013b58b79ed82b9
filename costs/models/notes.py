"""Notes that several models give, from how many instructions ran of each form."""

from collections import Counter
from collections.abc import Iterator

from blockwatt.costs.devices import bundled
from blockwatt.costs.devices.device import Device
from blockwatt.costs.isa import feature_of
from blockwatt.costs.isa.forms import UNDECODABLE, UNDEFINED, parse_form

_MOST_NAMED = 5


def typed(device: Device, counts: Counter[str], ignored_by: str | None) -> Iterator[str]:
    every = [each.name for each in (*device.categories, device.undefined) if each.typed]
    names = ", ".join(every[:_MOST_NAMED])
    names += f" and {len(every) - _MOST_NAMED} more" * (len(every) > _MOST_NAMED)
    if every and ignored_by:
        yield f"The {ignored_by} model ignores the figures typed for {names}."
    elif every:
        covered = sum(count for form, count in counts.items() if device.category_of(form) in every)
        part = share(covered, counts) if covered else "none"
        yield f"The figures typed for {names} price {part} of the instructions, at any frequency."


def undefined(device: Device, counts: Counter[str]) -> Iterator[str]:
    if forms := Counter({f: n for f, n in counts.items() if device.category_of(f) == UNDEFINED}):
        part, commonest = share(forms.total(), counts), forms.most_common(1)[0][0]
        yield f"{part} of instructions have no category, chiefly {commonest}."


def missing_features(device: Device, counts: Counter[str]) -> Iterator[str]:
    missing: Counter[str] = Counter()
    for form, count in counts.items():
        feature = feature_of(form)
        if feature and feature not in device.features:
            missing[feature] += count
    if missing:
        yield (
            f"These are not {device.name}'s figures: it could not execute "
            f"{share(missing.total(), counts)} of instructions, since it lacks "
            f"{', '.join(sorted(missing))}. They are priced as if it could. Record with "
            f"{device_flag(device)}, so that libraries choose code that it runs, or build for it."
        )


def device_flag(device: Device) -> str:
    return f"--device {device.given_name if bundled.has(device.given_name) else 'and its file'}"


def undecodable(counts: Counter[str]) -> Iterator[str]:
    lost = sum(n for form, n in counts.items() if parse_form(form).mnemonic == UNDECODABLE)
    if lost:
        yield f"{share(lost, counts)} of instructions could not be decoded."


def share(part: int, counts: Counter[str]) -> str:
    percent = 100 * part / counts.total()
    return "under 0.01%" if percent < 0.01 else f"{percent:.3g}%"
