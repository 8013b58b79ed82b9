"""Prices in parts, and how they change with the clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.energy import Activity, energy_parts
from blockwatt.costs.models.facts import Floats
from blockwatt.costs.models.pipeline import memory
from blockwatt.costs.models.typed import TypedWork

#: The part, and the term of energy, that holds all that typed figures charge.
TYPED = "typed"
#: The parts that come on top of the instructions' own cost.
PENALTIES = ("misses", "mispredictions")
#: The part that each term goes to, if it does not grow with cycles.
_OWNERS = {"instructions": "issue", "l1": "issue", "l2": "misses", "dram": "misses"}


class Prices(NamedTuple):
    """For one execution of each form or block."""

    cycles: Floats
    seconds: Floats
    joules: Floats


@dataclass(frozen=True, eq=False)
class Breakdown:
    """Prices, and parts that add up to them."""

    device: Device
    model: str
    blocks: Prices
    cycle_parts: dict[str, Floats]
    energy_parts: dict[str, Floats]
    #: Under the pipeline model, without `typed`.
    activity: Activity
    #: The part of the time that is spent waiting for main memory, and so ignores the clock.
    memory_seconds: Floats
    typed: TypedWork | None = None

    def joules_of(self, part: str) -> Floats:
        """The energy of one of `cycle_parts`."""
        terms = self.energy_parts
        if self.model != "pipeline":
            return self.blocks.joules
        if part == TYPED:
            return terms[TYPED]
        a_cycle = (terms["cycles"] + terms["static"]) / self.activity.cycles.clip(1e-300)
        owned = (terms[term] for term, owner in _OWNERS.items() if owner == part)
        joules: Floats = sum(owned, self.cycle_parts[part] * a_cycle)
        return joules

    def sweep(self, counts: NDArray[Any], frequencies_hz: Sequence[float]) -> Prices:
        """The totals of blocks run `counts` times, at each of the frequencies."""

        def total(each: Floats) -> Any:
            return (each * counts).sum()

        frequencies = np.array(frequencies_hz, np.float64)
        change_hz = frequencies - self.device.frequency_hz
        more_cycles = total(self.memory_seconds) * change_hz
        cycles = total(self.blocks.cycles) + more_cycles
        if self.model != "pipeline":
            # These two draw the same power at any clock.
            steady = sum(
                total(self.energy_parts.get(term, 0 * counts)) for term in ("static", TYPED)
            )
            saved = steady * change_hz / frequencies
            return Prices(cycles, cycles / frequencies, total(self.blocks.joules) - saved)
        activity = Activity(*map(total, self.activity))
        typed = self.typed and TypedWork(*map(total, self.typed))
        joules = []
        for more, hz in zip(more_cycles.tolist(), frequencies.tolist(), strict=True):
            terms = energy_parts(self.device, activity._replace(cycles=activity.cycles + more), hz)
            joules.append(sum(terms.values()) + (typed.joules(self.device, hz) if typed else 0))
        return Prices(cycles, cycles / frequencies, np.array(joules, np.float64))


class Work(NamedTuple):
    """What the core does when every access hits. Only `typed` has what typed figures charge."""

    issue: Floats
    stalls: Floats
    #: Each weighted by its class.
    instructions: Floats
    typed: TypedWork | None


def pipelined(device: Device, work: Work, rates: memory.Rates) -> Breakdown:
    waits = memory.penalties(device, rates)
    parts = {
        "issue": work.issue,
        "stalls": work.stalls,
        "misses": waits.l2_cycles + waits.memory_seconds * device.frequency_hz,
        "mispredictions": waits.misprediction_cycles,
    }
    activity = Activity(
        sum_of(parts), work.instructions, rates.accesses, waits.l2_accesses, waits.dram_accesses
    )
    energy = energy_parts(device, activity)
    if work.typed:
        parts[TYPED] = work.typed.cycles
        energy[TYPED] = work.typed.joules(device, device.frequency_hz)
    cycles = sum_of(parts)
    prices = Prices(cycles, cycles / device.frequency_hz, sum_of(energy))
    return Breakdown(
        device, "pipeline", prices, parts, energy, activity, waits.memory_seconds, work.typed
    )


def fixed(
    device: Device, model: str, cycles: Floats, instructions: Floats, energy: dict[str, Floats]
) -> Breakdown:
    none = np.zeros(len(cycles))
    prices = Prices(cycles, cycles / device.frequency_hz, sum_of(energy))
    activity = Activity(cycles, instructions, none, none, none)
    return Breakdown(device, model, prices, {"issue": cycles}, energy, activity, none)


def sum_of(parts: dict[str, Floats]) -> Floats:
    first, *rest = parts.values()
    return sum(rest, first)
