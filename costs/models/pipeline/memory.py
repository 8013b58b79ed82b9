"""What misses and mispredictions cost each block."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.timings import timing_of
from blockwatt.costs.isa import class_of
from blockwatt.costs.models.facts import Events, Floats, Integers, Misses, Mix, Note, RunFacts
from blockwatt.costs.models.matching import match

#: Data accesses that an instruction of each class makes, where the run did not count them.
ACCESSES = {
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


class Rates(NamedTuple):
    """`Events` with nothing unknown."""

    accesses: Floats
    l1i: Misses
    l1d: Misses
    l2: Misses
    mispredictions: Floats

    def of_rows(self, blocks: Integers, counts: NDArray[Any], events: Events) -> "Rates":
        """The rows' own events, and where those are unknown, their share of their blocks'."""

        def each(known: Any, mean: Any) -> Any:
            if known is not None:
                return known
            if isinstance(mean, Misses):
                return Misses(*(column[blocks] * counts for column in mean))
            return mean[blocks] * counts

        return Rates(*map(each, events, self))


class Penalties(NamedTuple):
    l2_cycles: Floats
    #: Waiting for main memory, which takes as long at any clock.
    memory_seconds: Floats
    misprediction_cycles: Floats
    l2_accesses: Floats
    dram_accesses: Floats


def by_class(mix: Mix, figures: dict[str, float]) -> Floats:
    """By form."""
    return np.array([figures.get(class_of(form), 0.0) for form in mix.forms], np.float64)


def penalties(device: Device, rates: Rates) -> Penalties:
    """Linear in the events, so that each process pays for its own."""
    overlap = device.value("penalties.overlap")
    # Nothing overlaps a missed fetch: the core has no instructions to go on with.
    waits = _waits(device, rates.l1d) / overlap + _waits(device, rates.l1i)
    traffic = _traffic(rates.l1d) + _traffic(rates.l1i)
    if device.hierarchy.l2 is None:
        dram_waits, dram_traffic = waits, traffic
        waits = traffic = np.zeros(len(waits))
    else:
        dram_waits, dram_traffic = _waits(device, rates.l2) / overlap, _traffic(rates.l2)
    return Penalties(
        waits * device.value("penalties.l2_cycles"),
        dram_waits * (device.value("penalties.memory_ns") * 1e-9),
        rates.mispredictions * _misprediction_cycles(device),
        traffic,
        dram_traffic,
    )


def mean_rates(device: Device, facts: RunFacts) -> tuple[Rates, list[Note]]:
    """By block, what one execution meets on average."""
    found = match(device, facts.caches, [one.predictor for one in facts.predictors])
    notes = [Note("geometry", text) for text in found.notes]
    accesses = facts.keep("accesses", lambda: _accesses(facts))
    none = np.zeros_like(accesses)
    code = Misses(none, none, none, none) if found.l1i is None else _level(facts, found.l1i)
    if found.l1d is not None:
        data = _level(facts, found.l1d)
    else:
        data = Misses(accesses * ASSUMED_L1_MISSES, none, none, none)
        text = (
            f"The run simulated no caches, so {ASSUMED_L1_MISSES:.0%} of data accesses are assumed "
            f"to miss L1, and {ASSUMED_L2_MISSES:.0%} of those L2. Record with --cache sampled."
        )
        notes.append(Note("assumed misses", text))
    if found.l2 is not None:
        last = _level(facts, found.l2)
    else:
        last = Misses(*((a + b) * ASSUMED_L2_MISSES for a, b in zip(code, data, strict=True)))
        if found.l1d is not None and device.hierarchy.l2:
            text = f"The run simulated no L2, so {ASSUMED_L2_MISSES:.0%} are assumed to miss it."
            notes.append(Note("assumed misses", text))
    mispredictions = _mispredictions(facts, found.predictor, notes)
    notes += _sampling_notes(facts, (found.l1i, found.l1d, found.l2), found.predictor)
    return Rates(accesses, code, data, last, mispredictions), notes


def _misprediction_cycles(device: Device) -> float:
    """Out of order, the window is empty afterwards: nothing hides the first load and its use."""
    cycles = device.value("penalties.misprediction_cycles")
    if cycles and device.value("pipeline.window"):
        cycles += timing_of(device.timings, "load").latency + 1
    return cycles


def _waits(device: Device, misses: Misses) -> Floats:
    """Misses, each counted by how much of its latency the core waits out."""
    hidden = misses.streamed * device.value("penalties.prefetched_share")
    stores = misses.write * device.value("penalties.write_share")
    return np.asarray(misses.read - hidden + stores, np.float64)


def _traffic(misses: Misses) -> Floats:
    return np.asarray(misses.read + misses.write + misses.write_backs, np.float64)


def _executions(facts: RunFacts) -> Floats:
    return facts.keep("executions", lambda: np.maximum(facts.counts, 1).astype(np.float64))


def _accesses(facts: RunFacts) -> Floats:
    if facts.accesses is not None and facts.accesses.any():
        return facts.accesses / _executions(facts)
    return facts.mix.add_up(by_class(facts.mix, ACCESSES))


def _level(facts: RunFacts, geometry_id: int) -> Misses:
    def load() -> Misses:
        return Misses(*(one / _executions(facts) for one in facts.caches[geometry_id].misses()))

    return facts.keep(("misses", geometry_id), load)


def _mispredictions(facts: RunFacts, geometry_id: int | None, notes: list[Note]) -> Floats:
    def load() -> Floats:
        if geometry_id is None:
            return facts.mix.add_up(by_class(facts.mix, ASSUMED_MISPREDICTIONS))
        return facts.predictors[geometry_id].mispredictions() / _executions(facts)

    if geometry_id is None:
        rates = ", ".join(f"{name} {rate:.0%}" for name, rate in ASSUMED_MISPREDICTIONS.items())
        text = f"The run simulated no branch predictor, so mispredictions are assumed: {rates}."
        notes.append(Note("assumed mispredictions", text))
    return facts.keep(("mispredictions", geometry_id), load)


def _sampling_notes(
    facts: RunFacts, cache_ids: tuple[int | None, ...], predictor_id: int | None
) -> list[Note]:
    errors = []
    for geometry_id in cache_ids:
        if geometry_id is not None:
            cache, level = facts.caches[geometry_id], _level(facts, geometry_id)
            name = f"{cache.level.upper()} misses"
            errors.append((name, cache.standard_error, level.read + level.write))
    if predictor_id is not None:
        error = facts.predictors[predictor_id].standard_error
        errors.append(("mispredictions", error, _mispredictions(facts, predictor_id, [])))
    shown = [
        f"{100 * error / max(float((each * _executions(facts)).sum()), error):.2g}% of {name}"
        for name, error, each in errors
        if error
    ]
    if not shown:
        return []
    text = f"Caches and branches were sampled. The standard error is {', '.join(shown)}."
    return [Note("sampled", text.replace("1e+02%", "100%"))]
