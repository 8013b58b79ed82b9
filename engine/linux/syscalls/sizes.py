"""A file's length and its place on disk: truncating, allocating, advising and syncing."""

import contextlib
import errno
import os
import stat

from blockwatt.engine.linux.common import libc
from blockwatt.engine.linux.common.errors import check_flags, error
from blockwatt.engine.linux.files.file import MAX_OFFSET
from blockwatt.engine.linux.files.hostfiles import HostFile
from blockwatt.engine.linux.files.notices import MODIFY
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common import lookup
from blockwatt.engine.linux.syscalls.common.registry import Int, Long, Text, UInt, Wide, syscall
from blockwatt.engine.linux.syscalls.leases import break_leases
from blockwatt.engine.linux.syscalls.mappings import drop_lost_pages
from blockwatt.engine.linux.syscalls.transfer import check_offset

_LAST_ADVICE = os.POSIX_FADV_NOREUSE
_KEEP_SIZE = 1
_SYNC_RANGE_FLAGS = 7


@syscall("truncate64")
@syscall("truncate", length=Long)
async def truncate64(thread: Thread, path: Text, length: Wide) -> None:
    check_offset(length)
    node = lookup.find(thread, lookup.AT_FDCWD, path)
    if node.host is None:
        raise error(errno.EISDIR if stat.S_ISDIR(node.mode) else errno.EINVAL)
    if stat.S_ISREG(node.mode) and length > node.status().size:
        thread.kernel.filesystem.inodes.check_size(length)
    lookup.check_not_running(thread, node)
    await break_leases(thread, node, os.O_WRONLY)
    os.truncate(node.host, length)
    thread.kernel.filesystem.footprint.add(node.host, "written")
    node.inode.modify()
    thread.kernel.filesystem.namespace.activity.changed(node, MODIFY)
    drop_lost_pages(thread, os.stat(node.host))


@syscall("ftruncate64")
@syscall("ftruncate", length=Long)
def ftruncate64(thread: Thread, fd: Int, length: Wide) -> None:
    check_offset(length)
    file = lookup.file_at(thread, fd, HostFile)
    if file.writable and length > file.status().size:
        thread.kernel.filesystem.inodes.check_size(length)
    os.ftruncate(file.host_fd, length)
    file.inode.modify()
    file.tell(MODIFY)
    drop_lost_pages(thread, os.fstat(file.host_fd))


@syscall("fallocate")
def fallocate(thread: Thread, fd: Int, mode: Int, offset: Wide, length: Wide) -> None:
    thread.process.descriptors.opened(fd)
    if offset < 0 or length <= 0:
        raise error(errno.EINVAL)
    file = lookup.sink(thread, fd)
    if not isinstance(file, HostFile):
        raise error(errno.ESPIPE if stat.S_ISFIFO(file.inode.mode) else errno.ENODEV)
    if not mode & _KEEP_SIZE and file.status().size < offset + length <= MAX_OFFSET:
        thread.kernel.filesystem.inodes.check_size(offset + length)
    libc.fallocate(file.host_fd, mode, offset, length)
    file.inode.modify()
    file.tell(MODIFY)
    drop_lost_pages(thread, os.fstat(file.host_fd))


@syscall("fadvise64_64")
@syscall("fadvise64", length=Long)
def fadvise64_64(thread: Thread, fd: Int, offset: Wide, length: Wide, advice: UInt) -> None:
    """Advice changes only how fast the host reads, so it is checked and no more."""
    if stat.S_ISFIFO(thread.process.descriptors.opened(fd).inode.mode):
        raise error(errno.ESPIPE)
    if length < 0 or advice > _LAST_ADVICE:
        raise error(errno.EINVAL)


@syscall("arm_fadvise64_64")
def arm_fadvise64_64(thread: Thread, fd: Int, advice: UInt, offset: Wide, length: Wide) -> None:
    fadvise64_64(thread, fd, offset, length, advice)


@syscall("readahead")
def readahead(thread: Thread, fd: Int) -> None:
    if not isinstance(lookup.source(thread, fd), HostFile):
        raise error(errno.EINVAL)


def _sync_path(host_path: str) -> None:
    host_fd = os.open(host_path, os.O_RDONLY)
    try:
        os.fsync(host_fd)
    finally:
        os.close(host_fd)


@syscall("fsync", data_only=False)
@syscall("fdatasync", data_only=True)
def fsync(thread: Thread, fd: Int, *, data_only: bool) -> None:
    file = thread.process.descriptors.opened(fd)
    if isinstance(file, HostFile):
        (os.fdatasync if data_only else os.fsync)(file.host_fd)
        return
    node = lookup.find_open(thread, fd)
    if not stat.S_ISDIR(node.mode):
        raise error(errno.EINVAL)
    if node.host is not None:
        _sync_path(node.host)


@syscall("sync_file_range")
def sync_file_range(thread: Thread, fd: Int, offset: Wide, length: Wide, flags: UInt) -> None:
    """It promises nothing about what survives a crash, so nothing need be done."""
    file = thread.process.descriptors.opened(fd)
    check_flags(flags, _SYNC_RANGE_FLAGS)
    check_offset(offset, check_offset(length))
    if not isinstance(file, HostFile) and not file.is_folder:
        raise error(errno.ESPIPE)


@syscall("arm_sync_file_range")
def arm_sync_file_range(thread: Thread, fd: Int, flags: UInt, offset: Wide, length: Wide) -> None:
    sync_file_range(thread, fd, offset, length, flags)


@syscall("sync")
def sync(thread: Thread) -> None:
    """Only what guests have written, if that is known: the host's own waits for every user's."""
    written = thread.kernel.filesystem.footprint.written()
    if written is None:
        os.sync()
        return
    for path in {*written, *map(os.path.dirname, written)}:
        with contextlib.suppress(OSError):
            if os.path.isfile(path) or os.path.isdir(path):
                _sync_path(path)
    for file in thread.process.descriptors.files.values():
        if isinstance(file, HostFile) and file.writable:
            os.fsync(file.host_fd)


@syscall("syncfs")
def syncfs(thread: Thread, fd: Int) -> None:
    thread.process.descriptors.opened(fd)
    sync(thread)
