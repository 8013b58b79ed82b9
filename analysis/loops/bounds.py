"""What bounds a loop or a block, and the most that lifting that bound could gain."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.run.profile import Blame, Profile, share
from blockwatt.analysis.run.selection import Selection
from blockwatt.base import units
from blockwatt.base.arrays import Floats, Ints, ratios, sum_by
from blockwatt.base.events import EVENTS
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models import causes
from blockwatt.costs.models.pipeline.limits import Group, Needs, needs_of
from blockwatt.costs.models.pipeline.model import PipelineModel
from blockwatt.costs.models.prices import TYPED
from blockwatt.costs.models.registry import model_named

#: The core's limits. They hold side by side, so the highest sets the pace.
CHAIN, WIDTH, PORT, FETCH = "chain", "width", "port", "fetch"
#: These add to the core's time.
MEMORY, FETCH_MISSES, MISPREDICTIONS, REP = "memory", "fetch misses", "mispredictions", "rep"
INNER_LOOPS, CALLS, KERNEL = "inner loops", "calls", "kernel"

_IN_CORE = (causes.ISSUE, causes.DEPENDENCY, causes.PORT, causes.FETCH, causes.OVERLAP)
_IN_MEMORY = (causes.MISS, causes.TLB, causes.BANDWIDTH, causes.COHERENCE)
#: What adds to the core's time is the bound only from this share of the cycles on.
_TELLING = 0.2
#: Lifting one of the core's limits gains nothing if another is this near, so they tie.
_NEARLY = 0.9
#: A smaller share makes no difference.
_SLIGHT = 0.005


@dataclass(frozen=True)
class Limit:
    name: str
    #: In one iteration or execution, as are all cycles here.
    cycles: float
    #: The most that would be saved without it, and without any that it ties with.
    gain: float
    detail: str

    @property
    def label(self) -> str:
        return self.name if self.name in (CHAIN, WIDTH, PORT, FETCH) else f"+ {self.name}"

    @property
    def figure(self) -> str:
        return f"{self.cycles:.2f}" if self.cycles < 1000 else units.count(self.cycles)


@dataclass(frozen=True)
class Bounds:
    cycles: float
    #: What its own instructions take when every access hits and every branch is predicted.
    core_cycles: float
    #: The core's, and then those that add to them.
    limits: tuple[Limit, ...]
    #: The names of those that bound it: several if they tie, the highest first.
    bound: tuple[str, ...]
    gain: float
    #: The busiest.
    ports: Group

    @property
    def gain_share(self) -> float:
        return share(self.gain, self.cycles)


class Subject(NamedTuple):
    """A loop's own instructions, or a block's."""

    #: Places in the `Blame`.
    entries: Ints
    #: Its iterations or executions.
    times: int
    #: By INNER_LOOPS, CALLS and KERNEL, the cycles of all those times.
    beyond: dict[str, float]


def why_no_bounds(profile: Profile) -> str | None:
    if not isinstance(model_named(profile.model), PipelineModel):
        return f"Only the pipeline model knows what bounds code, not the {profile.model} model."
    if not profile.device.timings:
        return f"{profile.device.name} has no [timings], so what bounds code is unknown."
    return None


class Bounding:
    """For some entries of a `Blame`. Arrays are by entry."""

    def __init__(
        self, profile: Profile, selection: Selection, blame: Blame, entries: Ints, repeats: Ints
    ) -> None:
        """`repeats` are the rows of the code's instructions that are a `rep`."""
        self._profile, self._selection, self._blame = profile, selection, blame
        code, blocks = profile.facts.code, np.unique(blame.block[entries])
        self.device = self._core_of(blocks)
        firsts = np.searchsorted(code.instruction_block, blocks).tolist()
        forms = {
            block: tuple(code.forms[form] for form in code.instruction_form[first : first + length])
            for block, first, length in zip(
                blocks.tolist(), firsts, code.instructions[blocks].tolist(), strict=True
            )
        }
        needs = needs_of(self.device, profile.facts.counted.facts, forms)
        self._needs = {
            first + place: each
            for first, own in zip(firsts, needs.values(), strict=True)
            for place, each in enumerate(own)
        }
        fetch_misses = self._fetch_misses()
        core = self._of(_IN_CORE) - fetch_misses
        repeating = np.isin(blame.row, repeats)
        #: What adds to the core's time, by name.
        self.waits = {
            MEMORY: self._of(_IN_MEMORY),
            FETCH_MISSES: fetch_misses,
            MISPREDICTIONS: self._of([causes.MISPREDICTION]),
            REP: core * repeating,
            TYPED: self._of([TYPED]),
        }
        self._core = core * ~repeating
        self._scheduled = blame.costs.instructions * ~(repeating | (self.waits[TYPED] > 0))

    def needs(self, entries: Ints, times: int) -> Needs:
        total = Needs()
        rows, counts = self._blame.row[entries].tolist(), self._scheduled[entries].tolist()
        for row, count in zip(rows, counts, strict=True):
            if count:
                total.add(self._needs[row], count / times)
        return total

    def bounds(self, subject: Subject) -> Bounds:
        entries, times, beyond = subject
        needs, core = self.needs(entries, times), float(self._core[entries].sum()) / times
        ports = needs.busiest_ports()
        floors = {CHAIN: needs.chain, WIDTH: needs.width, PORT: needs.on_ports(ports)}
        # Neighbours in a trace can hide some of what these instructions need.
        floors = {name: min(each, core) for name, each in (floors | {FETCH: needs.fetch}).items()}
        details = self._details(subject, needs, ports)

        pace = max(floors.values())
        tied = [name for name, each in floors.items() if each >= _NEARLY * pace]
        tied.sort(key=lambda name: floors[name] < (1 - _SLIGHT) * pace)
        gain = core - max((each for name, each in floors.items() if name not in tied), default=0)
        own = [
            Limit(name, each, gain * (name in tied), details[name]) for name, each in floors.items()
        ]
        totals = {name: float(each[entries].sum()) for name, each in self.waits.items()} | beyond
        cycles = core + sum(totals.values()) / times
        added = [
            Limit(name, total / times, total / times, details.get(name, ""))
            for name, total in totals.items()
            if total / times > _SLIGHT * cycles
        ]
        telling = [each for each in added if each.cycles >= _TELLING * cycles]
        choices = [(tuple(tied), gain), *(((each.name,), each.gain) for each in telling)]
        return Bounds(cycles, core, (*own, *added), *max(choices, key=itemgetter(1)), ports)

    def _details(self, subject: Subject, needs: Needs, ports: Group) -> dict[str, str]:
        blame, (entries, times, _) = self._blame, subject
        width, rate = (self.device.value(f"pipeline.{key}") for key in ("width", "fetch_bytes"))
        instructions = int(blame.costs.instructions[entries].sum()) / times
        slots = needs.width * width
        met = {name: each[entries].sum() / times for name, each in (blame.misses or {}).items()}

        def events(names: Iterable[str]) -> list[str]:
            labels = {event.name: event.label for event in EVENTS}
            seen = (name for name in names if met.get(name, 0) >= _SLIGHT / 10)
            return [f"{units.count(met[name])} {labels[name]}" for name in seen]

        spent = {c: blame.causes[c][entries].sum() for c in _IN_MEMORY if c in blame.causes}
        kinds = [
            f"{cause} {cycles / sum(spent.values()):.0%}"
            for cause, cycles in sorted(spent.items(), key=lambda item: -item[1])
            if cycles > _SLIGHT * sum(spent.values())
        ]
        last_cache = events(["l1d_misses", "l2_misses", "l3_misses"])[-1:]
        return {
            CHAIN: "results that wait for each other",
            WIDTH: f"{units.count(instructions)} instructions"
            + f" in {units.count(slots)} slots" * (abs(slots - instructions) > _SLIGHT * slots)
            + f", {width:g} a cycle",
            PORT: f"the busiest: {' or '.join(sorted(ports))}" * bool(ports),
            FETCH: f"{rate:g} bytes a cycle, and " * bool(rate) + "taken branches",
            MEMORY: ", ".join([*kinds, *last_cache]),
            FETCH_MISSES: ", ".join(events(["l1i_misses", "itlb_misses"])),
            MISPREDICTIONS: ", ".join(events(["mispredictions"])),
        }

    def _of(self, names: Iterable[str]) -> Floats:
        known = self._blame.causes
        return sum((known[name] for name in names if name in known), np.zeros(len(self._blame.row)))

    def _fetch_misses(self) -> Floats:
        """The cause `fetch` has them too. They are what a block has beyond its issue and stalls."""
        block, counts = self._blame.block, self._selection.block_counts
        scheduled = sum(self._profile.prices.part(part).cycles for part in ("issue", "stalls"))
        beyond = sum_by(block, self._of(_IN_CORE), len(counts)) - scheduled * counts
        fetch = self._of([causes.FETCH])
        missed: Floats = fetch * ratios(beyond, sum_by(block, fetch, len(counts))).clip(0, 1)[block]
        return missed

    def _core_of(self, blocks: Ints) -> Device:
        """Of a board's, the kind that ran most of these."""
        counts, cores = self._profile.facts.counts, self._profile.prices.cores
        ran = counts.count * (
            self._profile.chosen_rows(self._selection) & np.isin(counts.block, blocks)
        )
        prices, _ = max(cores, key=lambda core: 0 if core[1] is None else (ran * core[1]).sum())
        return prices.run.device
