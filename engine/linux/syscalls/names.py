"""Calls that make, remove and rename names."""

import ctypes
import errno
import os
import stat

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.files.nodes import HostNode, OpenNode
from blockwatt.engine.linux.files.pipes import Pipe
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.lookup import (
    AT_EMPTY_PATH,
    AT_FDCWD,
    AT_SYMLINK_NOFOLLOW,
    absolute,
    check_flags,
    find,
    find_name,
    find_path,
    read_path,
)
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Text, UInt, syscall

AT_REMOVEDIR = 0x200
AT_SYMLINK_FOLLOW = 0x400
RENAME_NOREPLACE, RENAME_EXCHANGE = 1, 2


def _new_name(thread: Thread, dirfd: int, path: str) -> tuple[HostNode, str]:
    bare = absolute(thread, dirfd, path).rstrip("/") or "/"
    if thread.kernel.filesystem.namespace.lookup(bare, follow=False).mode:
        raise error(errno.EEXIST)
    return find_name(thread, dirfd, path)


def _made(thread: Thread, node: HostNode) -> Inode:
    return thread.kernel.filesystem.namespace.created(node, os.lstat(node.host))


@syscall("mkdirat")
def mkdirat(thread: Thread, dirfd: Int, path: Text, mode: UInt) -> int:
    node, host = _new_name(thread, dirfd, read_path(thread, path))
    os.mkdir(host, mode & 0o7777 & ~thread.process.folders.umask)
    _made(thread, node)
    return 0


@syscall("mkdir")
def mkdir(thread: Thread, path: Text, mode: UInt) -> int:
    return mkdirat(thread, AT_FDCWD, path, mode)


def make_node(thread: Thread, dirfd: int, path: str, mode: int) -> Inode:
    kind = stat.S_IFMT(mode)
    if kind in (stat.S_IFCHR, stat.S_IFBLK, stat.S_IFDIR):
        raise error(errno.EPERM)
    node, host = _new_name(thread, dirfd, path)
    os.mknod(host, mode & ~thread.process.folders.umask)
    inode = _made(thread, node)
    if kind == stat.S_IFIFO:
        inode.mode = os.lstat(host).st_mode
        inode.uid, inode.gid = os.geteuid(), os.getegid()
        thread.kernel.filesystem.namespace.fifos[inode] = Pipe(inode)
    return inode


@syscall("mknodat")
def mknodat(thread: Thread, dirfd: Int, path: Text, mode: UInt) -> int:
    make_node(thread, dirfd, read_path(thread, path), mode & 0xFFFF)
    return 0


@syscall("mknod")
def mknod(thread: Thread, path: Text, mode: UInt) -> int:
    return mknodat(thread, AT_FDCWD, path, mode)


@syscall("symlinkat")
def symlinkat(thread: Thread, target: Text, dirfd: Int, path: Text) -> int:
    text = read_path(thread, target)
    node, host = _new_name(thread, dirfd, read_path(thread, path))
    os.symlink(text, host)
    _made(thread, node)
    return 0


@syscall("symlink")
def symlink(thread: Thread, target: Text, path: Text) -> int:
    return symlinkat(thread, target, AT_FDCWD, path)


@syscall("readlinkat")
def readlinkat(thread: Thread, dirfd: Int, path: Text, buffer: Pointer, size: Int) -> int:
    if size <= 0:
        raise error(errno.EINVAL)
    name = read_path(thread, path)
    node = find_path(thread, dirfd, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)
    if not name and not stat.S_ISLNK(node.mode):
        raise error(errno.ENOENT)
    text = node.read_link()
    # Static glibc keeps the folder's name on the heap, where its length would move all the rest.
    if thread.memory.awaits_origin and name == "/proc/self/exe":
        thread.memory.awaits_origin = False
        text = f"/proc/self/origin/{os.path.basename(text)}"
    target = os.fsencode(text)[:size]
    thread.memory.write(buffer, target)
    return len(target)


@syscall("readlink")
def readlink(thread: Thread, path: Text, buffer: Pointer, size: Int) -> int:
    return readlinkat(thread, AT_FDCWD, path, buffer, size)


@syscall("linkat")
def linkat(
    thread: Thread, dirfd: Int, path: Text, new_dirfd: Int, new_path: Text, flags: UInt
) -> int:
    check_flags(flags, AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)
    old = find(
        thread, dirfd, path, flags | (0 if flags & AT_SYMLINK_FOLLOW else AT_SYMLINK_NOFOLLOW)
    )
    new, host = _new_name(thread, new_dirfd, read_path(thread, new_path))
    if old.host is None:
        raise error(errno.EXDEV)
    # Python calls linkat, which alone can follow /proc's links, only when given a descriptor.
    # With an absolute path the descriptor itself is not used.
    os.link(old.host, host, src_dir_fd=0, follow_symlinks=isinstance(old, OpenNode))
    old.inode.change()
    old.inode.removed = False
    thread.kernel.filesystem.namespace.modify_parent(new)
    return 0


@syscall("link")
def link(thread: Thread, path: Text, new_path: Text) -> int:
    return linkat(thread, AT_FDCWD, path, AT_FDCWD, new_path, 0)


@syscall("unlinkat")
def unlinkat(thread: Thread, dirfd: Int, path: Text, flags: UInt) -> int:
    check_flags(flags, AT_REMOVEDIR)
    node, host = find_name(thread, dirfd, read_path(thread, path))
    (os.rmdir if flags else os.unlink)(host)
    thread.kernel.filesystem.namespace.removed(node)
    return 0


@syscall("unlink", flags=0)
@syscall("rmdir", flags=AT_REMOVEDIR)
def unlink(thread: Thread, path: Text, *, flags: int) -> int:
    return unlinkat(thread, AT_FDCWD, path, flags)


def _rename_on_host(old: str, new: str, flags: int) -> None:
    if not flags:
        os.rename(old, new)
        return
    libc = ctypes.CDLL(None, use_errno=True)
    if not hasattr(libc, "renameat2"):
        raise error(errno.EINVAL)
    if libc.renameat2(AT_FDCWD, os.fsencode(old), AT_FDCWD, os.fsencode(new), flags):
        raise error(ctypes.get_errno())


@syscall("renameat2")
def renameat2(
    thread: Thread, dirfd: Int, path: Text, new_dirfd: Int, new_path: Text, flags: UInt
) -> int:
    check_flags(flags, RENAME_NOREPLACE | RENAME_EXCHANGE)
    old, old_host = find_name(thread, dirfd, read_path(thread, path))
    new, new_host = find_name(thread, new_dirfd, read_path(thread, new_path))
    namespace = thread.kernel.filesystem.namespace
    if namespace.holds_the_run(old) or (flags & RENAME_EXCHANGE and namespace.holds_the_run(new)):
        text = f"a guest may not move {old.path}: the run is being written in that folder"
        thread.kernel.journal.note("clash", text)
        raise error(errno.EBUSY)
    _rename_on_host(old_host, new_host, flags)
    if flags & RENAME_EXCHANGE:
        namespace.renamed((old, new.path), (new, old.path))
    elif not new.mode or new.inode is not old.inode:
        if new.mode:
            namespace.removed(new)
        namespace.renamed((old, new.path))
    return 0


@syscall("renameat")
def renameat(thread: Thread, dirfd: Int, path: Text, new_dirfd: Int, new_path: Text) -> int:
    return renameat2(thread, dirfd, path, new_dirfd, new_path, 0)


@syscall("rename")
def rename(thread: Thread, path: Text, new_path: Text) -> int:
    return renameat2(thread, AT_FDCWD, path, AT_FDCWD, new_path, 0)
