"""What the events that blocks meet cost them. It is linear in the counters, so that each process
pays for its own."""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Array, Floats, ratios
from blockwatt.base.events import EVENTS, EVENTS_BY_NAME, PENALTY_PARTS, Event
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.facts import Counters, Integers, RunFacts
from blockwatt.costs.models.pipeline import core
from blockwatt.costs.models.pipeline.memory import eviction, hierarchy, loads
from blockwatt.costs.models.pipeline.memory.hierarchy import Demand
from blockwatt.costs.models.pipeline.memory.misses import MissCosts, Running
from blockwatt.costs.models.prices import sum_of
from blockwatt.costs.models.rates import as_seen

#: The block of each row, or `slice(None)` where the rows are the blocks.
Blocks = slice | Integers

_L1I = EVENTS_BY_NAME["l1i_misses"]
#: The forms that write whole lines without reading them, on any core.
_BYPASSING = ("movnt", "vmovnt", *(f"{op}{size} rep" for op in ("movs", "stos") for size in "bwdq"))
#: What each cache's traffic is called, as a counter of energy.
_ACCESSES = {"l2_misses": "l2_accesses", "l3_misses": "l3_accesses", None: "dram_accesses"}


class Charged(NamedTuple):
    #: By part.
    cycles: dict[str, Floats]
    #: Of each cache behind the first, and of main memory.
    accesses: dict[str, Floats]
    memory_bytes: Floats


class Penalties:
    """Of one run on one device. `cycles` are each block's when every access hits."""

    def __init__(self, device: Device, facts: RunFacts, rates: Counters, cycles: Floats) -> None:
        self.device = device
        self._bypassing = facts.keep("bypassing", lambda: _bypassing(facts))
        self._lags = core.branch_lags(device, facts)
        found = loads.of(facts)
        #: By block, its place among those that were read. All the others share the last.
        self._places = np.full(facts.mix.block_count, len(found.blocks))
        self._places[found.blocks] = np.arange(len(found.blocks))
        self._evicting = eviction.evicting(device, facts, rates, found.blocks)
        self._rates = rates
        #: Counters beside the device's events, which a row's price is better for.
        self.blends = [self._evicting.blend] if self._evicting else []
        self._loads, self._block_cycles = found, cycles[found.blocks]
        self._usual = as_seen(facts, rates, found.blocks)
        costs = self._miss_costs(self._usual)
        self._costs = costs.by_block()
        #: By load of `loads.of`, what each of its reads costs.
        self.load_costs = costs.by_load
        #: By trace of those, the share of its work that is done while a miss holds it up.
        self.overlapped = costs.overlapped

    def _miss_costs(self, own: Counters) -> MissCosts:
        demands = self._demands(own, self._loads.blocks)
        running = Running(self._block_cycles, own["mispredictions"], demands)
        return MissCosts(self.device, self._loads, running)

    def within(self, blocks: Integers, counts: Array, met: Counters) -> "Penalties":
        """For some rows of the run. The more often a load misses, the less of it is hidden."""
        size = len(self._loads.blocks)

        def sums(of_rows: Array) -> Array:
            return np.bincount(self._places[blocks], of_rows, size + 1)[:size]

        times, own = sums(counts), dict(self._usual)
        for name in own.keys() & met.keys():
            own[name] = np.where(times > 0, ratios(sums(met[name]), times), own[name])
        part = copy(self)
        part._costs = self._miss_costs(own).by_block()
        return part

    def charge(self, met: Counters, blocks: Blocks) -> Charged:
        demands, levels = self._demands(met, blocks), hierarchy.levels_of(self.device)
        places = self._places[blocks]
        parts: dict[str, list[Floats]] = {part: [] for part in PENALTY_PARTS}
        for what, cycles in self._cycles(met, demands, blocks):
            parts[_L1I.part if isinstance(what, Demand) else what.part].append(cycles)
        lines = [sum_of(demands[key] for key in level.transfer_costs) for level in levels]
        lines[0] = lines[0] + met[_L1I.name]
        accesses = dict.fromkeys(_ACCESSES.values(), np.zeros(len(places)))
        behind = [*(level.event for level in levels[1:]), None]
        accesses |= {_ACCESSES[name]: each for name, each in zip(behind, lines, strict=True)}
        by_part = {part: sum_of(each) for part, each in parts.items()}
        return Charged(by_part, accesses, lines[-1] * levels[-1].line_bytes)

    def itemized(self, met: Counters, blocks: Blocks) -> Iterator[tuple[Event | Demand, Floats]]:
        """The cycles of `charge`, by what they are charged for."""
        return self._cycles(met, self._demands(met, blocks), blocks)

    def _cycles(
        self, met: Counters, demands: dict[Demand, Floats], blocks: Blocks
    ) -> Iterator[tuple[Event | Demand, Floats]]:
        device, places = self.device, self._places[blocks]
        # Nothing overlaps a missed fetch: the core has no instructions to go on with.
        yield _L1I, met[_L1I.name] * hierarchy.levels_of(device)[0].cycles
        for key, costs in self._costs.items():
            if costs.any() and demands[key].any():
                yield key, demands[key] * costs[places]
        for event in EVENTS:
            if event.penalty and event.name not in hierarchy.TRANSLATIONS:
                cycles = device.value(event.penalty) + (self._lags[blocks] if event.flushes else 0)
                yield event, met[event.name] * cycles

    def _demands(self, met: Counters, blocks: Blocks) -> dict[Demand, Floats]:
        bypassing = 0.0 if self._bypassing is None else self._bypassing[blocks]
        demands = hierarchy.demands(self.device, met, bypassing)
        if not self._evicting:
            return demands
        last, places = hierarchy.caches_of(self.device)[-1], self._places[blocks]
        remaining = np.append(self._evicting.remaining, 1)[places]
        demands |= {key: each * remaining for key, each in demands.items() if key.event == last}
        if eviction.FAR in met:
            # Some rows have more of their block's far misses, as its first request does.
            far = np.append(self._evicting.far, 0)[places]
            more = (met[eviction.FAR] - far * met[last]) * (1 - remaining) / (1 - far)
            usual = {name: each[blocks] for name, each in self._rates.items()}
            for key, each in hierarchy.demands(self.device, usual, bypassing).items():
                if key.event == last:
                    demands[key] += more * ratios(each, usual[last])
        return demands


def _bypassing(facts: RunFacts) -> Floats | None:
    forms = np.array([form.startswith(_BYPASSING) for form in facts.mix.forms], np.float64)
    return np.minimum(facts.mix.add_up(forms), 1) if forms.any() else None
