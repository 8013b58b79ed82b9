"""The `stat` and `statfs` families, and `access`."""

import errno
import os
import stat
import struct

from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.errors import check_flags, error
from blockwatt.engine.linux.files import inodes
from blockwatt.engine.linux.files.inodes import BLOCK_SIZE, Status
from blockwatt.engine.linux.files.nodes import Node
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common import lookup
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, Text, UInt, syscall

AT_EACCESS = 0x200
#: With AT_NO_AUTOMOUNT and the two AT_STATX_*_SYNC flags, which change nothing here.
_STAT_FLAGS = lookup.AT_SYMLINK_NOFOLLOW | lookup.AT_EMPTY_PATH | 0x800 | 0x6000
_STATX = struct.Struct("<II8xIIIH2xQQQ8xqI4xqI4xqI4xqI4x4I112x")
#: STATX_BASIC_STATS and STATX_BTIME.
_STATX_GIVEN = 0xFFF

#: From linux/magic.h. Every file system of the host passes for ext4.
_MAGIC = {
    inodes.ANONYMOUS: 0x09041934,
    inodes.PIPES: 0x50495045,
    inodes.SOCKETS: 0x534F434B,
    inodes.DEV: 0x01021994,
    inodes.PTS: 0x1CD1,
    inodes.PROC: 0x9FA0,
    inodes.SYS: 0x62656572,
    inodes.CGROUP: 0x63677270,
}
_EXT4_MAGIC = 0xEF53
#: Blocks in all, free and available, then inodes in all and free: 1 TiB, half of it used.
_DISK = (1 << 28, 1 << 27, 1 << 27, 1 << 26, 1 << 25)
#: ST_VALID, ST_NOSUID and ST_NOATIME.
_MOUNT_FLAGS = 0x422
#: The older `statfs` calls take no size.
_UNSIZED = -1


def _status_at(thread: Thread, dirfd: int, path: int, flags: int) -> Status:
    check_flags(flags, _STAT_FLAGS)
    name = lookup.read_path(thread, path) if path or not flags & lookup.AT_EMPTY_PATH else ""
    if not name and flags & lookup.AT_EMPTY_PATH and dirfd != lookup.AT_FDCWD:
        return thread.process.descriptors.get(dirfd).status()
    return lookup.find_path(thread, dirfd, name, flags).status()


def _store(thread: Thread, address: int, status: Status, large: bool) -> None:
    abi = thread.abi
    record = abi.stat64 if large else abi.stat
    if status.size > record.limits["size"]:
        raise error(errno.EOVERFLOW)
    data = record.pack(
        *status[:8],
        BLOCK_SIZE,
        status.blocks,
        *divmod(status.accessed_ns, NS_PER_S),
        *divmod(status.modified_ns, NS_PER_S),
        *divmod(status.changed_ns, NS_PER_S),
    )
    thread.process.memory.write(address, data)


@syscall("stat", flags=0, large=False)
@syscall("stat64", flags=0, large=True)
@syscall("lstat", flags=lookup.AT_SYMLINK_NOFOLLOW, large=False)
@syscall("lstat64", flags=lookup.AT_SYMLINK_NOFOLLOW, large=True)
def stat_(thread: Thread, path: Text, result: Pointer, *, flags: int, large: bool) -> None:
    _store(thread, result, lookup.find(thread, lookup.AT_FDCWD, path, flags).status(), large)


@syscall("fstat", large=False)
@syscall("fstat64", large=True)
def fstat(thread: Thread, fd: Int, result: Pointer, *, large: bool) -> None:
    _store(thread, result, thread.process.descriptors.get(fd).status(), large)


@syscall("newfstatat", "fstatat64")
def fstatat(thread: Thread, dirfd: Int, path: Text, result: Pointer, flags: UInt) -> None:
    _store(thread, result, _status_at(thread, dirfd, path, flags), True)


@syscall("statx")
def statx(thread: Thread, dirfd: Int, path: Text, flags: UInt, mask: UInt, result: Pointer) -> None:
    check_flags(mask, 0x7FFFFFFF)
    status = _status_at(thread, dirfd, path, flags)
    data = _STATX.pack(
        _STATX_GIVEN,
        BLOCK_SIZE,
        status.links,
        status.uid,
        status.gid,
        status.mode,
        status.inode,
        status.size,
        status.blocks,
        *divmod(status.accessed_ns, NS_PER_S),
        *divmod(status.born_ns, NS_PER_S),
        *divmod(status.changed_ns, NS_PER_S),
        *divmod(status.modified_ns, NS_PER_S),
        os.major(status.special_device),
        os.minor(status.special_device),
        os.major(status.device),
        os.minor(status.device),
    )
    thread.process.memory.write(result, data)


def _store_statfs(thread: Thread, address: int, node: Node, size: int) -> None:
    record = thread.abi.statfs if size == _UNSIZED else thread.abi.statfs64
    # ARM's C libraries pad the structure by four bytes, which Linux allows for.
    if size not in (_UNSIZED, record.size, record.size + 4):
        raise error(errno.EINVAL)
    device = node.inode.device
    counts = (0,) * len(_DISK) if device in _MAGIC else _DISK
    # Older C libraries put shared memory only where they find a tmpfs.
    in_memory = f"{node.path}/".startswith(("/dev/shm/", "/memfd:"))
    magic = _MAGIC.get(inodes.DEV if in_memory else device, _EXT4_MAGIC)
    data = record.pack(magic, BLOCK_SIZE, *counts, device, 255, BLOCK_SIZE, _MOUNT_FLAGS)
    thread.memory.write(address, data)


@syscall("statfs64")
@syscall("statfs", size=_UNSIZED)
def statfs(thread: Thread, path: Text, size: Size, result: Pointer) -> None:
    _store_statfs(thread, result, lookup.find(thread, lookup.AT_FDCWD, path), size)


@syscall("fstatfs64")
@syscall("fstatfs", size=_UNSIZED)
def fstatfs(thread: Thread, fd: Int, size: Size, result: Pointer) -> None:
    node = thread.kernel.filesystem.namespace.node_of(thread.process.descriptors.get(fd))
    _store_statfs(thread, result, node, size)


@syscall("faccessat2")
@syscall("access", dirfd=lookup.AT_FDCWD, flags=0)
@syscall("faccessat", flags=0)
def faccessat2(thread: Thread, dirfd: Int, path: Text, wanted: UInt, flags: UInt) -> None:
    check_flags(wanted, os.R_OK | os.W_OK | os.X_OK)
    check_flags(flags, AT_EACCESS | lookup.AT_SYMLINK_NOFOLLOW | lookup.AT_EMPTY_PATH)
    node = lookup.find(thread, dirfd, path, flags)
    if node.host is None or stat.S_ISLNK(node.mode):
        allowed = not wanted & ~(node.mode >> 6)
    else:
        wanted &= ~os.X_OK if thread.kernel.filesystem.is_android(node.path) else -1
        allowed = not wanted or os.access(node.host, wanted)
    if not allowed:
        raise error(errno.EACCES)
