"""What guests learn of a file, without what would differ from one run to the next."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from blockwatt.engine.counting.waits import Waits
from blockwatt.engine.linux.common.clock import BOOT_REALTIME_NS, Clock
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.locks import Locks
from blockwatt.engine.linux.files.notices import Notices

BLOCK_SIZE = 4096
NO_LIMIT = 2**64 - 1
#: Device numbers of the emulator's own file systems. The host's follow, in order of first sight.
ANONYMOUS, PIPES, SOCKETS, DEV, PTS, PROC, SYS, CGROUP, FIRST_HOST_DEVICE = range(1, 10)


class Status(NamedTuple):
    device: int
    inode: int
    mode: int
    links: int
    uid: int
    gid: int
    special_device: int
    size: int
    accessed_ns: int
    modified_ns: int
    changed_ns: int
    born_ns: int

    @property
    def blocks(self) -> int:
        """In units of 512 bytes. The host's own figure changes as it writes data back."""
        return -(-self.size // BLOCK_SIZE) * 8


class Inode:
    #: The last name under which a guest opened it.
    path = ""
    removed = False
    locks: Locks | None = None
    #: Set once it is mapped as code, whose translations a write outdates.
    on_modify: Callable[[], None] | None = None
    accessed_ns = BOOT_REALTIME_NS
    #: None while the host's time holds.
    modified_ns: int | None = None
    changed_ns: int | None = None
    born_ns: int | None = None
    #: The host's time of modification when it was mapped for writing. A store changes that.
    mapped_at_ns: int | None = None
    #: Of a file of the host, only the type is kept up.
    mode = 0
    #: The rest describes files that are not on the host.
    uid = 0
    gid = 0
    special_device = 0

    def __init__(self, device: int, number: int, table: Inodes) -> None:
        self.device = device
        self.number = number
        self.table = table
        self.clock = table.clock

    def modify(self) -> None:
        self.mapped_at_ns = None
        self.modified_ns = self.changed_ns = self.clock.realtime_ns
        if self.on_modify:
            self.on_modify()

    def change(self) -> None:
        self.changed_ns = self.clock.realtime_ns

    def status(self, host: os.stat_result | None = None) -> Status:
        if host is None:
            mode, links, uid, gid, size = self.mode, 1, self.uid, self.gid, 0
            special_device, time_ns = self.special_device, BOOT_REALTIME_NS
        else:
            mode, _, _, links, uid, gid, size = host[:7]
            special_device, time_ns = host.st_rdev & 0xFFFFFFFF, host.st_mtime_ns
            if stat.S_ISDIR(mode):
                size = BLOCK_SIZE
            elif self.mapped_at_ns not in (None, time_ns):
                self.modify()
        return Status(
            self.device,
            self.number,
            mode,
            links,
            uid,
            gid,
            special_device,
            size,
            self.accessed_ns,
            time_ns if self.modified_ns is None else self.modified_ns,
            self.changed_ns or time_ns,
            BOOT_REALTIME_NS if self.born_ns is None else self.born_ns,
        )


class BusyFolder(Inode):
    """A folder such as /tmp, which changes all the time through no doing of the guest's user."""

    modified_ns = changed_ns = born_ns = BOOT_REALTIME_NS
    mode = stat.S_IFDIR

    def status(self, host: os.stat_result | None = None) -> Status:
        # One link means "subfolders not counted", as on Btrfs.
        return super().status(host)._replace(links=1)


class Inodes:
    """Numbers files and devices in order of first sight."""

    def __init__(self, clock: Clock, waits: Waits, busy_folders: Iterable[str] = ()) -> None:
        self.clock = clock
        self.waits = waits
        self.notices = Notices()
        #: The caller's RLIMIT_FSIZE, and what signals it on passing that. Filled in by the layer
        #: that knows processes.
        self.size_limit: Callable[[], int] = lambda: NO_LIMIT
        self.on_too_large: Callable[[], None] = lambda: None
        self._known: dict[Hashable, Inode] = {}
        self._devices: dict[int, int] = {}
        self._count = 1
        self._owner = os.geteuid(), os.getegid()
        self._busy = set()
        for folder in busy_folders:
            with contextlib.suppress(OSError):
                host = os.stat(folder)
                self._busy.add((host.st_dev, host.st_ino))

    def at(self, host_device: int, host_inode: int) -> Inode:
        key = host_device, host_inode
        inode = self._known.get(key)
        if inode is None:
            device = self._devices.setdefault(host_device, FIRST_HOST_DEVICE + len(self._devices))
            self._count += 1
            kind = BusyFolder if key in self._busy else Inode
            inode = self._known[key] = kind(device, self._count, self)
        return inode

    def of(self, host: os.stat_result) -> Inode:
        inode = self.at(host.st_dev, host.st_ino)
        if inode.born_ns is None:
            inode.born_ns, inode.mode = host.st_mtime_ns, host.st_mode
        return inode

    def check_size(self, size: int) -> None:
        """Before a file grows to that."""
        if size > self.size_limit():
            self.on_too_large()
            raise error(errno.EFBIG)

    def created(self, host: os.stat_result) -> Inode:
        """A new number for a new file, whether or not the host has used its own before."""
        self.forget(host)
        inode = self.of(host)
        inode.modify()
        inode.accessed_ns = inode.born_ns = self.clock.realtime_ns
        return inode

    def forget(self, host: os.stat_result) -> None:
        self._known.pop((host.st_dev, host.st_ino), None)

    def anonymous(
        self, device: int = ANONYMOUS, mode: int = 0o600, special_device: int = 0
    ) -> Inode:
        self._count += 1
        inode = Inode(device, self._count, self)
        inode.mode, inode.special_device = mode, special_device
        inode.uid, inode.gid = self._owner
        return inode

    def named(self, path: str, device: int, mode: int, special_device: int) -> Inode:
        if path not in self._known:
            self._known[path] = self.anonymous(device, mode, special_device)
        return self._known[path]
