"""Turns threads' progress, their waits and their locks into rows."""

import numpy as np

from blockwatt.engine import protocol
from blockwatt.engine.store.database import (
    Statement,
    append_columns,
    clear,
    replace_rows,
)
from blockwatt.engine.store.write.sums import SummedTable


class WaitTables:
    def __init__(self) -> None:
        self.work = SummedTable("work")
        self._waits = np.zeros(0, protocol.WAIT_ROW)
        #: How many of them are in the table; None if it must be written anew.
        self._written: int | None = 0
        self._placements: dict[tuple[int, int], protocol.Placement] = {}
        self._locks: dict[int, protocol.Lock] = {}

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
        self._waits = np.concatenate([self._waits, np.frombuffer(data, protocol.WAIT_ROW)])

    def take_changes(self) -> list[Statement]:
        changes = self.work.take_changes()
        if self._written is None:
            changes.append(clear("waits"))
        if len(new := self._waits[self._written :]):
            columns = {name: new[name].copy() for name, _ in protocol.WAIT_ROW if name != "so_far"}
            changes.append(append_columns("waits", columns))
        placed = [one._asdict() | {"cpus": _members(one.cpus)} for one in self._placements.values()]
        changes += replace_rows("placements", ["tid", "work"], placed)
        locks = [lock._asdict() for lock in self._locks.values()]
        self._written, self._placements, self._locks = len(self._waits), {}, {}
        return changes + replace_rows("locks", ["lock_id"], locks)


def _members(cpus: int | None) -> list[int] | None:
    return None if cpus is None else [n for n in range(cpus.bit_length()) if cpus >> n & 1]
