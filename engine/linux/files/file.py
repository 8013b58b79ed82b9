"""An open file: what descriptors share after `dup` and `fork`. Flags have the host's values."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Sequence
from select import POLLIN, POLLOUT
from typing import Literal

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.files.inodes import Inode, Status
from blockwatt.engine.linux.files.notices import OF_FOLDER, Event
from blockwatt.engine.linux.files.terminal import Terminal

#: What lies behind a file, as far as that decides the cost of a transfer.
Medium = Literal["nothing", "memory", "text", "file", "pipe", "socket", "network", "terminal"]
Data = bytes | memoryview
MAX_OFFSET = 2**63 - 1
_OPENING_FLAGS = os.O_CREAT | os.O_EXCL | os.O_NOCTTY | os.O_TRUNC | os.O_CLOEXEC


def would_block() -> OSError:
    return BlockingIOError(errno.EAGAIN, "would block")


class File:
    #: Completes "waits for ..." in the report of a deadlock.
    noun = "a file"
    medium: Medium = "memory"
    #: Whether it can make a reader or writer wait. Others give all that is asked, or their end.
    waits = False
    terminal: Terminal | None = None
    #: What its mappings are called, if they count as memory and not as a file.
    region_name = ""
    is_folder = False
    #: Whether the name by which it was opened has been removed.
    nameless = False
    #: The kind and the id of whoever gets its signals, and the one that stands in for SIGIO.
    owner = (0, 0)
    signal = 0
    #: Set while O_ASYNC is, and whether a write has found no room since the last signal.
    end_signalling: Callable[[], None] | None = None
    was_full = False

    def __init__(self, inode: Inode, flags: int, path: str) -> None:
        self.inode = inode
        self.flags = flags & ~_OPENING_FLAGS
        self.path = path
        access = os.O_ACCMODE if flags & os.O_PATH else flags & 3
        self.readable = access in (os.O_RDONLY, os.O_RDWR)
        self.writable = access in (os.O_WRONLY, os.O_RDWR)
        self.references = 0
        self.on_release: list[Callable[[], None]] = []

    def drop(self) -> None:
        """Give up one of `references`: a descriptor, a call that waits, or a message under way."""
        self.references -= 1
        if self.references:
            return
        if locks := self.inode.locks:
            locks.ranges.release(self)
            locks.whole.release(self)
        while self.on_release:
            self.on_release.pop()()
        self.release()

    def __enter__(self) -> None:
        """Holds it open, even if another thread closes its descriptor meanwhile."""
        self.references += 1

    def __exit__(self, *problem: object) -> None:
        self.drop()

    def release(self) -> None:
        """The last reference is gone."""

    def tell(self, mask: int) -> None:
        """Pass an event on to those who watch it."""
        notices = self.inode.table.notices
        if notices.marks:
            event = Event(mask | (OF_FOLDER if self.is_folder else 0), nameless=self.nameless)
            notices.tell_both(self.inode, self.path, event)

    def name(self) -> str:
        """As /proc/PID/fd shows it."""
        return self.path

    def details(self) -> Sequence[str]:
        """What its kind adds to /proc/PID/fdinfo."""
        return ()

    def status(self) -> Status:
        return self.inode.status()

    def read(self, size: int) -> bytes:
        raise error(errno.EINVAL)

    def write(self, data: Data) -> int:
        raise error(errno.EINVAL)

    def read_at(self, size: int, offset: int) -> bytes:
        raise error(errno.ESPIPE)

    def write_at(self, data: Data, offset: int) -> int:
        raise error(errno.ESPIPE)

    def seek(self, offset: int, whence: int) -> int:
        raise error(errno.ESPIPE)

    def available(self) -> int:
        """Bytes that a read would give now."""
        raise error(errno.ENOTTY)

    def set_flags(self, flags: int) -> None:
        self.flags = flags

    def poll(self) -> int:
        return POLLIN | POLLOUT

    def queues(self, events: int) -> Sequence[WaitQueue]:
        """What is woken when one of `events`, an error or a hang-up may have come."""
        return ()

    def patience_ns(self, events: int) -> int | None:
        """How long a read (POLLIN) or a write may wait."""
        return None

    def is_connected(self) -> bool:
        """False while `open` must still wait for the other side."""
        return True

    def reopen(self, flags: int) -> File:
        """Open it again through /proc/PID/fd."""
        raise error(errno.ENXIO)

    def mapping_source(self, shared: bool) -> tuple[int, str, bool, bool]:
        """For mmap: host descriptor (-1 for zeros), guest path, readable, writable."""
        raise error(errno.ENODEV)


class Duplex(File):
    """A file with one queue for readers and one for writers, so that epoll sees true edges."""

    waits = True

    def __init__(self, inode: Inode, flags: int, path: str) -> None:
        super().__init__(inode, flags, path)
        self.readers = WaitQueue()
        self.writers = WaitQueue()

    def queues(self, events: int) -> Sequence[WaitQueue]:
        if not events & POLLOUT:
            return (self.readers,)
        return (self.writers,) if events == POLLOUT else (self.readers, self.writers)

    def wake_all(self) -> None:
        self.readers.wake()
        self.writers.wake()


class Positioned(File):
    """A file that is made up as `read_at` asks for it, and so has no end to seek from."""

    medium = "text"
    position = 0

    def read(self, size: int) -> bytes:
        data = self.read_at(size, self.position)
        self.position += len(data)
        return data

    def seek(self, offset: int, whence: int) -> int:
        self.position = moved(self.position, 0, offset, whence)
        return self.position


def moved(position: int, end: int, offset: int, whence: int) -> int:
    """Where `lseek` leads in a file that the emulator keeps itself."""
    origin = {os.SEEK_SET: 0, os.SEEK_CUR: position, os.SEEK_END: end}.get(whence)
    if origin is None or not 0 <= origin + offset <= MAX_OFFSET:
        raise error(errno.EINVAL)
    return origin + offset
