"""Advisory locks, by which guest holds them. `hostlocks.py` holds their sum on the host."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.files.hostlocks import END_OF_FILE, UNLOCKED, HostLocks, HostRanges

#: Gives None for a file that the host does not have.
OpenHost = Callable[[], HostLocks | None]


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
        #: Open while anything is held.
        self._host: HostLocks | None = None

    def conflict(self, wanted: Lock) -> Lock | None:
        if wanted.kind != UNLOCKED:
            for lock in self.held:
                overlaps = lock.start < wanted.end and wanted.start < lock.end
                if overlaps and lock.owner is not wanted.owner and (lock.kind or wanted.kind):
                    return lock
        return None

    def take(self, wanted: Lock, open_host: OpenHost = lambda: None) -> bool:
        """Lock or unlock a range. False if a guest, or anyone on the host, is in the way."""
        if self.conflict(wanted):
            return False
        try:
            if wanted.kind != UNLOCKED:
                self._host = self._host or open_host()
                if self._host and not self._host.set(wanted.kind, wanted.start, wanted.end):
                    return False
            self._replace(wanted)
            if self._host and wanted.kind == UNLOCKED:
                for start, end in self._free_parts(wanted.start, wanted.end):
                    self._host.set(UNLOCKED, start, end)
            return True
        finally:
            if self._host and not self.held:
                self._host.close()
                self._host = None

    def conflict_outside(self, wanted: Lock, open_host: OpenHost) -> Lock | None:
        """Its holder has the PID 0, as Linux gives for one in another namespace."""
        host = self._host or open_host()
        try:
            found = host.conflict(*wanted[1:4]) if isinstance(host, HostRanges) else None
        finally:
            if host and host is not self._host:
                host.close()
        return Lock(None, *found, pid=0) if found else None

    def _free_parts(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        for lock in sorted(self.held, key=lambda lock: lock.start):
            if start < min(lock.start, end):
                yield start, min(lock.start, end)
            start = max(start, lock.end)
        if start < end:
            yield start, end

    def _replace(self, wanted: Lock) -> None:
        """Split and join the owner's other locks."""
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
        # F_GETLK reports the first in Linux's order: owners as they came, and then by start.
        owners = list(dict.fromkeys([*(lock.owner for lock in self.held), owner]))
        self.held = sorted(kept, key=lambda lock: (owners.index(lock.owner), lock.start))
        self.changed.wake()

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
