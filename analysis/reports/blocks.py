"""The costliest blocks, and the instructions of one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from blockwatt.analysis.reports.causes import BY_CAUSE, CAUSE
from blockwatt.analysis.reports.functions import graph_of
from blockwatt.analysis.reports.kind import MISSES, PID, Answer, Kind, costs, shares
from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.profile import Costs, MissCounts, Profile
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Cost, Misses
from blockwatt.analysis.source.targets import targets, with_target
from blockwatt.analysis.table.model import (
    ADDRESS,
    AMOUNT,
    COUNT,
    ID,
    JOULES,
    NAME,
    PATH,
    TEXT,
    Field,
)
from blockwatt.base.arrays import Array, Ints, ratios, smallest, sum_by
from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices.kernel_work import KERNEL
from blockwatt.costs.models.causes import KERNEL_WORK
from blockwatt.engine.live.source import Source
from blockwatt.engine.store.read import code as read


@dataclass(frozen=True)
class BlockRow:
    """One block in one process."""

    pid: int
    block_id: int
    pc: int
    #: symbol+offset, or <image>+offset where there is no symbol.
    name: str
    image: str
    mode: str
    count: int
    #: Of one execution.
    each: Cost
    cost: Cost
    share: float
    misses: Misses | None

    @property
    def key(self) -> tuple[int, int]:
        """The same for this row as long as the run exists."""
        return (self.pid, self.block_id)


@dataclass(frozen=True)
class InstructionRow:
    pc: int
    code: bytes
    text: str
    #: What `Session.move` takes. Empty in the one row that describes a block of the kernel's.
    form: str
    category: str
    #: Whether it is in another block, and this one had to wait for it.
    elsewhere: bool
    #: The name of the place that it calls or branches to.
    target: str | None
    #: Of one execution of the block.
    each: Cost
    cost: Cost
    causes: Mapping[str, float]
    misses: Misses | None


@dataclass(frozen=True)
class Disassembly:
    #: `pid` is 0 if the scope has several processes.
    block: BlockRow
    instructions: list[InstructionRow]


def _blocks(q: Question) -> Answer[BlockRow]:
    """`q.text` is a symbol, an image or 0xADDRESS."""
    pid, block, _ = q.selection.process_blocks
    found = np.arange(len(block))
    if q.text.strip():
        found = found[q.profile.facts.code.matching(q.text)[block]]
    chosen = found[smallest(_sort_keys(q.profile, q.selection, q.order)[found], q.limit)]
    if q.keep is not None:
        kept = found[(pid[found] == q.keep[0]) & (block[found] == q.keep[1])]
        chosen = np.append(chosen, np.setdiff1d(kept, chosen))
    rows, places = q.selection.process_block_rows(chosen)
    return Answer(_rows(q, pid[chosen], block[chosen], rows, places), matched=len(found))


def _listings(source: Source, _: Facts) -> Callable[[int], read.Listing]:
    """Keeps the last few, since a live view asks again every second."""
    return lru_cache(16)(lambda block_id: source.read(read.listing(block_id)))


def disassembly(q: Question, block_id: int) -> Disassembly:
    profile, selection = q.profile, q.selection
    if not 0 <= block_id < len(profile.facts.code):
        raise BlockwattError(f"the run has no block {block_id}")
    pids, blocks, _ = selection.process_blocks
    ran = np.flatnonzero(blocks == block_id)
    pid = np.array([pids[ran[0]] if len(ran) == 1 else selection.scope.pid or 0])
    rows, places = selection.process_block_rows(ran)
    (block,) = _rows(q, pid, np.array([block_id]), rows, places * 0)
    if block_id in profile.facts.code.kernel:
        (text,), causes = q.part(_listings)(block_id).texts, {KERNEL_WORK: block.cost.cycles}
        figures = block.each, block.cost, causes, block.misses
        return Disassembly(block, [InstructionRow(0, b"", text, "", KERNEL, False, None, *figures)])
    return Disassembly(block, _instructions(q, block_id))


def _instructions(q: Question, block_id: int) -> list[InstructionRow]:
    """Its own, and then those of other blocks for which it waited."""
    profile, code, graph = q.profile, q.profile.facts.code, graph_of(q)
    wanted, runs = np.arange(len(code)) == block_id, q.selection.block_counts[block_id]
    blame = profile.blame(q.selection, wanted)
    homes = code.instruction_block[blame.row].tolist()
    within = (blame.row - graph.branches.first[homes]).tolist()
    places = [_place(q, *each) for each in zip(homes, within, strict=True)]
    # Blocks overlap, so one that it waited for may be one of its own too.
    numbers: dict[int, int] = {}
    line = np.array([numbers.setdefault(pc, len(numbers)) for pc, _, _ in places])
    size, first = len(numbers), np.unique(line, return_index=True)[1].tolist()
    totals = blame.costs.by(line, size)
    each = totals if runs else profile.mean_blame(wanted).costs.at(slice(size))
    forms = code.instruction_form[blame.row[first]].tolist()
    columns = (
        [code.forms[form] for form in forms],
        [profile.form_categories[form] for form in forms],
        [homes[n] != block_id for n in first],
        targets(graph, blame.row[first], [places[n][2] for n in first]),
        Costs(np.ones(size, np.int64), *(column / max(runs, 1) for column in each[1:])).each(),
        totals.each(),
        blame.causes.by(line, size).each(size),
        blame.misses.by(line, size).each() if blame.misses else [None] * size,
    )
    return [InstructionRow(*places[n], *rest) for n, *rest in zip(first, *columns, strict=True)]


def _place(q: Question, block_id: int, place: int) -> tuple[int, bytes, str]:
    """The address, bytes and text of one of a block's instructions."""
    listing = q.part(_listings)(block_id)
    at, end = [*listing.offsets[place : place + 2], len(listing.code)][:2]
    return int(q.profile.facts.code.pc[block_id]) + at, listing.code[at:end], listing.texts[place]


