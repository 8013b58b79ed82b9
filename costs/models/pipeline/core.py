"""A block's cycles when every access hits and every branch is predicted."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Floats
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.timings import OPERATIONS, Timing, timing_of
from blockwatt.costs.isa import class_of
from blockwatt.costs.isa.forms import UNDEFINED
from blockwatt.costs.models.facts import RunFacts
from blockwatt.costs.models.pipeline import schedule, traces
from blockwatt.costs.models.pipeline.schedule import Core, Scheduled, Timed, TimedBlock
from blockwatt.costs.models.pipeline.steps import block_steps
from blockwatt.costs.models.pipeline.steps.step import Step

#: The share of a result's latency that is not hidden, in order and out of order, on average.
_EXPOSED = (0.4, 0.1)
#: This many blocks in straight traces are enough to correct the estimate of the others.
_ENOUGH_TO_CORRECT = 200
_MAX_KEPT = 20_000
#: How many times as many branches are taken between two runs of a hot straight path as in it.
_WAY_ROUND = 4
#: No misprediction is hidden by more than this share of its refill, or lasts longer than this.
_MOST_HIDDEN, _LONGEST_LAG = 0.5, 40


class _Figures(NamedTuple):
    """Those of a device's `[pipeline]`."""

    width: float
    window: float
    queue: float
    vector_queue: float
    fetch_bytes: float
    taken_branch_cycles: float
    near_branches: float
    far_branch_cycles: float
    address_cycles: float
    shift_cycles: float
    forward_cycles: float


