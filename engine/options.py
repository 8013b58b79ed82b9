"""What a run is asked to do."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices.geometry import Cache, Geometry

CacheMode = Literal["off", "sampled", "exact"]
#: The names of the built-in spans.
PAUSE, COLLECTION = "pause", "collection"
Policy = Literal["disk-read", "disk-write", "network", "leaked-fd"]
Penalty = Literal["log", "death"]
MAX_SEED = 2**63 - 1
#: From a guest's own switches. Each begins an epoch that is never merged away.
MAX_WINDOWS = 10_000


class SpanRule(NamedTuple):
    """From a call of `first` to its return, or with `last`, to the next call of that."""

    name: str
    first: str
    last: str | None = None
    #: Whether a call's span costs what all its process ran meanwhile, as one with `last` does.
    whole_process: bool = False

    def undivided(self) -> list["SpanRule"]:
        """What was meant, if its `=` or `..` turns out to be part of a function's name."""
        functions = f"{self.first}..{self.last}" if self.last else self.first
        whole = f"{self.name}={functions}"
        named = [SpanRule(whole, whole)] if self.name != functions else []
        return named + ([SpanRule(self.name, functions)] if self.last else [])


class Core(NamedTuple):
    """One of the guest's cores. It is always the device's at its nominal frequency."""

    #: The numbers of its cluster's cores.
    cluster: range
    #: Its work in a second, where the fastest core has 1.
    speed: float = 1.0
    #: Arm's MIDR, x86's signature or MIPS's PRId; 0 for one that suits the features.
    identity: int = 0
    caches: tuple[Cache, ...] = ()
    #: Whether its second level is the whole cluster's. A third is always that of all cores.
    shares_l2: bool = True
    #: Its operating points, rising. A bare core has none: it shows the guest's clock rate.
    frequencies_hz: tuple[float, ...] = ()
    #: Whether the guest's threads may run on it.
    usable: bool = True


@dataclass(frozen=True)
class GuestOptions:
    """Everything that can change what the guest executes, and how it is first watched."""

    argv: tuple[str, ...]
    #: Folder that supplies the guest's system folders.
    sysroot: str | None = None
    #: Added to the small fixed environment.
    env: dict[str, str] = field(default_factory=dict)
    #: The names in `env` that came with the user's whole environment. No run holds their values.
    inherited: frozenset[str] = frozenset()
    #: Decides the guest's random bytes, in place of the user's secret.
    seed: int | None = None
    #: What the recording device's core offers, as named in its file; decides HWCAP and CPUID.
    features: frozenset[str] = frozenset()
    cpus: int = 1
    #: One for each of `cpus`. Unless they are given, they are all alike.
    cores: tuple[Core, ...] = ()
    #: Instructions in a second of the guest's clock.
    clock_rate: int = 10**9
    tracing: bool = True
    #: Functions whose calls switch tracing on, and off.
    trace_from: tuple[str, ...] = ()
    trace_until: tuple[str, ...] = ()
    #: Count calls, and blocks by calling context.
    calls: bool = True
    #: Unless this is "off", caches and predictors are simulated and edges are counted.
    cache: CacheMode = "sampled"
    geometries: tuple[Geometry, ...] = ()
    spans: tuple[SpanRule, ...] = ()
    #: Record the built-in spans even without `calls`.
    pauses: bool = False
    #: Follow the malloc family, and C++'s `new` and `delete`.
    heap: bool = False
    #: What a main thread must not do while tracing is on, and what happens if it does.
    strict: frozenset[Policy] = frozenset()
    penalty: Penalty = "log"
    #: Whether sockets may reach outside the run.
    net: bool = False
    #: Print each system call on the guest's standard error.
    strace: bool = False
    #: Give the guest a terminal fed by `Input` commands, in place of the real standard streams.
    console: bool = False
    #: Descriptors above 2 that the guest gets, under the same numbers. Each process of the
    #: recording closes them once it has passed them on.
    passed_fds: tuple[int, ...] = ()
    #: The standard streams whose output the run stores even though they are no terminal.
    kept_streams: frozenset[int] = frozenset()
    #: Memory of all guests together; None means the ISA's default.
    memory_limit_bytes: int | None = None
    #: Beyond so many, only the paths that are found running get calling contexts.
    max_contexts: int = 4_000_000
    #: The run ends once this many have run.
    max_instructions: int | None = None
    #: Threads and processes alive at once.
    task_limit: int = 1024
    #: Instructions that a thread runs before the next has its turn.
    time_slice: int = 2_000_000
    #: Flush the TLB at every slice. Changes nothing but speed, which tests rely on.
    flush_tlb: bool = False
    #: The name of a mend to leave out, so that a test can show what it is for.
    without_mend: str = ""
    #: The run's own files, by real host path. They come and go, so listings leave them out.
    hidden_paths: frozenset[str] = frozenset()
    #: Where a guest's file goes if it has the name of one of those.
    diverted_paths: dict[str, str] = field(default_factory=dict)
    #: Where else to look for the functions that are watched.
    symbol_folders: tuple[str, ...] = ()
    #: Report every path that a guest looks at, and not only the first files that it opens.
    watch_paths: bool = False

    def __post_init__(self) -> None:
        if len(self.cores) != self.cpus:
            object.__setattr__(self, "cores", (Core(range(self.cpus)),) * self.cpus)
        if self.penalty not in get_args(Penalty):
            raise BlockwattError(f"a penalty is log or death, not {self.penalty!r}")
        if self.penalty != "log" and not self.strict:
            raise BlockwattError("a penalty needs strict mode; say what to forbid with --strict")
        if self.strict and not self.calls:
            raise BlockwattError("strict mode needs call stacks; leave out --no-calls")

    def sharers(self, cpu: int, cache: Cache) -> range:
        """The cores that one of this core's caches serves."""
        core = self.cores[cpu]
        if cache.level > 2:
            return range(self.cpus)
        return core.cluster if cache.level == 2 and core.shares_l2 else range(cpu, cpu + 1)

    @cached_property
    def usable_cpus(self) -> int:
        """As a mask: the affinity that the guest starts with, and that it cannot widen."""
        return sum(core.usable << number for number, core in enumerate(self.cores))

    @property
    def watched_functions(self) -> set[str]:
        others = (other.first for rule in self.spans for other in rule.undivided())
        return {*self.missing_functions(()), *others}

    def spans_meant(self, found: Container[str]) -> list[SpanRule]:
        """Given the names that some function is known to have."""
        return [
            next((other for other in rule.undivided() if other.first in found), rule)
            for rule in self.spans
        ]

    def missing_functions(self, found: Container[str]) -> set[str]:
        ends = (name for rule in self.spans_meant(found) for name in (rule.first, rule.last))
        wanted = (*self.trace_from, *self.trace_until, *ends)
        return {name for name in wanted if name and name not in found}

    @property
    def follows_calls(self) -> bool:
        return self.calls or self.pauses or self.heap or bool(self.watched_functions)

    @property
    def simulates(self) -> bool:
        return self.cache != "off" and bool(self.geometries)


def policies(texts: Iterable[str]) -> frozenset[Policy]:
    """From names with commas between them; "all" stands for every one."""
    known: dict[str, tuple[Policy, ...]] = {name: (name,) for name in get_args(Policy)}
    known["all"] = get_args(Policy)
    found: set[Policy] = set()
    for text in texts:
        for word in text.replace(",", " ").split() or [text]:
            name = word.lower().replace("_", "-")
            if name not in known:
                raise BlockwattError(f"strict mode takes {', '.join(known)}; not {word[:40]!r}")
            found.update(known[name])
    return frozenset(found)
