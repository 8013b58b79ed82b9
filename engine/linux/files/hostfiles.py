"""Open files that a host descriptor stands behind."""

import contextlib
import fcntl
import os
import select
import sys
import termios
import time
from collections.abc import Sequence
from select import POLLIN, POLLOUT, POLLPRI, POLLRDHUP

from blockwatt.engine.linux.common.hostfds import HostFd, pinned
from blockwatt.engine.linux.common.waiting import HostQueue, WaitQueue
from blockwatt.engine.linux.files.file import Data, Duplex, File, Medium, would_block
from blockwatt.engine.linux.files.inodes import NO_LIMIT, Inode, Status
from blockwatt.engine.linux.files.notices import ACCESS, MODIFY

HOST_EVENTS = POLLIN | POLLPRI | POLLOUT | POLLRDHUP
#: O_DIRECT would ask for aligned buffers, and O_ASYNC would signal the emulator.
_KEPT_FROM_HOST = os.O_DIRECT | os.O_ASYNC | os.O_NOATIME
_TICK_NS = 20_000_000


def open_on_host(path: str, flags: int, mode: int = 0) -> int:
    # Without O_NONBLOCK a FIFO, a serial line or a lease could hold up every guest.
    return os.open(path, flags & ~_KEPT_FROM_HOST | os.O_NOCTTY | os.O_NONBLOCK, mode)


def descriptor_path(host_fd: int) -> str:
    return f"/proc/{os.getpid()}/fd/{host_fd}"


def poll_host(host_fd: int, events: int, timeout_ms: int = 0) -> int:
    poller = select.poll()
    poller.register(host_fd, events)
    ready = poller.poll(timeout_ms)
    return ready[0][1] if ready else 0


class HostFile(File):
    """A regular file."""

    medium: Medium = "file"

    def __init__(self, inode: Inode, flags: int, path: str, host_fd: int) -> None:
        super().__init__(inode, flags, path)
        self._host = HostFd(host_fd)
        self._marks = inode.table.notices.marks
        inode.path = path

    @property
    def host_fd(self) -> int:
        return self._host.fd

    def release(self) -> None:
        self._host.close()

    def name(self) -> str:
        return self.inode.path + (" (deleted)" if self.inode.removed else "")

    def status(self) -> Status:
        return self.inode.status(os.fstat(self.host_fd))

    def read(self, size: int) -> bytes:
        data = os.read(self._host.fd, size)
        if self._marks and data:
            self.tell(ACCESS)
        return data

    def read_at(self, size: int, offset: int) -> bytes:
        data = os.pread(self._host.fd, size, offset)
        if self._marks and data:
            self.tell(ACCESS)
        return data

    def write(self, data: Data) -> int:
        return self._written(os.write(self.host_fd, self._allowed(data, None)))

    def write_at(self, data: Data, offset: int) -> int:
        return self._written(os.pwrite(self.host_fd, self._allowed(data, offset), offset))

    def _allowed(self, data: Data, offset: int | None) -> Data:
        """The part that RLIMIT_FSIZE has room for."""
        limit = self.inode.table.size_limit()
        if limit == NO_LIMIT or not data:
            return data
        if self.flags & os.O_APPEND:
            offset = self.status().size
        elif offset is None:
            offset = self.seek(0, os.SEEK_CUR)
        self.inode.table.check_size(offset + 1)
        return data[: limit - offset]

    def _written(self, size: int) -> int:
        if size:
            self.inode.modify()
            if self._marks:
                self.tell(MODIFY)
        return size

    def seek(self, offset: int, whence: int) -> int:
        return os.lseek(self.host_fd, offset, whence)

    def available(self) -> int:
        return max(0, self.status().size - self.seek(0, os.SEEK_CUR))

    def set_flags(self, flags: int) -> None:
        if (flags ^ self.flags) & os.O_APPEND:
            host_flags = fcntl.fcntl(self.host_fd, fcntl.F_GETFL)
            fcntl.fcntl(self.host_fd, fcntl.F_SETFL, host_flags ^ os.O_APPEND)
        self.flags = flags

    def reopen(self, flags: int) -> File:
        host_fd = open_on_host(descriptor_path(self.host_fd), flags & ~os.O_NOFOLLOW)
        if flags & os.O_TRUNC:
            self.inode.modify()
        return HostFile(self.inode, flags, self.inode.path, host_fd)

    def mapping_source(self, shared: bool) -> tuple[int, str, bool, bool]:
        if shared and self.writable:
            self._expect_stores()
        return self.host_fd, self.inode.path, self.readable, self.writable

    def _expect_stores(self) -> None:
        """Only the host learns of a store to a mapped page, and shows it by the file's time."""
        inode, found = self.inode, os.fstat(self.host_fd)
        inode.status(found)
        if inode.modified_ns is not None and time.time_ns() - found.st_mtime_ns < _TICK_NS:
            # Or a store within the same tick of its clock would leave the time as it is.
            with contextlib.suppress(OSError):
                os.utime(self.host_fd, ns=(found.st_atime_ns, found.st_mtime_ns - 1))
        inode.mapped_at_ns = os.fstat(self.host_fd).st_mtime_ns


class Outside(Duplex):
    """A file whose other side may be outside the run, so that only the host knows its state."""

    def __init__(self, inode: Inode, flags: int, path: str, host_fd: int = -1) -> None:
        super().__init__(inode, flags, path)
        self.host_fd = host_fd
        #: Woken at each try to read or write, after which epoll may see a new edge.
        self.tried = {POLLIN: WaitQueue(), POLLOUT: WaitQueue()}
        self._host_queues: dict[int, HostQueue] = {}

    def poll(self) -> int:
        return poll_host(self.host_fd, HOST_EVENTS)

    def queues(self, events: int) -> Sequence[WaitQueue]:
        wanted = events & HOST_EVENTS
        if wanted not in self._host_queues:
            self._host_queues[wanted] = HostQueue(self.host_fd, wanted)
        return (*super().queues(events), self._host_queues[wanted])

    def available(self) -> int:
        return int.from_bytes(fcntl.ioctl(self.host_fd, termios.FIONREAD, bytes(4)), sys.byteorder)


class HostStream(Outside):
    """A FIFO or device of the host."""

    noun = "input from outside"
    medium: Medium = "pipe"

    def __init__(
        self, inode: Inode, flags: int, path: str, host_fd: int, changed: WaitQueue
    ) -> None:
        """All guests share `changed`, since news through the host would come in real time."""
        super().__init__(inode, flags, path, pinned(host_fd))
        self.readers = self.writers = changed

    def release(self) -> None:
        host_fd, self.host_fd = self.host_fd, -1
        with contextlib.suppress(OSError):
            os.close(host_fd)
        self.readers.wake()

    def read(self, size: int) -> bytes:
        self.tried[POLLIN].wake()
        if size and not poll_host(self.host_fd, POLLIN):
            raise would_block()
        data = os.read(self.host_fd, size)
        if data:
            self.writers.wake()
        return data

    def write(self, data: Data) -> int:
        self.tried[POLLOUT].wake()
        written = os.write(self.host_fd, data)
        self.readers.wake()
        return written

    def reopen(self, flags: int) -> File:
        return HostStream(self.inode, flags, self.path, os.dup(self.host_fd), self.readers)


class NoReader(OSError):
    """A FIFO of the host cannot be opened for writing yet."""
