"""The costliest blocks, and the instructions of one."""

import numpy as np

from blockwatt.analysis.reports.kind import (
    MISSES,
    PID,
    Answer,
    Kind,
    costs,
)
from blockwatt.analysis.run.profile import Costs, MissCounts, Profile, ratios, share
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import (
    BlockRow,
    Blocks,
    Disassembly,
    InstructionRow,
)
from blockwatt.analysis.run.tasks import totals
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
from blockwatt.base.arrays import Array, Ints, smallest, sum_by
from blockwatt.engine.store.read.code import Listing


def _blocks(q: Question) -> Answer[BlockRow]:
    """`q.text` is a symbol, an image or 0xADDRESS."""
    top = top_blocks(q.profile, q.selection, order=q.order, limit=q.limit, text=q.text, keep=q.keep)
    return Answer(top.rows, matched=top.matched)


def top_blocks(
    profile: Profile,
    selection: Selection,
    *,
    order: str,
    limit: int | None,
    text: str = "",
    keep: tuple[int, int] | None = None,
) -> Blocks:
    pid, block, _ = selection.process_blocks
    found = np.arange(len(block))
    if text.strip():
        found = found[profile.facts.code.matching(text)[block]]
    chosen = found[smallest(_sort_keys(profile, selection, order)[found], limit)]
    if keep is not None:
        kept = found[(pid[found] == keep[0]) & (block[found] == keep[1])]
        chosen = np.append(chosen, np.setdiff1d(kept, chosen))
    rows, places = selection.process_block_rows(chosen)
    return Blocks(_rows(profile, selection, pid[chosen], block[chosen], rows, places), len(found))


def disassembly(
    profile: Profile, selection: Selection, block_id: int, listing: Listing
) -> Disassembly:
    pids, blocks, _ = selection.process_blocks
    ran = np.flatnonzero(blocks == block_id)
    pid = np.array([pids[ran[0]] if len(ran) == 1 else selection.scope.pid or 0])
    rows, places = selection.process_block_rows(ran)
    (block,) = _rows(profile, selection, pid, np.array([block_id]), rows, places * 0)
    own = slice(*np.searchsorted(profile.facts.code.instruction_block, [block_id, block_id + 1]))
    totals = profile.instruction_totals(selection, own)
    lines = zip(
        listing.offsets,
        [*listing.offsets[1:], len(listing.code)],
        listing.texts,
        listing.forms.tolist(),
        _each(totals, totals.instructions, profile.instruction_means(own)).each(),
        totals.each(),
        strict=True,
    )
    instructions = tuple(
        InstructionRow(
            pc=block.pc + start,
            code=listing.code[start:end],
            text=text,
            form=profile.facts.code.forms[form],
            category=profile.form_categories[form],
            each=each,
            cost=cost,
        )
        for start, end, text, form, each, cost in lines
    )
    return Disassembly(block, instructions)


def _sort_keys(profile: Profile, selection: Selection, order: str) -> Array:
    """As `selection.process_blocks`."""
    pid, block, count = selection.process_blocks
    match order:
        case "joules" | "cycles" | "instructions":
            return -selection.by_process_block(getattr(profile.rows, order))
        case "count":
            return -count
        case "each" | "cycles_each":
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


def _rows(
    profile: Profile, selection: Selection, pid: Ints, block: Ints, rows: Ints, places: Ints
) -> tuple[BlockRow, ...]:
    """Each of `rows`, which are those of `facts.counts`, adds to the result at its place."""
    code, size, misses = profile.facts.code, len(block), profile.row_misses
    count = sum_by(places, profile.facts.counts.count[rows], size)
    costs = profile.rows.at(rows).by(places, size)
    joules = totals(profile, selection).joules
    return tuple(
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
            [share(part, joules) for part in costs.joules.tolist()],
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
    Field("bytes", TEXT, priority=2, of=lambda row: row.code.hex()),
    Field("instruction", NAME, of="text"),
    Field("form", NAME, priority=3),
    Field("category", NAME),
    *_EACH,
    *costs(instructions=None, cycles=1, seconds=None)[:-1],
)
