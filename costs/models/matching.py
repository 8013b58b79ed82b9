"""Which of a run's simulated caches and predictors stand for a device's."""

from collections.abc import Sequence
from dataclasses import astuple
from math import log2
from typing import NamedTuple, Protocol

from blockwatt.base.quantities import format_bytes
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.geometry import Cache, Predictor


class SimulatedCache(Protocol):
    @property
    def level(self) -> str: ...
    @property
    def cache(self) -> Cache: ...
    @property
    def fed_by(self) -> tuple[int, ...]: ...


class Match(NamedTuple):
    """Geometry ids. None where the run has no such thing, or the device has no L2."""

    l1i: int | None
    l1d: int | None
    l2: int | None
    predictor: int | None
    #: One for each that is only the nearest.
    notes: list[str]


def match(
    device: Device, caches: Sequence[SimulatedCache], predictors: Sequence[Predictor]
) -> Match:
    wanted = device.hierarchy
    notes: list[str] = []

    def nearest(level: str, cache: Cache | None, fed_by: set[int | None]) -> int | None:
        ids = [index for index, one in enumerate(caches) if one.level == level]
        if cache is None or not ids:
            return None
        best = min(
            ids,
            key=lambda i: (_distance(cache, caches[i].cache), len(fed_by - {*caches[i].fed_by})),
        )
        if caches[best].cache != cache:
            notes.append(
                f"{level.upper()} misses are those of the nearest cache that the run simulated "
                f"({_describe(caches[best].cache)}), not of {device.name}'s ({_describe(cache)}). "
                f"Record with this device for its own."
            )
        elif fed_by - {*caches[best].fed_by} and not notes:
            notes.append(f"L2 misses were simulated behind other L1 caches than {device.name}'s.")
        return best

    l1i, l1d = nearest("l1i", wanted.l1i, set()), nearest("l1d", wanted.l1d, set())
    l2 = nearest("l2", wanted.l2, {l1i, l1d})
    predictor = min(
        range(len(predictors)),
        key=lambda i: _predictor_distance(device.predictor, predictors[i]),
        default=None,
    )
    if predictor is not None and predictors[predictor] != device.predictor:
        notes.append(
            f"Mispredictions are those of the nearest predictor that the run simulated, not of "
            f"{device.name}'s. Record with this device for its own."
        )
    return Match(l1i, l1d, l2, predictor, notes)


def _distance(one: Cache, other: Cache) -> float:
    """Size matters most to the number of misses, then the line."""
    return (
        4 * abs(log2(one.size_bytes / other.size_bytes))
        + 2 * abs(log2(one.line_bytes / other.line_bytes))
        + abs(log2(one.ways / other.ways)) / 2
        + (one.replacement != other.replacement) / 4
        + (one.write_back != other.write_back)
    )


def _predictor_distance(one: Predictor, other: Predictor) -> float:
    pairs = zip(astuple(one), astuple(other), strict=True)
    return sum(abs(log2((a + 1) / (b + 1))) for a, b in pairs)


def _describe(cache: Cache) -> str:
    policy = "" if cache.write_back else ", write-through"
    return (
        f"{format_bytes(cache.size_bytes)}, {cache.ways}-way, {cache.line_bytes} B lines, "
        f"{cache.replacement}{policy}"
    )