def _sort_keys(profile: Profile, selection: Selection, order: str) -> Array:
    """As `selection.process_blocks`."""
    pid, block, count = selection.process_blocks
    match order:
        case "joules" | "cycles" | "instructions":
            return -selection.by_process_block(getattr(profile.rows, order))
        case "count":
            return -count
        case "cycles_each":
            return -ratios(selection.by_process_block(profile.rows.cycles), count)
        case "pid":
            # The costliest of each process first: its first blocks are of no interest.
            joules = selection.by_process_block(profile.rows.joules)
            keys: Array = pid - joules / (2 * joules.max(initial=0) or 1)
            return keys
        case "pc":
            return profile.facts.code.pc[block]
        case "name":
            return profile.facts.code.name_order(block)
    by_row = (profile.row_misses or MissCounts()).get(order, profile.rows.joules)
    return -selection.by_process_block(by_row)


def _rows(q: Question, pid: Ints, block: Ints, rows: Ints, places: Ints) -> list[BlockRow]:
    """Each of `rows`, which are those of `facts.counts`, adds to the result at its place."""
    profile, size = q.profile, len(block)
    code, misses = profile.facts.code, profile.row_misses
    count = sum_by(places, profile.facts.counts.count[rows], size)
    costs = profile.rows.at(rows).by(places, size)
    return list(
        map(
            BlockRow,
            pid.tolist(),
            block.tolist(),
            code.pc[block].tolist(),
            code.names(block),
            [code.images[image] for image in code.image_id[block].tolist()],
            code.block_modes(block),
            count.tolist(),
            _each(costs, count, profile.blocks.at(block)).each(),
            costs.each(),
            map(shares(q), costs.each()),
            misses.at(rows).by(places, size).each() if misses else [None] * size,
        )
    )


def _each(totals: Costs, count: Ints, mean: Costs) -> Costs:
    """For one execution. The run's mean stands in where there was none, or none different."""
    own = [ratios(column, count) for column in totals[1:]]
    usual = (count == 0) | np.isclose(own[0], mean.cycles, 1e-12, 0)
    usual &= (count == 0) | np.isclose(own[2], mean.joules, 1e-12, 0)
    cycles, seconds, joules = (np.where(usual, *both) for both in zip(mean[1:], own, strict=True))
    return Costs(mean.instructions, cycles, seconds, joules)


def _shown(row: InstructionRow) -> str:
    return "waits for " * row.elsewhere + with_target(row.text, row.target)


_EACH = (
    Field("cycles_each", AMOUNT, "cyc/run", of="each.cycles", pane_only=True),
    Field("joules_each", JOULES, "J/run", of="each.joules", pane_only=True),
)
BLOCKS = Kind(
    _blocks,
    (
        Field("name", NAME, "block"),
        PID,
        Field("block_id", ID, "id", 7),
        Field("pc", ADDRESS, "PC"),
        Field("image", PATH, priority=10),
        Field("mode", TEXT, priority=9),
        Field("length", COUNT, priority=8, of="each.instructions", pane_only=True),
        *_EACH,
        Field("count", COUNT),
        *costs(instructions=None, seconds=None),
        *MISSES,
    ),
)
#: Of an `InstructionRow`.
DISASSEMBLY = (
    Field("pc", ADDRESS, "PC"),
    Field("bytes", TEXT, priority=4, of=lambda row: row.code.hex()),
    Field("instruction", NAME, of="text", label=_shown),
    Field("target", NAME, priority=None),
    Field("form", NAME, priority=5),
    Field("category", NAME),
    replace(CAUSE, priority=1),
    _EACH[0],
    replace(_EACH[1], priority=2),
    *costs(instructions=None, cycles=3, seconds=None)[:-1],
    *BY_CAUSE,
    *(replace(each, priority=None) for each in MISSES),
)
