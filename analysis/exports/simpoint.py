"""Basic-block vectors for SimPoint: a line `T:block:instructions ...` for each interval."""

from collections.abc import Iterator

import numpy as np

from blockwatt.analysis.exports.cells import selected_cells
from blockwatt.analysis.exports.subject import Subject
from blockwatt.base.arrays import Ints, add_up, pair, run_starts, sum_by, sum_runs, unpair
from blockwatt.base.errors import BlockwattError

_SIMPOINT_LINE_BYTES = 1 << 20


def write(subject: Subject) -> Iterator[str]:
    facts = subject.profile.facts
    cells = selected_cells(subject)
    epoch, block = cells.epoch[cells.row_cell], cells.row_block
    executed = cells.row_count * facts.code.instructions[block]
    epoch_lengths = sum_by(epoch, executed, len(facts.epochs.number))
    interval = _intervals(epoch_lengths, subject.options.interval)
    keys, sums = add_up(pair(interval[epoch], block), executed)
    owner, block = unpair(keys[sums > 0])
    sums = sums[sums > 0]
    starts = run_starts(owner)
    lengths = sum_runs(sums, starts)
    if len(lengths):
        subject.notes[:] = [
            f"There are {len(lengths):,} intervals of {lengths.min():,} to {lengths.max():,} "
            "instructions. They end where epochs do: give SimPoint `-fixedLength off`.",
            *facts.notes,
        ]
    # SimPoint counts dimensions from 1.
    for blocks, counts in zip(*(np.split(a, starts)[1:] for a in (block + 1, sums)), strict=True):
        line = f"T{''.join(map(':{}:{} '.format, blocks.tolist(), counts.tolist()))}\n"
        if len(line) >= _SIMPOINT_LINE_BYTES:
            subject.notes.append("A vector is longer than the 1 MiB of a line that SimPoint reads.")
        yield line
    yield f"\n# {subject.creator}: block n is block_id n - 1 of the run\n"
    for number, (end, length) in enumerate(zip(np.cumsum(lengths), lengths, strict=True)):
        yield f"# interval {number}: {length} instructions after {end - length}\n"


def _intervals(epoch_lengths: Ints, wanted: int | None) -> Ints:
    """By epoch, the interval that its middle lies in."""
    longest = int(epoch_lengths.max(initial=1))
    # An epoch runs over its length by part of a block.
    if wanted is not None and wanted < 0.99 * longest:
        raise BlockwattError(
            f"this run cannot be cut into intervals of {wanted:,} instructions: its longest "
            f"epoch has {longest:,}; ask for at least that"
        )
    middles = np.cumsum(epoch_lengths) - (epoch_lengths + 1) // 2
    intervals: Ints = middles // (wanted or longest)
    return intervals
