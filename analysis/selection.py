"""The counts of one part of a run. Nothing here depends on prices, so edits leave it alone."""

from functools import cached_property

import numpy as np

from blockwatt.analysis.arrays import Flags, Ints, add_up, pair, sum_by, unpair
from blockwatt.analysis.facts import Facts
from blockwatt.analysis.snapshots import Scope
from blockwatt.errors import BlockwattError

_MOST_LISTED = 12


class Selection:
    """Valid until the facts are next refreshed."""

    def __init__(self, facts: Facts, scope: Scope) -> None:
        _check(facts, scope)
        self.facts = facts
        self.scope = scope
        self.lane_pid = facts.pids_of(facts.counts.lane_tid)

    @cached_property
    def lanes(self) -> Flags:
        return self.lanes_of(self.scope)

    def lanes_of(self, scope: Scope) -> Flags:
        lanes = np.ones(len(self.lane_pid), np.bool_)
        if scope.pid is not None:
            lanes &= self.lane_pid == scope.pid
        if scope.window is not None:
            lanes &= self.facts.counts.lane_window == scope.window
        return lanes

    @cached_property
    def block_counts(self) -> Ints:
        """Executions by block id."""
        _, block, count = self._rows
        return sum_by(block, count, len(self.facts.code))

    @cached_property
    def form_counts(self) -> Ints:
        """Instructions executed by form id."""
        code = self.facts.code
        executed = self.block_counts[code.instruction_block]
        return sum_by(code.instruction_form, executed, len(code.forms))

    @cached_property
    def process_blocks(self) -> tuple[Ints, Ints, Ints]:
        """PID, block and executions of each block of each process, in that order."""
        lane, block, count = self._rows
        keys, sums = add_up(pair(self.lane_pid[lane], block), count)
        return *unpair(keys[sums > 0]), sums[sums > 0]

    @cached_property
    def _rows(self) -> tuple[Ints, Ints, Ints]:
        counts = self.facts.counts
        rows = slice(None) if self.lanes.all() else self.lanes[counts.lane]
        return counts.lane[rows], counts.block[rows], counts.count[rows]


def _check(facts: Facts, scope: Scope) -> None:
    if scope.pid is not None and scope.pid not in facts.processes:
        there = [f"{process.pid} ({process.name})" for process in facts.processes.values()]
        raise _missing("PID", scope.pid, there, "process")
    if scope.window is not None and scope.window not in facts.windows():
        raise _missing("traced window", scope.window, list(map(str, facts.windows())), "window")


def _missing(what: str, number: int, there: list[str], by: str) -> BlockwattError:
    listed = ", ".join(there[:_MOST_LISTED]) or "none"
    if len(there) > _MOST_LISTED:
        listed += f" and {len(there) - _MOST_LISTED} more: see `report --by {by} --top 0`"
    return BlockwattError(f"the run has no {what} {number!r}; it has {listed}")
