"""A file's mode, owner and times."""

import errno
import os
import stat
import time

from blockwatt.engine.linux.common.clock import BOOT_REALTIME_NS, NS_PER_S
from blockwatt.engine.linux.common.errors import check_flags, error
from blockwatt.engine.linux.files.nodes import Node
from blockwatt.engine.linux.files.notices import ACCESS, ATTRIB, MODIFY
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common import lookup
from blockwatt.engine.linux.syscalls.common.lookup import AT_FDCWD, AT_SYMLINK_NOFOLLOW
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Text, UInt, syscall
from blockwatt.engine.linux.syscalls.common.timespec import timespec_size

UTIME_NOW, UTIME_OMIT = (1 << 30) - 1, (1 << 30) - 2
_FLAGS = AT_SYMLINK_NOFOLLOW | lookup.AT_EMPTY_PATH


def changed(thread: Thread, node: Node, event: int = ATTRIB) -> None:
    node.inode.change()
    thread.kernel.filesystem.namespace.activity.changed(node, event)


def _set_mode(thread: Thread, node: Node, mode: int) -> None:
    if stat.S_ISLNK(node.mode):
        raise error(errno.EOPNOTSUPP)
    if node.host is not None:
        os.chmod(node.host, mode & 0o7777)
    node.inode.mode = stat.S_IFMT(node.mode) | mode & 0o7777
    changed(thread, node)


@syscall("fchmodat2")
@syscall("fchmodat", flags=0)
@syscall("chmod", dirfd=AT_FDCWD, flags=0)
def fchmodat(thread: Thread, dirfd: Int, path: Text, mode: UInt, flags: UInt) -> None:
    check_flags(flags, _FLAGS)
    _set_mode(thread, lookup.find(thread, dirfd, path, flags), mode)


@syscall("fchmod")
def fchmod(thread: Thread, fd: Int, mode: UInt) -> None:
    _set_mode(thread, lookup.find_open(thread, fd), mode)


def _set_owner(thread: Thread, node: Node, uid: int, gid: int, unchanged: int) -> None:
    """`unchanged` is -1 at the width of the call's ids."""
    uid, gid = (-1 if id_ & unchanged == unchanged else id_ & unchanged for id_ in (uid, gid))
    inode = node.inode
    if node.host is not None:
        os.chown(node.host, uid, gid, follow_symlinks=not stat.S_ISLNK(node.mode))
    inode.uid, inode.gid = inode.uid if uid < 0 else uid, inode.gid if gid < 0 else gid
    changed(thread, node)


@syscall("fchownat", unchanged=0xFFFFFFFF)
@syscall("chown", "chown32", dirfd=AT_FDCWD, flags=0, unchanged=0xFFFFFFFF)
@syscall("lchown", "lchown32", dirfd=AT_FDCWD, flags=AT_SYMLINK_NOFOLLOW, unchanged=0xFFFFFFFF)
@syscall("old_chown", dirfd=AT_FDCWD, flags=0, unchanged=0xFFFF)
@syscall("old_lchown", dirfd=AT_FDCWD, flags=AT_SYMLINK_NOFOLLOW, unchanged=0xFFFF)
def fchownat(
    thread: Thread, dirfd: Int, path: Text, uid: UInt, gid: UInt, flags: UInt, *, unchanged: int
) -> None:
    check_flags(flags, _FLAGS)
    _set_owner(thread, lookup.find(thread, dirfd, path, flags), uid, gid, unchanged)


@syscall("fchown", "fchown32", unchanged=0xFFFFFFFF)
@syscall("old_fchown", unchanged=0xFFFF)
def fchown(thread: Thread, fd: Int, uid: UInt, gid: UInt, *, unchanged: int) -> None:
    _set_owner(thread, lookup.find_open(thread, fd), uid, gid, unchanged)


def _set_times(thread: Thread, node: Node, times: list[int | None] | None) -> None:
    """`times` are those of access and modification; None leaves one as it is, or means now."""
    now_ns, inode = thread.kernel.clock.realtime_ns, node.inode
    accessed_ns, modified_ns = times or (now_ns, now_ns)
    if node.host is not None:
        follow = not stat.S_ISLNK(node.mode)
        if times is None:
            os.utime(node.host, follow_symlinks=follow)
        else:
            before = os.stat(node.host, follow_symlinks=follow)
            host_times = (
                _host_time(accessed_ns, before.st_atime_ns, now_ns),
                _host_time(modified_ns, before.st_mtime_ns, now_ns),
            )
            os.utime(node.host, ns=host_times, follow_symlinks=follow)
    inode.accessed_ns = inode.accessed_ns if accessed_ns is None else accessed_ns
    inode.modified_ns = inode.modified_ns if modified_ns is None else modified_ns
    inode.mapped_at_ns = None
    changed(
        thread, node, MODIFY if accessed_ns is None else ACCESS if modified_ns is None else ATTRIB
    )


def _host_time(time_ns: int | None, before_ns: int, now_ns: int) -> int:
    """A time taken from the guest's clock must not be left on the user's files."""
    if time_ns is None:
        return before_ns
    return time.time_ns() if BOOT_REALTIME_NS <= time_ns <= now_ns else time_ns


def _read_time(thread: Thread, address: int, time64: bool) -> int | None:
    seconds, nanoseconds = thread.memory.unpack("ql" if time64 else "ll", address)
    if nanoseconds == UTIME_OMIT:
        return None
    if nanoseconds == UTIME_NOW:
        return thread.kernel.clock.realtime_ns
    if not 0 <= nanoseconds < NS_PER_S:
        raise error(errno.EINVAL)
    return seconds * NS_PER_S + nanoseconds


def _target(thread: Thread, dirfd: int, path: int, flags: int = 0) -> Node:
    if not path and dirfd != AT_FDCWD:
        return lookup.find_open(thread, dirfd)
    return lookup.find(thread, dirfd, path, flags)


@syscall("utimensat", "utimensat_time64")
def utimensat(
    thread: Thread, dirfd: Int, path: Text, address: Pointer, flags: UInt, *, time64: bool
) -> None:
    check_flags(flags, _FLAGS)
    times = None
    if address:
        second = address + timespec_size(thread, time64)
        times = [_read_time(thread, address, time64), _read_time(thread, second, time64)]
        if times == [None, None]:
            return
    _set_times(thread, _target(thread, dirfd, path, flags), times)


@syscall("futimesat")
@syscall("utimes", dirfd=AT_FDCWD)
def futimesat(thread: Thread, dirfd: Int, path: Text, address: Pointer) -> None:
    times: list[int | None] | None = None
    if address:
        words = thread.memory.unpack("llll", address)
        if not all(0 <= microseconds < 10**6 for microseconds in words[1::2]):
            raise error(errno.EINVAL)
        times = [words[i] * NS_PER_S + words[i + 1] * 1000 for i in (0, 2)]
    _set_times(thread, _target(thread, dirfd, path), times)


@syscall("utime")
def utime(thread: Thread, path: Text, address: Pointer) -> None:
    seconds = thread.memory.unpack("ll", address) if address else ()
    _set_times(thread, lookup.find(thread, AT_FDCWD, path), [s * NS_PER_S for s in seconds] or None)
