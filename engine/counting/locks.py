"""Counts the waits on each futex, by the place that waited."""

from collections.abc import Callable, Hashable

from blockwatt.engine import protocol
from blockwatt.engine.counting.images import Origin
from blockwatt.engine.counting.journal import Journal
from blockwatt.engine.cpu import _probe
from blockwatt.engine.symbols.variables import Variables
from blockwatt.engine.waits import Lock

#: Later futexes are counted together by the place that waited, and later places all together.
_MOST_FUTEXES, _MOST_ROWS = 4_000, 5_000
_MANY = f"threads waited on more than {_MOST_FUTEXES:,} locks; the rest are counted together"


class Locks:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._ids: dict[Hashable, int] = {}
        self._locks: list[Lock] = []
        #: By id: the waits that the recorder has not been told of.
        self._unsent: dict[int, int] = {}
        self._variables: dict[Hashable, Variables] = {}

    def waited(self, pid: int, address: int, origin: Callable[[int], Origin | None]) -> int:
        """At the running thread's site. `origin` gives the file whose data an address is in."""
        site = _probe.place()
        lock_id = self._ids.get((pid, address, site))
        if lock_id is None:
            if len(self._locks) < _MOST_FUTEXES:
                lock_id = self._add(pid, address, site, self._name(address, origin(address)))
            else:
                lock_id = self._other(site)
        self._unsent[lock_id] = self._unsent.get(lock_id, 0) + 1
        return lock_id

    def _other(self, site: tuple[int, int]) -> int:
        self._journal.note("locks", _MANY)
        if len(self._locks) >= _MOST_ROWS and (None, None, site) not in self._ids:
            site = protocol.NO_ID, protocol.NO_ID
        known = self._ids.get((None, None, site))
        return self._add(None, None, site, None) if known is None else known

    def _add(
        self, pid: int | None, address: int | None, site: tuple[int, int], name: str | None
    ) -> int:
        lock_id = self._ids[pid, address, site] = len(self._locks)
        context_id, block_id = (None if one == protocol.NO_ID else one for one in site)
        self._locks.append(Lock(lock_id, pid, address, name, context_id, block_id, 0))
        return lock_id

    def _name(self, address: int, origin: Origin | None) -> str | None:
        if origin is None or origin.host_fd is None:
            return None
        if origin.identity not in self._variables:
            self._variables[origin.identity] = Variables(origin.path)
        return self._variables[origin.identity].name(address + origin.shift)

    def send(self) -> None:
        """Call once the contexts have been sent."""
        for lock_id, waits in self._unsent.items():
            lock = self._locks[lock_id]
            self._locks[lock_id] = lock._replace(waits=lock.waits + waits)
        if self._unsent:
            self._journal.emit(protocol.Locks([self._locks[lock_id] for lock_id in self._unsent]))
            self._unsent = {}
