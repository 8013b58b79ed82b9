"""An inotify instance."""

from __future__ import annotations

import contextlib
import errno
import os
from collections import deque
from collections.abc import Collection, Sequence
from select import POLLIN

from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.files.file import Duplex, would_block
from blockwatt.engine.linux.files.host_watches import HEAD, HostWatches
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.files.notices import OF_FOLDER, Event, Mark

#: Linux's fs.inotify.max_queued_events and max_user_watches.
MAX_EVENTS, MAX_WATCHES = 16384, 1 << 20
ONLY_FOLDER, DONT_FOLLOW, MASK_CREATE, MASK_ADD = 1 << 24, 1 << 25, 1 << 28, 1 << 29
KNOWN_BITS = 0xF700EFFF
_EVENTS, _OVERFLOW, _IGNORED, _NOT_NAMELESS, _ONE_SHOT = 0xFFF, 1 << 14, 1 << 15, 1 << 26, 1 << 31
_OVERFLOWED = HEAD.pack(-1, _OVERFLOW, 0, 0)


class Watch(Mark):
    def __init__(self, owner: Inotify, inode: Inode, number: int) -> None:
        super().__init__(inode.table.notices, inode)
        self.owner, self.number, self.mask = owner, number, 0
        self.target = f"ino:{inode.number:x} sdev:{inode.device:x}"

    def hear(self, event: Event) -> None:
        if self.owner.host:
            self.owner.host.guest_did(self, event)
        if event.mask & self.mask & _EVENTS and not (event.nameless and self.mask & _NOT_NAMELESS):
            self.owner.add(self.number, event._replace(mask=event.mask & (_EVENTS | OF_FOLDER)))
            if self.mask & _ONE_SHOT:
                self.end()

    def end(self) -> None:
        super().end()
        if self.owner.host:
            self.owner.host.remove(self)
        if self.owner.watches.pop(self.number, None):
            self.owner.add(self.number, Event(_IGNORED))


class Inotify(Duplex):
    noun = "a change to a watched file"

    def __init__(self, inode: Inode, flags: int, hidden: Collection[str]) -> None:
        super().__init__(inode, flags | os.O_RDONLY, "anon_inode:inotify")
        #: None if the host has no instance to spare.
        self.host: HostWatches | None = None
        with contextlib.suppress(OSError):
            self.host = HostWatches(hidden)
        self.watches: dict[int, Watch] = {}
        self._last_number = 0
        self._records: deque[bytes] = deque()
        self._has_overflowed = self._is_waking = False

    def watch(self, inode: Inode, mask: int) -> int:
        marks = inode.table.notices.marks.get(inode, ())
        watch = next((m for m in marks if isinstance(m, Watch) and m.owner is self), None)
        if watch and mask & MASK_CREATE:
            raise error(errno.EEXIST)
        if not watch:
            if len(self.watches) >= MAX_WATCHES:
                raise error(errno.ENOSPC)
            self._last_number += 1
            watch = self.watches[self._last_number] = Watch(self, inode, self._last_number)
        watch.mask = mask | (watch.mask if mask & MASK_ADD else 0)
        return watch.number

    def hear_outside(self, number: int, host_path: str) -> bool:
        """Gives whether the host will tell of changes to that watch's file."""
        with contextlib.suppress(OSError):
            if self.host:
                self.host.add(self.watches[number], host_path)
                return True
        return False

    def unwatch(self, number: int) -> None:
        required(self.watches.get(number), errno.EINVAL).end()

    def release(self) -> None:
        for watch in list(self.watches.values()):
            watch.end()
        if self.host:
            self.host.close()
            self.host = None

    def details(self) -> list[str]:
        shown = _EVENTS | _NOT_NAMELESS | _ONE_SHOT
        return [
            f"inotify wd:{n:x} {w.target} mask:{w.mask & shown:x}" for n, w in self.watches.items()
        ]

    def add(self, number: int, event: Event) -> None:
        name = os.fsencode(event.name)
        name += bytes(HEAD.size - len(name) % HEAD.size if name else 0)
        record = HEAD.pack(number, event.mask, event.cookie, len(name)) + name
        if len(self._records) >= MAX_EVENTS:
            if self._has_overflowed:
                return
            record, self._has_overflowed = _OVERFLOWED, True
        # One that repeats the last says nothing new.
        if not self._records or self._records[-1] != record:
            self._records.append(record)
            self._is_waking = True
            self.readers.wake()
            self._is_waking = False

    def read(self, size: int) -> bytes:
        if not self.poll():
            raise would_block()
        if len(self._records[0]) > size:
            raise error(errno.EINVAL)
        data = bytearray()
        while self._records and len(data) + len(self._records[0]) <= size:
            record = self._records.popleft()
            self._has_overflowed &= record != _OVERFLOWED
            data += record
        return bytes(data)

    def seek(self, offset: int, whence: int) -> int:
        return 0

    def available(self) -> int:
        self.poll()
        return sum(map(len, self._records))

    def poll(self) -> int:
        # A listener may ask in the middle of a guest's call, whose other events are still to come.
        if self.host and not self._is_waking:
            self.host.catch_up()
        return POLLIN if self._records else 0

    def queues(self, events: int) -> Sequence[WaitQueue]:
        return (self.readers, self.host.queue) if self.host else (self.readers,)
