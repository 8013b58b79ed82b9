"""Turns threads' progress, their waits and their locks into rows."""

import numpy as np

from blockwatt.engine import protocol
from blockwatt.engine.store.database import (
    Statement,
    append_columns,
    clear,
    replace_rows,
)
from blockwatt.engine.store.schema import column_types
from blockwatt.engine.store.write.folding import ROW, folded, unfolded
from blockwatt.engine.store.write.sums import SummedTable
from blockwatt.engine.waits import Lock

#: When there are this many waits, half of them go.
MOST_WAITS = 16_000


class WaitTables:
    def __init__(self) -> None:
        self.work = SummedTable("work")
        self._waits = np.zeros(0, ROW)
        self._limit = MOST_WAITS
        #: How many of them are in the table; None if it must be written anew.
        self._written: int | None = 0
        self._placements: dict[tuple[int, int], protocol.Placement] = {}
        self._locks: dict[int, Lock] = {}

    @property
    def are_many(self) -> bool:
        return len(self._waits) > MOST_WAITS // 4

    def add(self, message: protocol.Message) -> None:
        match message:
            case protocol.Progress(epoch, work, waits):
                tid, amount, instructions = np.array(work, np.int64).reshape(-1, 3).T
                epochs = np.full(len(tid), epoch)
                self.work.add(
                    {"epoch": epochs, "tid": tid, "work": amount, "instructions": instructions}
                )
                if waits:
                    self._add_waits(waits)
            case protocol.Placement():
                self._placements[message.tid, message.work] = message
            case protocol.Locks(locks):
                self._locks |= {lock.lock_id: lock for lock in locks}

    def _add_waits(self, data: bytes) -> None:
        """They fold at exact counts, so that the result does not depend on how they arrive."""
        new = unfolded(data)
        while len(new):
            room = self._limit - len(self._waits)
            self._waits, new = np.concatenate([self._waits, new[:room]]), new[room:]
            if len(self._waits) == self._limit:
                self._waits, self._written = folded(self._waits, MOST_WAITS // 2), None
                self._limit = max(MOST_WAITS, len(self._waits) * 3 // 2)

    def take_changes(self) -> list[Statement]:
        changes = self.work.take_changes()
        if self._written is None:
            changes.append(clear("waits"))
        if len(new := self._waits[self._written :]):
            columns = {name: new[name].copy() for name in column_types("waits")}
            changes.append(append_columns("waits", columns))
        placed = [one._asdict() | {"cpus": _members(one.cpus)} for one in self._placements.values()]
        changes += replace_rows("placements", ["tid", "work"], placed)
        locks = [lock._asdict() for lock in self._locks.values()]
        self._written, self._placements, self._locks = len(self._waits), {}, {}
        return changes + replace_rows("locks", ["lock_id"], locks)


def _members(cpus: int | None) -> list[int]:
    """Never empty, since DuckDB 1.0 cannot read a column of lists that has no element."""
    return [-1] if cpus is None else [n for n in range(cpus.bit_length()) if cpus >> n & 1]
