"""The costliest blocks, and the instructions of one."""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.arrays import Array, Ints, rows_of, smallest
from blockwatt.analysis.profile import Profile, share
from blockwatt.analysis.selection import Selection
from blockwatt.analysis.snapshots import BlockOrder, BlockRow, Blocks, Disassembly, InstructionRow
from blockwatt.analysis.tasks import totals
from blockwatt.engine.live.source import Source


class Listing(NamedTuple):
    """A block as the recorder decoded it."""

    code: bytes
    offsets: list[int]
    forms: Ints
    texts: list[str]


def top_blocks(
    profile: Profile,
    selection: Selection,
    *,
    order: BlockOrder,
    limit: int | None,
    text: str = "",
    keep: tuple[int, int] | None = None,
) -> Blocks:
    pid, block, count = selection.process_blocks
    if text.strip():
        found = profile.facts.code.matching(text)[block]
        pid, block, count = pid[found], block[found], count[found]
    chosen = smallest(_sort_keys(profile, order, pid, block, count), limit)
    if keep is not None:
        kept = np.flatnonzero((pid == keep[0]) & (block == keep[1]))
        chosen = np.append(chosen, np.setdiff1d(kept, chosen))
    return Blocks(_rows(profile, selection, pid[chosen], block[chosen], count[chosen]), len(block))


def read_listing(source: Source, block_id: int) -> Listing:
    where = f"WHERE block_id = {block_id:d}"
    _, (blocks, instructions) = source.snapshot(
        [
            f"SELECT hex(code), disassembly FROM _raw.blocks {where}",
            f"SELECT byte_offset, form_id FROM _raw.instructions {where} ORDER BY 1",
        ]
    )
    ((code, text),) = rows_of(blocks)
    offsets, forms = instructions.values()
    return Listing(bytes.fromhex(code), offsets.tolist(), forms, text.split("\n"))


def disassembly(
    profile: Profile, selection: Selection, block_id: int, listing: Listing
) -> Disassembly:
    pids, blocks, counts = selection.process_blocks
    ran = blocks == block_id
    pid = pids[ran][0] if ran.sum() == 1 else selection.scope.pid or 0
    count = counts[ran].sum(keepdims=True)
    (block,) = _rows(profile, selection, np.array([pid]), np.array([block_id]), count)
    once = profile.forms.at(listing.forms)
    lines = zip(
        listing.offsets,
        [*listing.offsets[1:], len(listing.code)],
        listing.texts,
        listing.forms.tolist(),
        once.each(),
        once.times(count).each(),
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


def _sort_keys(profile: Profile, order: BlockOrder, pid: Ints, block: Ints, count: Ints) -> Array:
    match order:
        case "joules" | "cycles" | "instructions":
            totals: Array = getattr(profile.blocks, order)[block] * count
            return -totals
        case "count":
            return -count
        case "each":
            return -profile.blocks.cycles[block]
        case "pid":
            # The costliest of each process first: its first blocks are of no interest.
            joules = profile.blocks.joules[block] * count
            keys: Array = pid - joules / (2 * joules.max(initial=0) or 1)
            return keys
        case "pc":
            return profile.facts.code.pc[block]
        case "name":
            return profile.facts.code.name_order(block)


def _rows(
    profile: Profile, selection: Selection, pid: Ints, block: Ints, count: Ints
) -> tuple[BlockRow, ...]:
    code = profile.facts.code
    once = profile.blocks.at(block)
    costs = list(once.times(count).each())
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
            once.each(),
            costs,
            [share(cost.joules, joules) for cost in costs],
        )
    )
