"""What each of a core's limits would allow on its own: dependencies, ports, fetch and width.

The traces that priced a block are timed again, on a core that has only one of those limits.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.causes import ISSUE
from blockwatt.costs.models.facts import RunFacts
from blockwatt.costs.models.pipeline import core, critical, schedule, traces
from blockwatt.costs.models.pipeline.flow import Block, ending
from blockwatt.costs.models.pipeline.schedule import Core, Timed, TimedBlock
from blockwatt.costs.models.pipeline.steps import step_owners
from blockwatt.costs.models.pipeline.traces import Trace

_ANY_WIDTH = 2.0**20
_NOTHING = Timed(0, 0, 0, (), (), (), False, "", False)
#: Ports, of which any one will do.
Group = frozenset[str]


@dataclass
class Needs:
    """The cycles that some instructions take of each limit."""

    chain: float = 0.0
    width: float = 0.0
    fetch: float = 0.0
    ports: defaultdict[Group, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, other: "Needs", times: float) -> None:
        self.chain += other.chain * times
        self.width += other.width * times
        self.fetch += other.fetch * times
        for group, cycles in other.ports.items():
            self.ports[group] += cycles * times

    def on_ports(self, ports: Group) -> float:
        """The cycles of each of these, for the work that has no other to go to."""
        return sum(held for group, held in self.ports.items() if group <= ports) / (len(ports) or 1)

    def busiest_ports(self) -> Group:
        """However well the work is shared out."""
        groups = set(self.ports)
        while joined := {a | b for a in groups for b in self.ports if a & b} - groups:
            groups |= joined
        ordered = sorted(groups, key=lambda group: (len(group), sorted(group)))
        return max(ordered, key=self.on_ports, default=frozenset())


def needs_of(
    device: Device, facts: RunFacts, forms: Mapping[int, tuple[str, ...]]
) -> dict[int, list[Needs]]:
    """For one execution of each instruction of the blocks whose `forms` are given."""
    machine = core.machine_of(device)
    cut = [trace for trace in traces.of(facts) if not forms.keys().isdisjoint(trace.blocks)]
    cut += _alone(facts, forms, forms.keys() - {block for trace in cut for block in trace.blocks})
    weights: defaultdict[int, float] = defaultdict(float)
    visits = []
    for trace in cut:
        # A live run's traces change their counts more often than their code.
        each = _of_trace(machine, trace._replace(blocks=(), times=0))
        for block, needs in zip(trace.blocks, each, strict=True):
            if block in forms:
                weights[block] += trace.times
                visits.append((block, needs, trace.times))
    found = {block: [Needs() for _ in own] for block, own in forms.items()}
    for block, needs, times in visits:
        for mean, one in zip(found[block], needs, strict=True):
            mean.add(one, times / weights[block])
    return found


def _alone(
    facts: RunFacts, forms: Mapping[int, tuple[str, ...]], blocks: set[int]
) -> Iterator[Trace]:
    """For blocks too cold to be in a trace."""
    ids = sorted(blocks)
    for block, text in zip(ids, facts.disassembly(ids) if ids else [], strict=True):
        pc, size = int(facts.pcs[block]), int(facts.sizes[block])
        kind, target = ending(Block(text, forms[block], 0, pc, size, 1))
        loops = target == pc and kind != "call"
        jumps = loops or kind not in ("", "conditional branch")
        yield Trace((block,), (traces.Code(text, forms[block], size, jumps),), loops, False, 1)


@lru_cache(maxsize=1 << 10)
def _of_trace(machine: core.Machine, trace: Trace) -> list[list[Needs]]:
    real, timed = machine.core_for(trace), machine.timed(trace)
    owners = [step_owners(code.text, code.forms) for code in trace.code]
    found = [[Needs() for _ in code.forms] for code in trace.code]

    fetching = [block._replace(steps=[_NOTHING]) for block in timed]
    fetch = _cycles(real._replace(window=0), fetching, frozenset(), trace)
    for block, owner, needs, cycles in zip(timed, owners, found, fetch, strict=True):
        for each in needs:
            each.fetch = cycles / len(needs)
        for step, instruction in zip(block.steps, owner, strict=True):
            needs[instruction].width += step.slots / real.width
            for group in step.ports:
                ports = frozenset(machine.port_names[port] for port in group)
                needs[instruction].ports[ports] += step.interval

    free = real._replace(width=_ANY_WIDTH, fetch_bytes=0, taken_branch_cycles=0)
    portless = [
        TimedBlock([step._replace(ports=()) for step in block.steps], 0, False) for block in timed
    ]
    given = free, portless, core.steady_places(trace.code)
    path = critical.loop(*given, trace.hot) if trace.loops else critical.straight(*given)
    delays = {key: cycles for key, cycles in path.delays.items() if key[2] != ISSUE}
    scale = sum(_cycles(*given, trace)) / (sum(delays.values()) or 1)
    for (visit, place, _), cycles in delays.items():
        found[visit][owners[visit][place]].chain += cycles * scale
    return found


def _cycles(
    on: Core, blocks: list[TimedBlock], places: frozenset[str], trace: Trace
) -> list[float]:
    if trace.loops:
        return schedule.loop(on, blocks, places, trace.hot).cycles
    return schedule.straight(on, blocks, places).cycles