class Machine:
    """A core's timings, with the schedules made on it so far. A live run asks for them again."""

    def __init__(self, figures: _Figures, timings: tuple[tuple[str, Timing], ...]) -> None:
        self._figures = figures
        numbers: dict[str, int] = {}
        self.timings = {name: timing_of(dict(timings), name) for name in OPERATIONS}
        self._ports = {
            name: tuple(
                tuple(numbers.setdefault(port, len(numbers)) for port in group.split("|"))
                for group in timing.ports.split()
            )
            for name, timing in self.timings.items()
        }
        self.port_names = list(numbers)
        self.core = Core(
            figures.width,
            int(figures.window),
            int(figures.queue),
            int(figures.vector_queue),
            figures.fetch_bytes,
            figures.taken_branch_cycles,
            figures.forward_cycles,
            len(numbers),
        )
        self._early = {name: timing.early for name, timing in self.timings.items() if timing.early}
        self._steps: dict[Step, Timed] = {}
        self._schedules: dict[object, Scheduled] = {}

    def schedule(self, trace: traces.Trace) -> Scheduled:
        key = (trace.code, trace.loops, trace.hot)
        found = self._schedules.get(key)
        if found is None:
            if max(len(self._schedules), len(self._steps) // 4) > _MAX_KEPT:
                self._schedules, self._steps = {}, {}
            core, blocks = self.core_for(trace), self.timed(trace)
            places = steady_places(trace.code)
            if trace.loops:
                found = schedule.loop(core, blocks, places, trace.hot)
            else:
                found = schedule.straight(core, blocks, places)
            self._schedules[key] = found
        return found

    def core_for(self, trace: traces.Trace) -> Core:
        """Only the few branches that were taken last have their targets at hand."""
        figures, taken = self._figures, len({code for code in trace.code if code.jumps})
        # A straight path is a part of some longer way round.
        if trace.hot and taken * (1 if trace.loops else _WAY_ROUND) <= figures.near_branches:
            return self.core
        bubble = figures.taken_branch_cycles + figures.far_branch_cycles
        return self.core._replace(taken_branch_cycles=bubble)

    def estimate(self, kind: str) -> float:
        """The cycles of an instruction of this class among unknown others."""
        operation = kind if kind in OPERATIONS else "integer" if kind == UNDEFINED else "load"
        timing, ports = self.timings[operation], self._ports[operation]
        rate = timing.interval / min(map(len, ports)) if ports else 0
        exposed = _EXPOSED[bool(self.core.window)] * max(timing.latency - 1, 0)
        return max(timing.slots / self.core.width, rate) + exposed

    def timed(self, trace: traces.Trace) -> list[TimedBlock]:
        known = self._steps
        steps = [block_steps(code.text, code.forms) for code in trace.code]
        timed = [
            [known.get(step) or known.setdefault(step, self._step(step)) for step in own]
            for own in steps
        ]
        if self._early:
            self._forward_addresses(steps, timed, trace.loops)
        pairs = zip(timed, trace.code, strict=True)
        return [TimedBlock(own, code.size, code.jumps) for own, code in pairs]

    def _forward_addresses(
        self, steps: list[tuple[Step, ...]], timed: list[list[Timed]], loops: bool
    ) -> None:
        """An address that an `early` operation gave is needed that much later."""
        sooner: dict[str, float] = {}
        if loops:
            for step in chain.from_iterable(steps):
                sooner.update(dict.fromkeys(step.writes, self._early.get(step.operation, 0)))
        for own, block in zip(steps, timed, strict=True):
            for index, step in enumerate(own):
                if any(map(sooner.get, step.address)):
                    reads = tuple(
                        (name, lead - sooner.get(name, 0) * (name in step.address))
                        for name, lead in block[index].reads
                    )
                    block[index] = block[index]._replace(reads=reads)
                for name in step.writes:
                    sooner[name] = self._early.get(step.operation, 0)

    def _step(self, step: Step) -> Timed:
        operation = step.operation
        latency, interval, _, beat, late, slots, beat_slots, _ = self.timings[operation]
        if step.beats * beat > interval:
            if step.address and not step.stores:
                latency += step.beats * beat - interval
            interval = step.beats * beat
        if operation.endswith("multiple"):
            slots *= max(step.beats, 1)
        slots = max(slots, step.beats * beat_slots)
        if operation in ("address", "write back"):
            # These are worked out where addresses are, which is that much sooner.
            latency -= self._figures.address_cycles
        reads = [(register, 0.0) for register in step.reads]
        if step.late:
            reads += [(register, -late) for register in step.late]
        if step.address:
            reads += [(register, self._figures.address_cycles) for register in step.address]
        if step.shifted:
            reads += [(register, self._figures.shift_cycles) for register in step.shifted]
        return Timed(
            slots,
            latency,
            interval,
            self._ports[operation],
            tuple(reads),
            step.writes,
            step.vector and self.core.vector_queue > 0,
            step.place,
            step.stores,
        )


def form_cycles(device: Device, forms: Sequence[str]) -> Floats:
    """An estimate for each form, among unknown others."""
    if not device.timings:
        return np.array(device.class_values("cycles", forms), np.float64)
    machine = machine_of(device)
    return np.array([machine.estimate(class_of(form)) for form in forms], np.float64)


def core_cycles(device: Device, facts: RunFacts) -> tuple[Floats, Floats, list[str]]:
    """By block: cycles of issue, and of stalls."""
    mix = facts.mix
    lengths = facts.keep("lengths", lambda: mix.add_up(np.ones(len(mix.forms))))
    if device.timings:
        cycles, notes = _scheduled(device, facts, lengths)
    else:
        cycles = mix.add_up(form_cycles(device, mix.forms))
        notes = [f"{device.name} has no [timings], so each instruction takes fixed cycles."]
    issue = np.minimum(lengths / device.value("pipeline.width"), cycles)
    return issue, cycles - issue, notes


def _scheduled(device: Device, facts: RunFacts, lengths: Floats) -> tuple[Floats, list[str]]:
    mix, machine = facts.mix, machine_of(device)
    cycles = mix.add_up(form_cycles(device, mix.forms))
    cut, width = traces.of(facts), machine.core.width
    blocks = np.array([block for trace in cut for block in trace.blocks], np.intp)
    counts = [trace.times for trace in cut for _ in trace.blocks]
    straight = [not trace.loops for trace in cut for _ in trace.blocks]
    scheduled = np.array(
        [n for trace in cut for n in fair(machine.schedule(trace).cycles, trace, width)]
    )
    # Cold code is mostly straight.
    if sum(straight) >= _ENOUGH_TO_CORRECT:
        cycles *= scheduled[straight].sum() / max(cycles[blocks[straight]].sum(), 1e-9)
    weights = np.bincount(blocks, counts, mix.block_count)
    known = weights > 0
    cycles[known] = np.bincount(blocks, scheduled * counts, mix.block_count)[known] / weights[known]
    work = lengths * facts.counts
    rest = float(work[~known].sum() / max(work.sum(), 1))
    if rest < 2 * (1 - traces.COVERAGE):
        return cycles, []
    text = (
        f"The hottest {known.sum():,} blocks were scheduled. The others, {rest:.1%} of "
        f"instructions, are estimated from their forms."
    )
    return cycles, [text]


def branch_lags(device: Device, facts: RunFacts) -> Floats:
    """By block, what a misprediction at its end costs beyond the refill of the pipeline.

    In order that is nothing. Out of order, the wait for the branch's condition is hidden as long
    as the prediction holds, and shows when it fails.
    """
    refill = device.value("penalties.misprediction_cycles")
    if not (refill and device.value("pipeline.window")):
        return np.zeros(facts.mix.block_count)
    lags = np.full(facts.mix.block_count, timing_of(device.timings, "load").latency, np.float64)
    if device.timings:
        machine, cut = machine_of(device), traces.of(facts)
        blocks = np.array([block for trace in cut for block in trace.blocks], np.intp)
        counts = np.array([trace.times for trace in cut for _ in trace.blocks])
        each = np.array([lag for trace in cut for lag in machine.schedule(trace).lags])
        each = np.clip(each + 1, -_MOST_HIDDEN * refill, _LONGEST_LAG)
        weights = np.bincount(blocks, counts, len(lags))
        np.divide(np.bincount(blocks, each * counts, len(lags)), weights, lags, where=weights > 0)
    return lags


def fair(cycles: list[float], trace: traces.Trace, width: float) -> list[float]:
    """The same total, with no block below its issue slots: one may run in another's shadow."""
    if len(cycles) == 1:
        return cycles
    slots = [len(code.forms) / width for code in trace.code]
    stalls = [max(each - least, 0) for each, least in zip(cycles, slots, strict=True)]
    spare = sum(cycles) - sum(slots)
    if spare <= 0:
        return [least * sum(cycles) / sum(slots) for least in slots]
    share = spare / sum(stalls)
    return [least + stall * share for least, stall in zip(slots, stalls, strict=True)]


@lru_cache(maxsize=1 << 13)
def steady_places(code: tuple[traces.Code, ...]) -> frozenset[str]:
    """The addresses that the trace stores to, and whose registers it leaves alone."""
    written: set[str] = set()
    stored = []
    for block in code:
        for step in block_steps(block.text, block.forms):
            written.update(step.writes)
            if step.stores and step.place:
                stored.append(step)
    return frozenset(step.place for step in stored if written.isdisjoint(step.address))


def machine_of(device: Device) -> Machine:
    figures = _Figures(*(device.value(f"pipeline.{key}") for key in _Figures._fields))
    return _machine(figures, tuple(sorted(device.timings.items())))


_machine = lru_cache(maxsize=4)(Machine)
