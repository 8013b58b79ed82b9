"""The files mapped into the arena, which all processes share.

A file keeps its frames after its last mapping goes, so the next process to run it finds its code
translated already.
"""

import errno
import os
import time
from dataclasses import dataclass, field

from blockwatt.engine.cpu.memory import (
    PAGE_SIZE,
    WINDOW_SIZE,
    forget_window_code,
    frames_in_use,
    free_window,
    map_window,
)
from blockwatt.engine.linux.common.errors import LimitReached
from blockwatt.engine.linux.common.hostfds import HostFd
from blockwatt.engine.symbols.contents import Contents
from blockwatt.engine.ulimits import most_arena_bytes, tightest_limit

#: Physical addresses of 32-bit guests must stay below 4 GiB, of which half is kept in reserve.
_ARENA_BYTES_32 = 2 << 30
_FILE_BYTES_64 = 16 << 30
_DEFAULT_LIMIT_64 = 4 << 30
#: A page table entry has room for 2^27 frames.
_MAX_LIMIT_64 = 256 << 30
_IDLE_FILES_KEPT = 200
#: A file changed this recently may change again with no new time stamp.
_RACY_NS = 20_000_000


@dataclass(eq=False)
class HostFile:
    descriptor: HostFd
    device: int
    inode: int
    writable: bool
    #: Size and change time when it was last mapped.
    stamp: tuple[int, int] | None = None
    #: First frames, by the window's index in the file.
    windows: dict[int, int] = field(default_factory=dict)
    #: Regions that map it, in all processes.
    users: int = 0
    contents: Contents = field(init=False)

    def __post_init__(self) -> None:
        self.contents = Contents(self.fd)

    @property
    def fd(self) -> int:
        return self.descriptor.fd


@dataclass(frozen=True)
class MappedFile:
    """A file under the name that one mapping knows it by. Shared anonymous memory has none."""

    host: HostFile
    name: str
    version: tuple[int, int]


class PhysicalMemory:
    def __init__(self, word_size: int, limit_bytes: int | None) -> None:
        if word_size == 4:
            self.limit_bytes = min(limit_bytes or _ARENA_BYTES_32, _ARENA_BYTES_32)
            arena_bytes = _ARENA_BYTES_32
        else:
            self.limit_bytes = min(limit_bytes or _DEFAULT_LIMIT_64, _MAX_LIMIT_64)
            arena_bytes = -(-self.limit_bytes // WINDOW_SIZE) * WINDOW_SIZE + _FILE_BYTES_64
        # The limit stays, so that guests are told the same and count the same on any host.
        self.arena_bytes = min(arena_bytes, most_arena_bytes())
        self._is_confined = self.arena_bytes < arena_bytes
        self._files: dict[tuple[int, int], HostFile] = {}
        self._idle: dict[HostFile, None] = {}

    @property
    def used_bytes(self) -> int:
        return frames_in_use() * PAGE_SIZE

    def exhausted(self) -> LimitReached:
        if self._is_confined and self.used_bytes < self.limit_bytes:
            return LimitReached(
                f"the guests' memory and mapped files took all the {self.arena_bytes >> 20} MiB "
                f"that `{tightest_limit()[1]}` leaves them"
            )
        return LimitReached(
            f"the guests reached the limit of {self.limit_bytes >> 20} MiB of memory "
            "(--memory-limit; at most 2 GiB for 32-bit guests)"
        )

    def open(self, host_fd: int, name: str, writable: bool) -> MappedFile:
        """The caller must `use` the file."""
        status = os.fstat(host_fd)
        key = status.st_dev, status.st_ino
        file = self._files.get(key)
        if file is None:
            file = self._files[key] = HostFile(HostFd(os.dup(host_fd)), *key, writable)
            self._idle[file] = None
        elif writable and not file.writable:
            os.dup2(host_fd, file.fd, inheritable=False)
            file.writable = True
            for index, frame in file.windows.items():
                map_window(frame, file.fd, index * WINDOW_SIZE, True)
        version = status.st_size, status.st_ctime_ns
        if file.stamp != version:
            self.forget_code(file)
            file.stamp = version if time.time_ns() - status.st_ctime_ns > _RACY_NS else None
        elif file.writable:
            # Writes through a mapping need not move the change time.
            file.contents = Contents(file.fd)
        return MappedFile(file, name, version)

    def forget_code(self, file: HostFile) -> None:
        file.contents = Contents(file.fd)
        for frame in file.windows.values():
            forget_window_code(frame)

    def mapped(self, device: int, inode: int) -> HostFile | None:
        return self._files.get((device, inode))

    def shared_zeroes(self, size: int) -> MappedFile:
        fd = os.memfd_create("shared")
        try:
            os.ftruncate(fd, size)
            return self.open(fd, "", writable=True)
        finally:
            os.close(fd)

    def use(self, file: HostFile) -> None:
        file.users += 1
        self._idle.pop(file, None)

    def release(self, file: HostFile) -> None:
        """Call once the region's pages are unmapped."""
        file.users -= 1
        if file.users:
            return
        self._idle[file] = None
        # A writable mapping would keep others from sealing or running the file.
        if file.writable or not os.fstat(file.fd).st_nlink:
            self._evict(file)
        elif len(self._idle) > _IDLE_FILES_KEPT:
            self._evict(next(iter(self._idle)))

    def frame_at(self, file: HostFile, offset: int) -> int:
        index, within = divmod(offset, WINDOW_SIZE)
        if index not in file.windows:
            file.windows[index] = self._new_window(file, index)
        return file.windows[index] + within // PAGE_SIZE

    def _new_window(self, file: HostFile, index: int) -> int:
        while True:
            try:
                return map_window(0, file.fd, index * WINDOW_SIZE, file.writable)
            except OSError as problem:
                if not self._idle:
                    if self._is_confined and problem.errno == errno.ENOMEM:
                        raise self.exhausted() from None
                    raise LimitReached(
                        f"the guests' mapped files could not be held: {problem.strerror}"
                    ) from None
                self._evict(next(iter(self._idle)))

    def _evict(self, file: HostFile) -> None:
        for frame in file.windows.values():
            free_window(frame)
        file.windows.clear()
        file.descriptor.close()
        del self._files[file.device, file.inode], self._idle[file]
