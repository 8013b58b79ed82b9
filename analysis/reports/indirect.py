"""The targets of every call through a pointer, with exact counts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from blockwatt.analysis.calls.graph import Graph
from blockwatt.analysis.calls.tree import as_cost
from blockwatt.analysis.reports.functions import graph_of
from blockwatt.analysis.reports.kind import Answer, Kind, costs
from blockwatt.analysis.run.code import NO_SYMBOL
from blockwatt.analysis.run.profile import share
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.analysis.table.model import COUNT, NAME, PATH, SHARE, TALLY, TEXT, Field
from blockwatt.base.arrays import Flags, Floats, Ints, add_up, pair, unpair
from blockwatt.costs.isa import class_of
from blockwatt.engine.live.source import Source
from blockwatt.engine.store.read.code import disassembly
from blockwatt.engine.symbols.loaders import is_loader

#: The forms of calls that always go through a pointer. ARM's `blx` may, or may not.
_THROUGH_POINTER = re.compile(r"(blr|jalr)\S* |l?call (register|load) ")
_EITHER = "blx "
#: HotSpot calls these directly, and they jump on to the receiver's method.
_DISPATCHER = re.compile(r"[vi]table (chunks|stub)")
#: Generated code of one name that holds many routines.
_MANY_ENTRIES = ("Interpreter", "I2C/C2I adapters")
_BY_REGISTER = re.compile(r"blx\w* +[a-z]\w*$")
NO_CALLS = "The run has no calls recorded; leave out --no-calls."

#: The block that called, the one that it reached, how often, and the one whose branch chose it.
_Calls = tuple[int, int, int, int]


@dataclass(frozen=True)
class Target:
    function_id: int
    #: With an offset, where the call does not lead to a symbol's start.
    name: str
    image: str
    calls: int
    #: Of the site's calls.
    share: float
    pc: int


@dataclass(frozen=True)
class IndirectSite:
    """An instruction that calls through a pointer."""

    #: The blocks that end with it, the most run first.
    block_ids: tuple[int, ...]
    #: Those whose branch picks the target: the same, or those of a runtime's dispatch stub.
    branch_block_ids: tuple[int, ...]
    function_id: int
    function: str
    #: The function and the instruction's offset in it.
    name: str
    image: str
    pc: int
    calls: int
    #: Of the call itself, with its mispredictions, and not of its targets.
    cost: Cost
    share: float
    #: None if the run simulated no predictor.
    mispredictions: int | None
    #: The most called first.
    targets: tuple[Target, ...]

    @property
    def shape(self) -> str:
        return {1: "one", 2: "two"}.get(len(self.targets), "many")


@dataclass
class _Tally:
    """One site's calls, by each of the blocks of `_Calls`."""

    blocks: Counter[int] = field(default_factory=Counter)
    targets: Counter[int] = field(default_factory=Counter)
    branches: Counter[int] = field(default_factory=Counter)


def indirect_sites(q: Question) -> tuple[IndirectSite, ...]:
    """The most called first."""
    return q.part.latest(_sites, q)


def _sites(q: Question) -> tuple[IndirectSite, ...]:
    graph = graph_of(q)
    if not graph.total.instructions:
        return ()
    branches, counts = graph.branches, graph.selection.block_counts
    tallies: defaultdict[tuple[int, int], _Tally] = defaultdict(_Tally)
    for block, callee, calls, branch in (*_plain(q.source, graph), *_dispatched(graph)):
        if counts[block]:
            tally = tallies[branches.key(block)]
            tally.blocks[block] += calls
            tally.targets[callee] += calls
            tally.branches[branch] += calls
    # What each block's branch costs, in all its executions.
    costs = np.array(branches.instruction_costs.at(branches.last), np.float64)
    misses = graph.profile.block_misses(graph.selection)
    wrong = misses.get("mispredictions") if misses else None
    found = (_site(graph, tally, costs, wrong) for tally in tallies.values())
    return tuple(sorted(found, key=lambda site: -site.calls))


def _plain(source: Source, graph: Graph) -> Iterator[_Calls]:
    code, branches, recorded = graph.profile.facts.code, graph.branches, graph.recorded[2]
    known = (recorded.call_block >= 0) & ~code.is_stand_in[recorded.callee_block]
    known &= ~code.is_stand_in[recorded.call_block]
    keys = pair(recorded.call_block[known], recorded.callee_block[known])
    keys, calls = add_up(keys, recorded.calls[known])
    block, callee = unpair(keys)
    form = code.instruction_form[branches.last[block]]
    indirect = np.array([*map(_is_indirect, code.forms)], np.bool_)[form]
    either = np.array([name.startswith(_EITHER) for name in code.forms], np.bool_)[form]
    if either.any():
        texts = source.read(disassembly(np.unique(block[either])))
        indirect |= np.isin(block, [b for b, text in texts.items() if _BY_REGISTER.search(text)])
    # On MIPS, the first call of a library's function leads through the loader's resolver.
    in_loader = np.isin(code.image_id, [i for i, n in code.images.items() if is_loader(n)])
    resolving = in_loader[callee] & ~in_loader[block] & (calls == 1)
    resolving &= np.isin(block, block[~resolving])
    chosen = indirect & ~resolving & ~_dispatchers(graph)[callee]
    columns = block[chosen], callee[chosen], calls[chosen], block[chosen]
    return zip(*(column.tolist() for column in columns), strict=True)


def _is_indirect(form: str) -> bool:
    return bool(_THROUGH_POINTER.match(form)) or class_of(form) == "indirect branch"


def _dispatchers(graph: Graph) -> Flags:
    """By block."""
    by_function = np.array([bool(_DISPATCHER.fullmatch(name)) for name in graph.names], np.bool_)
    return by_function[graph.block_function]


