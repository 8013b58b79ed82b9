"""Energy over elapsed time: what the device drew beside the code, between any two moments."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Floats, sum_by
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.draw import draw
from blockwatt.engine.pricing.schedule import Pieces, Schedule, so_far


class Spent(NamedTuple):
    """Joules in each of some stretches of time."""

    code: Floats
    untraced: Floats
    #: By term, whose names are public. One that the device does not have is left out.
    idle_terms: dict[str, Floats]
    #: The part of `idle` that a figure for the cores alone leaves out.
    outer: Floats

    @property
    def idle(self) -> Floats:
        return sum(self.idle_terms.values(), np.zeros(len(self.code)))

    @property
    def elapsed(self) -> Floats:
        total: Floats = self.code + self.untraced + self.idle
        return total


class _Ramp(NamedTuple):
    """An amount that has come by each of some moments, and comes evenly between them."""

    moments: Floats
    amounts: Floats

    def between(self, starts: Floats, ends: Floats) -> Floats:
        found: Floats = np.interp(ends, *self) - np.interp(starts, *self)
        return found.clip(0)


class Energy:
    def __init__(self, schedule: Schedule, device: Device, model: str) -> None:
        self._pieces, self._edges = schedule.pieces, schedule.axis.edges
        self._draw = draw(device, schedule.clusters, model)

    def spent(
        self,
        starts: Floats,
        ends: Floats,
        code: Floats | None = None,
        untraced: Floats | None = None,
    ) -> Spent:
        """Threads pass a window's edge a little apart, so give the code's joules if known."""
        code = self._code.between(starts, ends) if code is None else code
        untraced = self._untraced.between(starts, ends) if untraced is None else untraced
        terms: dict[str, Floats] = {}
        for name, (watts, ramp) in self._terms.items():
            joules = watts * (ends - starts)
            terms[name] = (joules + np.interp(ends, *ramp) - np.interp(starts, *ramp)).clip(0)
            # What rounding leaves of a core that never idled.
            terms[name] *= terms[name] > 1e-9 * joules
        terms |= {name: w * (ends - starts) for name, w in self._draw.steady_w.items() if w}
        if loss := self._draw.supply_loss:
            terms["supply"] = loss * sum(terms.values(), code + untraced)
        outer = (terms[name] for name in (*self._draw.steady_w, "supply") if name in terms)
        return Spent(code, untraced, terms, sum(outer, np.zeros(len(code))))

    def by_epoch(self) -> Spent:
        p, edges = self._pieces, self._edges
        known = (sum_by(p.epoch, each, len(edges) - 1) for each in (p.joules, p.untraced_joules))
        return self.spent(edges[:-1], edges[1:], *known)

    @cached_property
    def _code(self) -> _Ramp:
        p = self._pieces
        return _Ramp(*so_far(p.start, p.end, p.joules))

    @cached_property
    def _untraced(self) -> _Ramp:
        p = self._pieces.at(~self._pieces.traced)
        return _Ramp(*so_far(p.start, p.end, p.untraced_joules))

    @cached_property
    def _terms(self) -> dict[str, tuple[float, _Ramp]]:
        """Of each term that the cores' work changes: its watts at rest, and the change so far."""
        p, rest_w = self._pieces, defaultdict[str, float](float)
        changes = defaultdict[str, list[tuple[Floats, Floats, Floats]]](list)

        def add(name: str, watts: float, start: Floats, end: Floats, joules: Floats) -> None:
            if watts or joules.any():
                rest_w[name] += watts
                changes[name].append((start, end, joules))

        for each in self._draw.clusters:
            own = p.at(np.isin(p.core, each.cpus))
            seconds, idle_w = own.end - own.start, each.idle_core_w
            add("idle cores", idle_w * len(each.cpus), own.start, own.end, -idle_w * seconds)
            held = (seconds - own.busy_seconds) * (seconds > own.busy_seconds * (1 + 1e-6) + 1e-12)
            add("bandwidth", 0, own.start, own.end, each.held_core_w * held)
            start, end = _any_running(own)
            more_w = each.awake_w - each.asleep_w
            add("clusters", each.asleep_w, start, end, more_w * (end - start))
        for name, watts in self._draw.resting_w.items():
            start, end = _any_running(p)
            add(name, watts, start, end, -watts * (end - start))
        return {name: (rest_w[name], _signed_ramp(parts)) for name, parts in changes.items()}


def _any_running(pieces: Pieces) -> tuple[Floats, Floats]:
    """The pieces' starts and ends, less what an earlier one covers."""
    end = np.maximum.accumulate(pieces.end)
    return np.maximum(pieces.start, np.append(0.0, end)[:-1]), end


def _signed_ramp(parts: list[tuple[Floats, Floats, Floats]]) -> _Ramp:
    start, end, joules = map(np.concatenate, zip(*parts, strict=True))
    moments, gained = so_far(start, end, joules.clip(0))
    return _Ramp(moments, gained - so_far(start, end, (-joules).clip(0))[1])
