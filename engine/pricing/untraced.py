"""What code cost while tracing was off. Only its instructions and kernel work were counted."""

import numpy as np

from blockwatt.base.arrays import Floats, Ints, sum_by
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.prices import Prices
from blockwatt.costs.models.usual import usual_instruction, usual_kernel_work
from blockwatt.engine.pricing.replay.work import Work

#: Fewer traced instructions than these are mostly cold misses, and stand for nothing else.
FEWEST_OF_THREAD, FEWEST_OF_RUN = 10_000, 1_000
#: Less of the kernel's work than this is a few calls, whose mix is chance.
_LEAST_KERNEL_WORK = 1_000_000


def untraced_prices(work: Work, core: Device, model: str, blocks: Prices, traced: Prices) -> Prices:
    """By stretch, from what one execution of each block, and each cell, cost on that core."""
    cells = work.cells
    kernel = Prices(*(cells.activity.totals(each * (cells.lengths == 0)) for each in blocks))
    own = Prices(*map(np.subtract, traced, kernel))
    if cells.instructions.sum() >= FEWEST_OF_RUN:
        instruction = _means(cells.tid, cells.instructions, own, work.tid)
    else:
        instruction = usual_instruction(core, model)
    if (seen := work.kernel_work[work.traced].sum()) >= _LEAST_KERNEL_WORK:
        unit = Prices(*(each.sum(keepdims=True) / seen for each in kernel))
    else:
        unit = usual_kernel_work(core, model)
    counts = work.untraced_instructions, work.kernel_work * ~work.traced
    pairs = zip(instruction, unit, strict=True)
    return Prices(*(one * counts[0] + other * counts[1] for one, other in pairs))


def _means(tid: Ints, instructions: Ints, costs: Prices, wanted: Ints) -> Prices:
    """Of an instruction of each wanted thread: its own, or else the run's."""
    known, thread = np.unique(np.concatenate([wanted, tid]), return_inverse=True)
    of_wanted, of_cell = thread[: len(wanted)], thread[len(wanted) :]
    own = sum_by(of_cell, instructions, len(known))

    def each(by_cell: Floats) -> Floats:
        of_threads = sum_by(of_cell, by_cell, len(known)) / own.clip(1)
        found: Floats = np.where(own >= FEWEST_OF_THREAD, of_threads, by_cell.sum() / own.sum())
        return found[of_wanted]

    return Prices(*map(each, costs))