def _dispatched(graph: Graph) -> Iterator[_Calls]:
    """A call that reaches a method by way of a stub is recorded as a call of both."""
    code, (_, counts, calls) = graph.profile.facts.code, graph.recorded
    stubs = _dispatchers(graph)
    into = np.flatnonzero(stubs[calls.callee_block] & (calls.call_block >= 0))
    within = np.flatnonzero(np.isin(counts.context, calls.callee_context[into]))
    ran: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for context, block, executions in zip(*(c[within].tolist() for c in counts), strict=True):
        ran[context][block] += executions
    callers: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for row in into.tolist():
        callers[int(calls.callee_context[row])][int(calls.call_block[row])] += int(calls.calls[row])
    followed = np.isin(calls.call_block, calls.call_block[into])
    followed &= graph.is_interpreted[calls.callee_block]
    jumps: dict[int, int] = {}
    for context, blocks in ran.items():
        descending = sorted(blocks, key=lambda block: code.pc[block], reverse=True)
        # The stub's last block has its jump.
        jump = next((block for block in descending if stubs[block]), descending[0])
        jumps |= dict.fromkeys(callers[context], jump)
        if followed.any():
            continue
        # Where Java's frames were not followed, a method runs in the stub's context, from its first
        # block that ran. Sites that share the context get its targets in proportion to their calls.
        entries = {code.symbol_id[block]: block for block in descending if not stubs[block]}
        for site, made in callers[context].items():
            for entry in entries.values():
                if part := round(blocks[entry] * made / callers[context].total()):
                    yield site, entry, part, jump
    columns = calls.call_block[followed], calls.callee_block[followed], calls.calls[followed]
    for site, method, made in zip(*(column.tolist() for column in columns), strict=True):
        yield site, method, made, jumps.get(site, site)


def _site(graph: Graph, tally: _Tally, costs: Floats, wrong: Ints | None) -> IndirectSite:
    counts = graph.selection.block_counts
    blocks, calls = [block for block, _ in tally.blocks.most_common()], tally.blocks.total()
    involved = tally.branches | tally.blocks
    parts = np.array([min(n / max(counts[block], 1), 1) for block, n in involved.items()])
    cost, function = as_cost(costs[:, list(involved)] @ parts), graph.function_of_block(blocks[0])
    return IndirectSite(
        tuple(blocks),
        tuple(tally.branches),
        function,
        graph.names[function],
        graph.branches.name(blocks[0]),
        graph.image_names[function],
        graph.branches.pc(blocks[0]),
        calls,
        cost,
        share(cost.joules, graph.total.joules),
        None if wrong is None else round(wrong[list(involved)] @ parts),
        _targets(graph, tally.targets),
    )


def _targets(graph: Graph, by_block: Counter[int]) -> tuple[Target, ...]:
    """The compilations of one method are one target; places without a name are one each."""
    code, total = graph.profile.facts.code, by_block.total()
    firsts: dict[tuple[int, int], int] = {}
    calls: Counter[int] = Counter()
    for block, count in by_block.most_common():
        function = graph.function_of_block(block)
        whole = code.symbol_id[block] != NO_SYMBOL and graph.names[function] not in _MANY_ENTRIES
        key = function, -1 if whole else int(code.file_offset[block])
        calls[firsts.setdefault(key, block)] += count
    found = []
    for (function, offset), block in firsts.items():
        name = graph.names[function] if offset < 0 else code.names(np.array([block]))[0]
        figures = calls[block], calls[block] / total, int(code.pc[block])
        found.append(Target(function, name, graph.image_names[function], *figures))
    return tuple(sorted(found, key=lambda target: -target.calls))


@dataclass(frozen=True)
class TargetRow:
    site: IndirectSite
    target: Target
    #: Its part of the site's.
    cost: Cost
    share: float


def _indirect(q: Question) -> Answer[TargetRow]:
    graph, rows = graph_of(q), []
    for site in indirect_sites(q):
        for target in site.targets:
            cost = as_cost(np.array([*vars(site.cost).values()]) * target.share)
            rows.append(TargetRow(site, target, cost, share(cost.joules, graph.total.joules)))
    note = "A row's cost is that of the call instruction, and not of its target."
    return Answer(rows, [note if graph.has_calls else NO_CALLS])


INDIRECT = Kind(
    _indirect,
    (
        Field("name", NAME, "target", of="target.name"),
        Field("image", PATH, priority=3, of="target.image"),
        Field("site", NAME, of="site.name"),
        Field("function", NAME, priority=None, of="site.function"),
        Field("site_image", PATH, priority=None, of="site.image"),
        Field("shape", TEXT, of="site.shape"),
        Field("targets", COUNT, priority=1, of=lambda row: len(row.site.targets)),
        Field("site_calls", TALLY, priority=None, of="site.calls"),
        Field("calls", TALLY, of="target.calls"),
        Field("site_share", SHARE, "of site", of="target.share"),
        *costs(instructions=None, cycles=2, seconds=None, joules=None, share=None),
    ),
    summed=False,
)
#: Of a `Target`.
TARGETS = (
    Field("name", NAME, "target"),
    Field("image", PATH),
    Field("calls", TALLY),
    Field("share", SHARE),
)
#: Of an `IndirectSite`.
SITES = (
    Field("name", NAME, "call site"),
    Field("image", PATH, priority=2),
    Field("shape", TEXT),
    Field("targets", COUNT, of=lambda row: len(row.targets)),
    Field("calls", TALLY),
    Field("mispredictions", COUNT, "mispred"),
    *costs(instructions=None, seconds=None, joules=1, share=None),
)
