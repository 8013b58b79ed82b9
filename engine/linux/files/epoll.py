"""An epoll instance."""

from __future__ import annotations

import errno
import select
from collections.abc import Callable, Sequence
from functools import partial
from select import POLLERR, POLLHUP, POLLIN, POLLOUT

from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.common.waiting import HostQueue, OutsideQueue, WaitQueue
from blockwatt.engine.linux.files.counters import Anonymous
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.hostfiles import Outside
from blockwatt.engine.linux.files.inodes import Inode

_MAX_DEPTH = 5


class Rivals:
    """A queue's EPOLLEXCLUSIVE watches. An event goes no further than one that is awaited."""

    def __init__(self) -> None:
        self.watches: list[Watch] = []

    @staticmethod
    def of(queue: WaitQueue) -> Rivals:
        rivals = next((each for each in queue.listeners if isinstance(each, Rivals)), Rivals())
        queue.listeners[rivals] = None
        return rivals

    def __call__(self) -> None:
        for watch in self.watches:
            is_free = watch.epoll.sleepers and watch not in watch.epoll.candidates
            watch.notice()
            if is_free and watch.ready():
                return


class Watch:
    def __init__(self, epoll: Epoll, fd: int, file: File, events: int, data: int) -> None:
        self.epoll, self.key, self.file = epoll, (fd, file), file
        self.events, self.data = events, data
        self.armed = True
        #: The host tells only of levels. These events were given, and are no edge until they end.
        self.reported = 0
        self.wanted = events & 0xFFFF
        self.wanted |= POLLIN if events & select.EPOLLRDNORM else 0
        self.wanted |= POLLOUT if events & select.EPOLLWRNORM else 0
        own = (queue for queue in file.queues(self.wanted) if not isinstance(queue, HostQueue))
        self._listeners: dict[WaitQueue, Callable[[], None]] = dict.fromkeys(own, self.notice)
        self._shared_queues: list[WaitQueue] = []
        if events & select.EPOLLEXCLUSIVE and not isinstance(file, Outside):
            self._shared_queues = [queue for queue in self._listeners if type(queue) is WaitQueue]
            self._listeners = {q: f for q, f in self._listeners.items() if type(q) is not WaitQueue}
        if isinstance(file, Outside):
            self._listeners |= {q: partial(self.notice, event) for event, q in file.tried.items()}

    def begin(self) -> None:
        self.epoll.watches[self.key] = self
        if isinstance(self.file, Outside | Epoll) or self.outside_queues():
            self.epoll.outside[self] = None
        for queue, listener in self._listeners.items():
            queue.listeners[listener] = None
        for queue in self._shared_queues:
            Rivals.of(queue).watches.append(self)
        self.file.on_release.append(self.end)
        self.notice()

    def end(self) -> None:
        del self.epoll.watches[self.key]
        self.epoll.candidates.pop(self, None)
        self.epoll.outside.pop(self, None)
        for queue, listener in self._listeners.items():
            del queue.listeners[listener]
        for queue in self._shared_queues:
            Rivals.of(queue).watches.remove(self)
        if self.end in self.file.on_release:
            self.file.on_release.remove(self.end)

    def notice(self, events: int = -1) -> None:
        self.reported &= ~(events | POLLERR | POLLHUP)
        self.epoll.candidates[self] = None
        self.epoll.readers.wake()

    def ready(self) -> int:
        if not self.armed:
            return 0
        found = self.file.poll()
        found |= select.EPOLLRDNORM if found & POLLIN else 0
        found |= select.EPOLLWRNORM if found & POLLOUT else 0
        found &= self.events | POLLERR | POLLHUP
        self.reported &= found
        return found if found != self.reported else 0

    def outside_queues(self) -> Sequence[WaitQueue]:
        """The queues that the scheduler must see for itself."""
        if not self.armed or self.reported & (POLLERR | POLLHUP):
            return ()
        queues = self.file.queues(self.wanted & ~self.reported)
        return [queue for queue in queues if isinstance(queue, HostQueue | OutsideQueue)]


class Epoll(Anonymous):
    noun = "an event of epoll"

    def __init__(self, inode: Inode) -> None:
        super().__init__(inode, 0, "eventpoll")
        self.watches: dict[tuple[int, File], Watch] = {}
        #: Those that may be ready, in the order in which they became so.
        self.candidates: dict[Watch, None] = {}
        #: Those that can become ready without a guest's doing.
        self.outside: dict[Watch, None] = {}
        #: Threads that wait for its events.
        self.sleepers = 0

    def add(self, fd: int, file: File, events: int, data: int) -> None:
        if (fd, file) in self.watches:
            raise error(errno.EEXIST)
        if isinstance(file, Epoll) and self._too_deep(file):
            raise error(errno.ELOOP)
        Watch(self, fd, file, events, data).begin()

    def _too_deep(self, other: Epoll) -> bool:
        """Whether watching `other` would close a circle, or make too long a chain."""
        below, above, length = {other}, {self}, 0
        while below and self not in below and length <= _MAX_DEPTH:
            below = {f for epoll in below for _, f in epoll.watches if isinstance(f, Epoll)}
            length += 1
        while above and length <= _MAX_DEPTH:
            ends = (getattr(end, "__self__", None) for epoll in above for end in epoll.on_release)
            above = {watch.epoll for watch in ends if isinstance(watch, Watch)}
            length += 1
        return bool(below) or length > _MAX_DEPTH

    def watch_of(self, fd: int, file: File) -> Watch:
        return required(self.watches.get((fd, file)), errno.ENOENT)

    def release(self) -> None:
        for watch in list(self.watches.values()):
            watch.end()

    def take(self, most: int) -> list[tuple[int, int]]:
        """Up to `most` pairs of events and the guest's data."""
        found: list[tuple[int, int]] = []
        for watch in [*(self.candidates | self.outside)]:
            if len(found) == most:
                break
            self.candidates.pop(watch, None)
            if events := watch.ready():
                found.append((events, watch.data))
                watch.armed = not watch.events & select.EPOLLONESHOT
                if watch.events & select.EPOLLET:
                    watch.reported = events
                else:
                    self.candidates[watch] = None
        return found

    def poll(self) -> int:
        return POLLIN if any(watch.ready() for watch in self.candidates | self.outside) else 0

    def queues(self, events: int) -> Sequence[WaitQueue]:
        return [self.readers, *(q for watch in self.outside for q in watch.outside_queues())]
