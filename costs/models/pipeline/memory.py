"""What events each block meets, and what they cost it."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Floats
from blockwatt.base.events import EVENTS, EVENTS_BY_NAME, PENALTY_PARTS, Event
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.timings import timing_of
from blockwatt.costs.isa import class_of
from blockwatt.costs.models.facts import ACCESSES, Counters, Mix, RunFacts
from blockwatt.costs.models.matching import match
from blockwatt.costs.models.prices import sum_of

#: Data accesses that an instruction of each class makes, where the run did not count them.
ASSUMED_ACCESSES = {
    "load": 1.0,
    "store": 1.0,
    "load and operate": 1.0,
    "read modify write": 2.0,
    "load multiple": 3.0,
    "store multiple": 3.0,
    "atomic": 2.0,
    "string": 2.0,
}
#: The share of each class that is taken to be mispredicted, where the run simulated no predictor.
ASSUMED_MISPREDICTIONS = {"conditional branch": 0.05, "indirect branch": 0.25, "return": 0.02}
#: Likewise: the share of data accesses that miss L1, and of those that miss L2 too.
ASSUMED_L1_MISSES, ASSUMED_L2_MISSES = 0.01, 0.1

_L1I, _L1D, _L2, _MISPREDICTIONS = (
    EVENTS_BY_NAME[name] for name in ("l1i_misses", "l1d_misses", "l2_misses", "mispredictions")
)


class Penalties(NamedTuple):
    #: By part.
    cycles: dict[str, Floats]
    #: The part of those that is spent waiting for main memory, which takes as long at any clock.
    memory_seconds: Floats
    l2_accesses: Floats
    dram_accesses: Floats


def by_class(mix: Mix, figures: dict[str, float]) -> Floats:
    """By form."""
    return np.array([figures.get(class_of(form), 0.0) for form in mix.forms], np.float64)


def penalties(device: Device, met: Counters) -> Penalties:
    """Linear in the counters, so that each process pays for its own."""
    overlap = device.value("penalties.overlap")
    # Nothing overlaps a missed fetch: the core has no instructions to go on with.
    waits = _waits(device, met, _L1D) / overlap + _waits(device, met, _L1I)
    traffic = _traffic(met, _L1D) + _traffic(met, _L1I)
    if _L2.name in device.geometry:
        dram_waits, dram_traffic = _waits(device, met, _L2) / overlap, _traffic(met, _L2)
    else:
        dram_waits, dram_traffic = waits, traffic
        waits = traffic = np.zeros(len(waits))
    seconds = dram_waits * (device.value("penalties.memory_ns") * 1e-9)
    parts: dict[str, list[Floats]] = {part: [] for part in PENALTY_PARTS}
    parts[_L2.part] += [waits * device.value("penalties.l2_cycles"), seconds * device.frequency_hz]
    for event in EVENTS:
        if event.penalty:
            cycles = device.value(event.penalty)
            if event.flushes and cycles and device.value("pipeline.window"):
                # With the window empty, nothing hides the first load and its use.
                cycles += timing_of(device.timings, "load").latency + 1
            parts[event.part].append(met[event.name] * cycles)
    return Penalties({k: sum_of(v) for k, v in parts.items()}, seconds, traffic, dram_traffic)


def mean_rates(device: Device, facts: RunFacts) -> tuple[Counters, list[str]]:
    """By block, every counter for one execution: the mean over the run."""
    found = match(device, facts.units)
    notes = found.notes
    rates: Counters = {ACCESSES: facts.keep(ACCESSES, lambda: _accesses(facts))}
    for event in EVENTS:
        if event.name in found.units:
            rates |= _simulated(facts, found.units[event.name])
        else:
            rates |= dict.fromkeys(event.counters, np.zeros(facts.mix.block_count))
            notes += _assume(event, rates, device, facts)
    return rates, notes + _sampling_notes(facts, found.units, rates)


def _waits(device: Device, met: Counters, cache: Event) -> Floats:
    """Misses, each counted by how much of its latency the core waits out."""
    misses, writes, streamed, _ = (met[name] for name in cache.counters)
    hidden = streamed * device.value("penalties.prefetched_share")
    stores = writes * device.value("penalties.write_share")
    # Rounding must not leave less than nothing where the prefetcher hides every read.
    waits: Floats = np.maximum(misses - writes - hidden + stores, 0.0)
    return waits


def _traffic(met: Counters, cache: Event) -> Floats:
    misses, _, _, write_backs = (met[name] for name in cache.counters)
    return np.asarray(misses + write_backs, np.float64)


def _executions(facts: RunFacts) -> Floats:
    return facts.keep("executions", lambda: np.maximum(facts.counts, 1).astype(np.float64))


def _accesses(facts: RunFacts) -> Floats:
    if facts.accesses is not None and facts.accesses.any():
        return facts.accesses / _executions(facts)
    return facts.mix.add_up(by_class(facts.mix, ASSUMED_ACCESSES))


def _simulated(facts: RunFacts, unit_id: int) -> Counters:
    def load() -> Counters:
        totals = facts.units[unit_id].counters()
        return {name: total / _executions(facts) for name, total in totals.items()}

    return facts.keep(("unit", unit_id), load)


def _assume(event: Event, rates: Counters, device: Device, facts: RunFacts) -> list[str]:
    """Put a guess in `rates` for an event that the run did not simulate, if there is one."""
    if event.name not in device.geometry or event is _L1I:
        return []
    if event is _L1D:
        rates[event.name] = rates[ACCESSES] * ASSUMED_L1_MISSES
        text = (
            f"The run simulated no caches, so {ASSUMED_L1_MISSES:.0%} of data accesses are assumed "
            f"to miss L1, and {ASSUMED_L2_MISSES:.0%} of those L2. Record with --cache sampled."
        )
        return [text]
    if event is _L2:
        for name, code, data in zip(_L2.counters, _L1I.counters, _L1D.counters, strict=True):
            rates[name] = (rates[code] + rates[data]) * ASSUMED_L2_MISSES
        text = f"The run simulated no L2, so {ASSUMED_L2_MISSES:.0%} are assumed to miss it."
        has_caches = any(unit.event == _L1D.name for unit in facts.units)
        return [text] if has_caches else []
    if event is _MISPREDICTIONS:
        rates[event.name] = facts.keep(
            event.name, lambda: facts.mix.add_up(by_class(facts.mix, ASSUMED_MISPREDICTIONS))
        )
        shares = ", ".join(f"{name} {rate:.0%}" for name, rate in ASSUMED_MISPREDICTIONS.items())
        return [f"The run simulated no branch predictor, so mispredictions are assumed: {shares}."]
    return [f"The run did not count {event.label}, so its prices leave them out."]


def _sampling_notes(facts: RunFacts, units: dict[str, int], rates: Counters) -> list[str]:
    shown = []
    for name, unit_id in units.items():
        if error := facts.units[unit_id].standard_error:
            total = max(float((rates[name] * _executions(facts)).sum()), error)
            shown.append(f"{100 * error / total:.2g}% of {EVENTS_BY_NAME[name].label}")
    if not shown:
        return []
    text = f"Caches and branches were sampled. The standard error is {', '.join(shown)}."
    return [text.replace("1e+02%", "100%")]
