"""What a miss costs in each block: its latency, less what the code lets the core overlap and hide.

A line that no instruction waits for costs nothing until it is bandwidth that holds the code up.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Floats, ratios
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.timings import timing_of
from blockwatt.costs.models.facts import Integers
from blockwatt.costs.models.pipeline.memory.dependencies import FORWARD
from blockwatt.costs.models.pipeline.memory.hierarchy import (
    Demand,
    Level,
    levels_of,
    translations_of,
)
from blockwatt.costs.models.pipeline.memory.loads import PATH_OPERATIONS, Loads

#: In code that was not read, one more miss is taken to be in flight for each this much of window,
_WINDOW_A_MISS = 256
#: and this share of the time that stores and streams need is taken to hold the core up.
_UNHIDDEN = 0.5
#: Prefetch instructions keep at least this many lines in flight, even where a load would block.
_PREFETCHES_IN_FLIGHT = 4

#: Cycles for each unit of some demands.
_Costs = dict[Demand, Floats]


class Running(NamedTuple):
    """Of one execution of each of `Loads.blocks`."""

    #: When every access hits.
    cycles: Floats
    mispredictions: Floats
    demands: Mapping[Demand, Floats]


class MissCosts:
    def __init__(self, device: Device, loads: Loads, running: Running) -> None:
        self._device, self._loads = device, loads
        self._window = device.value("pipeline.window")
        self._in_flight = device.value("penalties.overlap")
        self._trace = loads.visit_trace[loads.visit]
        self._cycles = self._a_round(running.cycles)
        self._demands = {key: self._a_round(each) for key, each in running.demands.items()}
        block = loads.visit_block[loads.visit]
        #: By load, the chance that it waits for each thing.
        self._chances = {
            key: each[block] * loads.share
            for key, each in running.demands.items()
            if key.kind == "reads"
        }
        feeds = _sums(loads.feeding, running.mispredictions[loads.fed_block], len(block))
        #: By load, the chance that a branch which waits for it is mispredicted.
        self._mispredicts = np.minimum(feeds, 1)
        #: `by_block` works these two out. By load, what each read costs it.
        self.by_load: _Costs = {}
        #: By trace, the share of its work that is done while a miss holds it up.
        self.overlapped = np.zeros(len(loads.times))
        self._slack = np.maximum(self._cycles - self._recurrence_cycles(), 0) * loads.loops

    def by_block(self) -> _Costs:
        """By block of `Loads.blocks`, and then for all other blocks."""
        loads, levels = self._loads, levels_of(self._device)
        usual = self._usual(levels)
        by_visit = {key: np.zeros(len(loads.visit_trace)) for key in usual}
        stalls = np.zeros(len(loads.times))
        buffers: _Costs = {}
        without_loads = _sums(loads.visit, loads.share, len(loads.visit_trace)) == 0
        for waits in (translations_of(self._device), levels):
            before = 0.0
            for wait in waits:
                key = Demand(wait.event, "reads")
                prefetched = self._prefetched(key) * (waits is levels)
                each, hiding = self._waited(key, before, wait.cycles, prefetched)
                self.by_load[key] = each
                stalls += self._by_trace(each * self._chances[key])
                by_visit[key] = _sums(loads.visit, each * loads.share, len(without_loads))
                by_visit[key][without_loads] = usual[key]
                if waits is levels:
                    self._overlap(self._by_trace(hiding * self._chances[key]))
                    more = prefetched * max(_PREFETCHES_IN_FLIGHT - self._in_flight, 0)
                    buffers[key] = wait.cycles / (self._in_flight + more)
                before += wait.cycles
        for key, each in self._held_up(levels, buffers, stalls).items():
            by_visit[key] += each[loads.visit_trace]
        times, count = loads.times[loads.visit_trace], len(loads.blocks)
        all_times = _sums(loads.visit_block, times, count)
        return {
            key: np.append(_sums(loads.visit_block, each * times, count) / all_times, usual[key])
            for key, each in by_visit.items()
        }

    def _usual(self, levels: tuple[Level, ...]) -> dict[Demand, float]:
        overlap = min(self._in_flight, 1 + self._window / _WINDOW_A_MISS)
        costs = {
            Demand(tlb.event, "reads"): tlb.cycles / overlap
            for tlb in translations_of(self._device)
        }
        for level in levels:
            costs[Demand(level.event, "reads")] = level.cycles / overlap
            for key, cycles in (level.store_costs | level.transfer_costs).items():
                costs[key] = cycles * _UNHIDDEN
        return costs

    def _waited(
        self, key: Demand, before: float, cycles: float, prefetched: Floats
    ) -> tuple[Floats, Floats]:
        """By load, what it costs to wait `cycles` more, having waited `before`; and the work that
        it outlasts by doing so."""
        loads = self._loads
        left = 1 - prefetched[self._trace] * (loads.recurs < 1)
        chance = self._chances[key] * left

        def exposed(hidden: Floats) -> Floats:
            return np.clip(before + cycles - hidden, 0, cycles)

        def outlasted(hidden: Floats) -> Floats:
            return np.where((before <= hidden) & (hidden < before + cycles), hidden, 0)

        if not self._window:
            # It goes on until a result is needed, and other loads may start meanwhile.
            beside = (
                _sums(loads.group, chance, len(chance) + len(loads.times))[loads.group] - chance
            )
            hidden = loads.to_use / self._device.value("pipeline.width")
            at_once = np.minimum(1 + beside, self._in_flight)
            return left * exposed(hidden) / at_once, left * outlasted(hidden) / at_once

        # An instruction misses once at most: what is left over belongs to loads beside it.
        once = np.minimum(chance, 1)
        recurrence = self._by_trace(once * loads.in_recurrence)
        chain = self._by_trace(once * loads.in_chain)
        # The window holds this many rounds, unless a branch that waits for a miss cuts it short.
        cuts = self._by_trace(once * self._mispredicts)
        rounds = 1 / (loads.lengths / self._window + cuts)
        serial = np.maximum(recurrence * rounds, chain * np.minimum(rounds, 1))
        beside = (self._by_trace(chance) * rounds - serial) / np.maximum(serial, 1)
        overlap = np.clip(1 + beside, 1, self._in_flight)

        filling = self._cycles * self._window / loads.lengths / np.maximum(chain, 1)
        spare = np.minimum(filling, self._slack / np.maximum(recurrence, 1e-12))
        each = loads.recurs * exposed(spare[self._trace])
        each += (1 - loads.recurs) * exposed(filling[self._trace])
        each += self._mispredicts * (cycles - each)
        hiding = loads.recurs * outlasted(spare[self._trace])
        hiding += (1 - loads.recurs) * outlasted(filling[self._trace])
        hiding *= 1 - self._mispredicts
        return left * each / overlap[self._trace], left * hiding / overlap[self._trace]

    def _overlap(self, cycles: Floats) -> None:
        self.overlapped = np.minimum(self.overlapped + ratios(cycles, self._cycles), 1)

    def _prefetched(self, key: Demand) -> Floats:
        """By trace, the share of misses that its prefetch instructions ask for, at a line each."""
        loads = self._loads
        misses = self._by_trace(self._chances[key] * (loads.recurs < 1))
        return np.where(misses > 0, np.minimum(loads.prefetches / misses.clip(1e-12), 1), 0)

    def _held_up(self, levels: tuple[Level, ...], buffers: _Costs, stalls: Floats) -> _Costs:
        """By trace, what the busiest resource adds once the work and the stalls have hidden it."""
        loads = self._loads
        stores = {key: each for level in levels for key, each in level.store_costs.items()}
        resources: list[tuple[Level, Mapping[Demand, float | Floats]]] = [
            *((level, level.transfer_costs) for level in levels),
            (levels[0], stores),
            (levels[0], buffers),
        ]
        needs, excesses, works = [], [], []
        for level, costs in resources:
            needs.append(sum(self._demands[key] * each for key, each in costs.items()))
            # A loop that misses on few of the lines that it walks does so in bursts, as when one
            # call in ten copies a cold buffer. The other calls' work hides nothing.
            lines = sum(self._demands[key] for key in level.transfer_costs)
            busy = np.minimum(2 * lines * level.line_bytes / loads.moving_bytes.clip(1), 1)
            works.append(busy * self._cycles)
            excesses.append(np.maximum(needs[-1] - works[-1] - stalls, 0))
        busiest = np.argmax(excesses, axis=0)
        self._overlap(np.max(np.where(np.array(excesses) > 0, works, 0), axis=0))
        added: _Costs = {}
        for number, (_, costs) in enumerate(resources):
            share = (busiest == number) * excesses[number] / np.maximum(needs[number], 1e-300)
            added |= {key: share * each for key, each in costs.items()}
        return added

    def _recurrence_cycles(self) -> Floats:
        device, loads = self._device, self._loads
        forward = device.value("pipeline.forward_cycles")
        latencies = [
            forward if name == FORWARD else timing_of(device.timings, name).latency
            for name in PATH_OPERATIONS
        ]
        return _sums(loads.path_trace, np.array(latencies)[loads.path_operation], len(loads.times))

    def _a_round(self, by_block: Floats) -> Floats:
        loads = self._loads
        return _sums(loads.visit_trace, by_block[loads.visit_block], len(loads.times))

    def _by_trace(self, by_load: Floats) -> Floats:
        return _sums(self._trace, by_load, len(self._loads.times))


def _sums(places: Integers, values: Floats, count: int) -> Floats:
    return np.bincount(places, values, count).astype(np.float64, copy=False)
