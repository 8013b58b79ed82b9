"""What events each block meets: as the run counted them, or else by assumption."""

from math import log2, sqrt

import numpy as np

from blockwatt.base.arrays import Floats
from blockwatt.base.events import EVENTS, EVENTS_BY_NAME, Event
from blockwatt.base.quantities import format_bytes
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.geometry import on_curve
from blockwatt.costs.isa import class_of
from blockwatt.costs.models.facts import ACCESSES, Blend, Counters, Integers, Mix, RunFacts
from blockwatt.costs.models.matching import match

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
#: The share of a cache's scattered misses that is taken to miss the TLB of about its reach.
ASSUMED_TLB_MISSES = 0.5

#: The counters that are sampled in time. The others see all the time alike.
IN_TIME = {ACCESSES} | {
    name
    for event in EVENTS
    if not event.fed_by and event.unit != "sharing"
    for name in event.counters
}

_L1I, _L1D, _L2, _L3 = (EVENTS_BY_NAME[f"{n}_misses"] for n in ("l1i", "l1d", "l2", "l3"))


def by_class(mix: Mix, figures: dict[str, float]) -> Floats:
    """By form."""
    return np.array([figures.get(class_of(form), 0.0) for form in mix.forms], np.float64)


def mean_rates(device: Device, facts: RunFacts) -> tuple[Counters, list[str]]:
    """By block, every counter for one execution: the mean over the run."""
    found = match(device, facts.units)
    notes = found.notes
    rates: Counters = {ACCESSES: facts.keep(ACCESSES, lambda: _accesses(facts))}
    none = np.zeros(facts.mix.block_count)
    for event in EVENTS:
        rates |= dict.fromkeys(event.counters, none)
        if event.name in found.units:
            rates |= _simulated(facts, found.units[event.name])
        elif event.name in device.geometry:
            notes += _assume(event, rates, device, facts)
    return rates, list(dict.fromkeys(notes))


def as_seen(facts: RunFacts, rates: Counters, blocks: Integers) -> Counters:
    """Of these blocks, for one of the executions that samples saw.

    A block that fell in too many samples or too few has too many events or too few. That evens out
    in a sum, but not in what each of them is taken to cost.
    """
    own, edges = {name: each[blocks] for name, each in rates.items()}, facts.edges
    if edges is None or not any(unit.standard_error for unit in facts.units):
        return own
    seen = np.bincount(edges.to_block, edges.count, facts.mix.block_count)[blocks]
    scale = np.where(seen > 0, facts.counts[blocks] / seen.clip(1), 1)
    return own | {name: own[name] * scale for name in IN_TIME}


def _executions(facts: RunFacts) -> Floats:
    return facts.keep("executions", lambda: np.maximum(facts.counts, 1).astype(np.float64))


def _accesses(facts: RunFacts) -> Floats:
    if facts.accesses is not None and facts.accesses.any():
        return facts.accesses / _executions(facts)
    return facts.mix.add_up(by_class(facts.mix, ASSUMED_ACCESSES))


def unit_rates(facts: RunFacts, unit_id: int) -> Counters:
    """By block, what one unit counted in one execution."""

    def load() -> Counters:
        totals = facts.units[unit_id].counters()
        return {name: total / _executions(facts) for name, total in totals.items()}

    return facts.keep(("unit", unit_id), load)


def _simulated(facts: RunFacts, blend: Blend) -> Counters:
    return blend.of(lambda unit_id: unit_rates(facts, unit_id))


def _assume(event: Event, rates: Counters, device: Device, facts: RunFacts) -> list[str]:
    """Put a guess in `rates` for an event that the run did not simulate, if there is one."""
    # A run with no caches at all has one note for them and the TLBs.
    has_caches = any(unit.event == _L1D.name for unit in facts.units)
    match event.name:
        case "l1d_misses":
            rates[event.name] = rates[ACCESSES] * ASSUMED_L1_MISSES
            return [
                f"The run simulated no caches, so {ASSUMED_L1_MISSES:.0%} of data accesses are "
                f"assumed to miss L1, and {ASSUMED_L2_MISSES:.0%} of those L2. "
                f"Record with --cache sampled."
            ]
        case "mispredictions":
            return [_assume_mispredictions(event, rates, facts)]
        case "l2_misses":
            for name, code, data in zip(_L2.counters, _L1I.counters, _L1D.counters, strict=True):
                rates[name] = (rates[code] + rates[data]) * ASSUMED_L2_MISSES
            text = f"The run simulated no L2, so {ASSUMED_L2_MISSES:.0%} are assumed to miss it."
        case "l3_misses":
            text = _assume_third_level(rates, device, facts)
        case "dtlb_misses" | "tlb_walks":
            cache = _L2 if event.name == "tlb_walks" and _L2.name in device.geometry else _L1D
            misses, writes, streamed, *_ = (rates[name] for name in cache.counters)
            rates[event.name] = np.maximum(misses - writes - streamed, 0) * ASSUMED_TLB_MISSES
            text = (
                f"The run simulated no TLBs, so {ASSUMED_TLB_MISSES:.0%} of the scattered reads "
                f"that miss L1 or L2 are assumed to miss the data TLB of that level."
            )
        case "l1i_misses" | "itlb_misses" | "coherence_misses":
            # Such a run has one core, and the note on the data TLB.
            return []
        case _:
            return [f"The run did not count {event.label}, so its prices leave them out."]
    return [text] if has_caches else []


def _assume_mispredictions(event: Event, rates: Counters, facts: RunFacts) -> str:
    rates[event.name] = facts.keep(
        event.name, lambda: facts.mix.add_up(by_class(facts.mix, ASSUMED_MISPREDICTIONS))
    )
    shares = ", ".join(f"{name} {rate:.0%}" for name, rate in ASSUMED_MISPREDICTIONS.items())
    return f"The run simulated no branch predictor, so mispredictions are assumed: {shares}."


def _assume_third_level(rates: Counters, device: Device, facts: RunFacts) -> str:
    """From the nearest second level, by the rule that misses halve as the size quadruples."""
    wanted = int(on_curve(device.geometry, _L3.name)["size"])
    sizes = {n: int(u.shape["size"]) for n, u in enumerate(facts.units) if u.event == _L2.name}
    second, size = rates, int(device.geometry[_L2.name]["size"])
    if sizes:
        nearest = min(sizes, key=lambda unit_id: abs(log2(sizes[unit_id] / wanted)))
        second, size = _simulated(facts, Blend(_L2.name, ((nearest, 1),), 0)), sizes[nearest]
    share = min(1.0, sqrt(size / wanted))
    for name, theirs in zip(_L3.counters, _L2.counters, strict=True):
        rates[name] = second[theirs] * share
    return (
        f"The run simulated no L3, so {share:.0%} of what misses an L2 of {format_bytes(size)} "
        f"is assumed to miss it. Record again for its own counts."
    )
