"""A process's table of file descriptors."""

from __future__ import annotations

import errno
import os

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.file import File

#: Linux's fs.nr_open, which no limit can exceed.
MAX_DESCRIPTORS = 1 << 20


class Descriptors:
    def __init__(self) -> None:
        self.files: dict[int, File] = {}
        self.closing_on_exec: set[int] = set()
        #: No descriptor below this one is free.
        self._first_free = 0

    def get(self, fd: int) -> File:
        try:
            return self.files[fd]
        except KeyError:
            raise error(errno.EBADF) from None

    def opened(self, fd: int) -> File:
        """As `get`, for the calls that refuse a descriptor made with O_PATH."""
        file = self.files.get(fd)
        if file is None or file.flags & os.O_PATH:
            raise error(errno.EBADF)
        return file

    def lowest_free(self, limit: int, start: int = 0) -> int:
        fd = max(start, self._first_free)
        while fd in self.files:
            fd += 1
        if start <= self._first_free:
            self._first_free = fd
        if fd >= limit or fd >= MAX_DESCRIPTORS:
            raise error(errno.EMFILE)
        return fd

    def put(self, fd: int, file: File, close_on_exec: bool = False) -> int:
        file.references += 1
        if fd in self.files:
            self.close(fd)
        self.files[fd] = file
        if close_on_exec:
            self.closing_on_exec.add(fd)
        return fd

    def set_close_on_exec(self, fd: int, wanted: bool) -> None:
        if wanted:
            self.closing_on_exec.add(fd)
        else:
            self.closing_on_exec.discard(fd)

    def close(self, fd: int) -> None:
        file = self.get(fd)
        del self.files[fd]
        self.closing_on_exec.discard(fd)
        if fd < self._first_free:
            self._first_free = fd
        # Closing any descriptor of a file ends the process's POSIX locks on it.
        if file.inode.locks and not file.flags & os.O_PATH:
            file.inode.locks.ranges.release(self)
        file.drop()

    def copy(self) -> Descriptors:
        other = Descriptors()
        other.files = self.files.copy()
        other.closing_on_exec = self.closing_on_exec.copy()
        for file in self.files.values():
            file.references += 1
        return other

    def close_on_exec(self) -> None:
        for fd in sorted(self.closing_on_exec):
            self.close(fd)

    def close_all(self) -> None:
        for fd in sorted(self.files):
            self.close(fd)
