"""Which of the units that a run simulated stand for a device's."""

from collections.abc import Sequence
from math import log2
from typing import NamedTuple

from blockwatt.base.events import EVENTS, Event
from blockwatt.base.quantities import format_bytes
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.geometry import Shape
from blockwatt.costs.models.facts import UnitFacts

#: Size matters most to a cache's misses, then the line. Any other figure has a weight of 1.
_WEIGHTS = {"size": 4, "line": 2, "ways": 1 / 2, "replacement": 1 / 4}


class Match(NamedTuple):
    #: Ids by event, for the events that the device has and the run simulated.
    units: dict[str, int]
    #: One for each unit that is only the nearest.
    notes: list[str]


def match(device: Device, units: Sequence[UnitFacts]) -> Match:
    found = Match({}, [])
    for event in EVENTS:
        shape = device.geometry.get(event.name)
        feeders = {found.units.get(name) for name in event.fed_by}
        candidates = [
            (_distance(event, shape, unit.shape), len(feeders - {*unit.fed_by}), unit_id)
            for unit_id, unit in enumerate(units)
            if shape is not None and unit.event == event.name
        ]
        if not candidates:
            continue
        distance, other_feeders, best = min(candidates)
        found.units[event.name] = best
        if distance:
            found.notes.append(_nearest_note(device, event, units[best].shape))
        elif other_feeders and not found.notes:
            text = f"{event.label} were simulated behind other L1 caches than {device.name}'s."
            found.notes.append(text)
    return found


def _distance(event: Event, wanted: Shape, other: Shape) -> float:
    """A number counts by its doublings. Only in a cache is none of them 0."""
    offset = not event.is_cache

    def apart(one: int | str, another: int | str | None) -> float:
        if isinstance(one, int) and isinstance(another, int):
            return abs(log2((one + offset) / (another + offset)))
        return one != another

    return sum(_WEIGHTS.get(key, 1) * apart(one, other.get(key)) for key, one in wanted.items())


def _nearest_note(device: Device, event: Event, nearest: Shape) -> str:
    shapes = nearest, device.geometry[event.name]
    kind, (simulated, own) = (
        ("cache", map(_describe, shapes)) if event.is_cache else (event.unit, ("", ""))
    )
    label = event.label.capitalize() if event.label.islower() else event.label
    return (
        f"{label} are those of the nearest {kind} that the run "
        f"simulated{simulated}, not of {device.name}'s{own}. Record with this device for its own."
    )


def _describe(cache: Shape) -> str:
    policy = ", write-through" * (cache.get("write") == "through")
    return (
        f" ({format_bytes(int(cache['size']))}, {cache['ways']}-way, {cache['line']} B lines, "
        f"{cache['replacement']}{policy})"
    )
