"""The selected part of the timeline. A cell is one thread in one epoch."""

from typing import NamedTuple

import numpy as np

from blockwatt.analysis.exports.subject import Subject
from blockwatt.base.arrays import Ints, pair


class Cells(NamedTuple):
    #: By cell, of the whole run: its epoch's place among the epochs, and 1 if it is selected.
    epoch: Ints
    selected: Ints
    #: The executions of each block in each selected cell.
    row_cell: Ints
    row_block: Ints
    row_count: Ints


def selected_cells(subject: Subject) -> Cells:
    facts = subject.profile.facts
    activity, counts, epoch = facts.activity, facts.counts, facts.cells.epoch
    lanes = pair(counts.lane_window, counts.lane_tid)[subject.selection.lanes]
    selected = np.isin(pair(facts.epochs.window[epoch], activity.cell_tid), lanes)
    cell = np.repeat(np.arange(len(epoch)), np.diff(activity.starts, append=len(activity.count)))
    rows = selected[cell] & (activity.count > 0)
    if subject.selection.blocks is not None:
        rows &= subject.selection.blocks[activity.block]
    block = activity.block[rows].astype(np.int64)
    return Cells(epoch, selected.astype(np.int64), cell[rows], block, activity.count[rows])
