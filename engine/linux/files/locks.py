"""Advisory locks between guests. The host cannot keep them: to it all guests are one process."""

from typing import NamedTuple

from blockwatt.engine.linux.waiting import WaitQueue

SHARED, EXCLUSIVE, UNLOCKED = 0, 1, 2
END_OF_FILE = 2**63


class Lock(NamedTuple):
    #: A descriptor table for POSIX locks; an open file for the other kinds.
    owner: object
    kind: int
    start: int = 0
    end: int = END_OF_FILE
    pid: int = -1


class LockTable:
    def __init__(self) -> None:
        self.held: list[Lock] = []
        self.changed = WaitQueue()

    def conflict(self, wanted: Lock) -> Lock | None:
        if wanted.kind != UNLOCKED:
            for lock in self.held:
                overlaps = lock.start < wanted.end and wanted.start < lock.end
                if overlaps and lock.owner is not wanted.owner and (lock.kind or wanted.kind):
                    return lock
        return None

    def take(self, wanted: Lock) -> bool:
        """Lock or unlock a range, splitting and joining the owner's other locks."""
        if self.conflict(wanted):
            return False
        owner, kind, start, end, pid = wanted
        kept = []
        for lock in self.held:
            if lock.owner is not owner or lock.end < start or end < lock.start:
                kept.append(lock)
            elif lock.kind == kind:
                start, end = min(start, lock.start), max(end, lock.end)
            else:
                if lock.start < start:
                    kept.append(Lock(owner, lock.kind, lock.start, start, lock.pid))
                if end < lock.end:
                    kept.append(Lock(owner, lock.kind, end, lock.end, lock.pid))
        if kind != UNLOCKED:
            kept.append(Lock(owner, kind, start, end, pid))
        self.held = kept
        self.changed.wake()
        return True

    def release(self, owner: object) -> None:
        if self.held:
            self.take(Lock(owner, UNLOCKED))


class Locks:
    """A file's locks. Those of `fcntl` and those of `flock` never meet."""

    def __init__(self) -> None:
        self.ranges = LockTable()
        self.whole = LockTable()


class Waiters:
    """Who waits for which POSIX lock, to refuse a wait that could never end."""

    def __init__(self) -> None:
        self.waiting: list[tuple[LockTable, Lock]] = []

    def would_deadlock(self, table: LockTable, wanted: Lock) -> bool:
        blocker = table.conflict(wanted)
        for _ in range(len(self.waiting) + 1):
            if blocker is None or blocker.owner is wanted.owner:
                break
            owner = blocker.owner
            waits = (other.conflict(lock) for other, lock in self.waiting if lock.owner is owner)
            blocker = next(waits, None)
        return blocker is not None and blocker.owner is wanted.owner
