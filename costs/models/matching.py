"""Which of the units that a run simulated stand for a device's."""

from collections.abc import Iterator, Sequence
from math import log2
from typing import NamedTuple

from blockwatt.base.events import EVENTS, EVENTS_BY_NAME, Event
from blockwatt.base.quantities import format_bytes
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.geometry import CURVES, Shape, on_curve, size_key
from blockwatt.costs.models.facts import Blend, UnitFacts

#: Size matters most to a cache's misses, then the line. Any other figure has a weight of 1.
_WEIGHTS = {"size": 4, "kind": 4, "line": 2, "ways": 1 / 2, "replacement": 1 / 4}
#: Of equally near ones: the device's own, then a stack, then one behind other caches.
_OWN, _STACKED, _FED_OTHERWISE = range(3)


class Match(NamedTuple):
    #: For the events that the device has and the run simulated.
    units: dict[str, Blend]
    #: One for each unit that is only the nearest.
    notes: list[str]


class _Candidate(NamedTuple):
    distance: float
    rank: int
    parts: tuple[tuple[int, float], ...]


def match(device: Device, units: Sequence[UnitFacts]) -> Match:
    found = Match({}, [])
    for event in EVENTS:
        if event.name not in device.geometry:
            continue
        feeders = {found.units[name].parts[0][0] for name in event.fed_by if name in found.units}
        candidates = list(_by_shape(event, device.geometry[event.name], units, feeders))
        if event.name in CURVES:
            candidates += _by_size(event, on_curve(device.geometry, event.name), units)
        if not candidates:
            continue
        distance, rank, parts = min(candidates)
        error = sum(weight * units[unit_id].standard_error for unit_id, weight in parts)
        found.units[event.name] = Blend(event.name, parts, error)
        if distance:
            found.notes.append(_nearest_note(device, event, units[parts[0][0]].shape))
        elif rank == _FED_OTHERWISE and not found.notes:
            text = f"{event.label} were simulated behind other caches than {device.name}'s."
            found.notes.append(text)
    return found


def curve_of(device: Device, event: str, units: Sequence[UnitFacts]) -> dict[int, int]:
    """By size, the ids of the curve that suits one of the device's caches, if there is any."""
    candidates = _by_size(EVENTS_BY_NAME[event], on_curve(device.geometry, event), units)
    if (best := min(candidates, default=None)) is None:
        return {}
    stack = units[best.parts[0][0]].shape["stack"]
    return {int(u.shape["size"]): n for n, u in enumerate(units) if u.shape.get("stack") == stack}


def _by_shape(
    event: Event, wanted: Shape, units: Sequence[UnitFacts], feeders: set[int]
) -> Iterator[_Candidate]:
    for unit_id, unit in enumerate(units):
        stacked = "stack" in unit.shape
        if unit.event == event.name and not (stacked and event.name in CURVES):
            rank = _STACKED if stacked else _OWN if feeders <= {*unit.fed_by} else _FED_OTHERWISE
            yield _Candidate(_distance(event, wanted, unit.shape), rank, ((unit_id, 1),))


def _by_size(event: Event, wanted: Shape, units: Sequence[UnitFacts]) -> Iterator[_Candidate]:
    """From each curve of misses by size, between its two nearest points."""
    key, curves = size_key(wanted), dict[int | str, dict[int, int]]()
    for unit_id, unit in enumerate(units):
        if unit.event == CURVES[event.name] and "stack" in unit.shape and key in unit.shape:
            curves.setdefault(unit.shape["stack"], {})[int(unit.shape[key])] = unit_id
    for ids in curves.values():
        size = min(max(int(wanted[key]), min(ids)), max(ids))
        below, above = max(n for n in ids if n <= size), min(n for n in ids if n >= size)
        parts: tuple[tuple[int, float], ...] = ((ids[below], 1),)
        if below < above:
            share = (size - below) / (above - below)
            parts = (ids[below], 1 - share), (ids[above], share)
        # A curve stands for any number of ways.
        shape = units[ids[below]].shape | {key: size, "ways": wanted.get("ways", 0)}
        yield _Candidate(_distance(event, wanted, shape), _STACKED, parts)


def _distance(event: Event, wanted: Shape, other: Shape) -> float:
    """A number counts by its doublings. Only in a cache is none of them 0."""
    offset = not event.is_cache
    # Earlier formats knew one kind of predictor, and with one core a scope makes no difference.
    other = {"kind": "gshare", "scope": wanted.get("scope", "")} | other

    def apart(one: int | str, another: int | str | None) -> float:
        if isinstance(one, int) and isinstance(another, int):
            return abs(log2((one + offset) / (another + offset)))
        return one != another

    return sum(_WEIGHTS.get(key, 1) * apart(one, other.get(key)) for key, one in wanted.items())


def _nearest_note(device: Device, event: Event, nearest: Shape) -> str:
    own = device.geometry[event.name]
    if "stack" in nearest and event.name in CURVES:
        nearest = {key: value for key, value in nearest.items() if key != "ways"}
    kind = "cache" if event.is_cache else "TLB" if "page" in own else event.unit
    label = event.label[0].upper() + event.label[1:]
    return (
        f"{label} are those of the nearest {kind} that the run simulated{_describe(nearest)}, "
        f"not of {device.name}'s{_describe(own)}. Record with this device for its own."
    )


def _describe(shape: Shape) -> str:
    if isinstance(page := shape.get("page"), int):
        return f" ({shape.get('entries')} entries, {format_bytes(page)} pages)"
    if not isinstance(size := shape.get("size"), int):
        return ""
    write = shape.get("write", "back")
    words = [
        format_bytes(size),
        f"{shape['ways']}-way" if "ways" in shape else "",
        f"{shape.get('line')} B lines",
        str(shape.get("replacement")),
        "" if write == "back" else f"write-{write}",
        "private" if shape.get("scope") == "private" else "",
    ]
    return f" ({', '.join(filter(None, words))})"
