"""Calls that make, remove and rename names."""

import errno
import os
import stat

from blockwatt.engine.linux.common import libc
from blockwatt.engine.linux.common.errors import Unsupported, check_flags, error
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.files.nodes import HostNode, OpenNode
from blockwatt.engine.linux.files.pipes import Pipe
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common import lookup
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Text, UInt, syscall

AT_REMOVEDIR = 0x200
RENAME_NOREPLACE, RENAME_EXCHANGE = 1, 2


def _new_name(thread: Thread, dirfd: int, path: str) -> tuple[HostNode, str]:
    bare = lookup.absolute(thread, dirfd, path).rstrip("/") or "/"
    if thread.kernel.filesystem.namespace.lookup(bare, follow=False).mode:
        raise error(errno.EEXIST)
    return lookup.find_name(thread, dirfd, path)


def _made(thread: Thread, node: HostNode) -> Inode:
    return thread.kernel.filesystem.namespace.created(node, os.lstat(node.host))


@syscall("mkdirat")
@syscall("mkdir", dirfd=lookup.AT_FDCWD)
def mkdirat(thread: Thread, dirfd: Int, path: Text, mode: UInt) -> None:
    node, host = _new_name(thread, dirfd, lookup.read_path(thread, path))
    os.mkdir(host, mode & 0o7777 & ~thread.process.folders.umask)
    _made(thread, node)


def make_node(thread: Thread, dirfd: int, path: str, mode: int) -> Inode:
    kind = stat.S_IFMT(mode)
    if kind in (stat.S_IFCHR, stat.S_IFBLK) and not thread.process.credentials.uids[1]:
        raise Unsupported("making a device", errno.EPERM)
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
@syscall("mknod", dirfd=lookup.AT_FDCWD)
def mknodat(thread: Thread, dirfd: Int, path: Text, mode: UInt) -> None:
    make_node(thread, dirfd, lookup.read_path(thread, path), mode & 0xFFFF)


@syscall("symlinkat")
@syscall("symlink", dirfd=lookup.AT_FDCWD)
def symlinkat(thread: Thread, target: Text, dirfd: Int, path: Text) -> None:
    text = lookup.read_path(thread, target)
    node, host = _new_name(thread, dirfd, lookup.read_path(thread, path))
    os.symlink(text, host)
    _made(thread, node)


@syscall("readlinkat")
@syscall("readlink", dirfd=lookup.AT_FDCWD)
def readlinkat(thread: Thread, dirfd: Int, path: Text, buffer: Pointer, size: Int) -> int:
    if size <= 0:
        raise error(errno.EINVAL)
    name = lookup.read_path(thread, path)
    node = lookup.find_path(thread, dirfd, name, lookup.AT_SYMLINK_NOFOLLOW | lookup.AT_EMPTY_PATH)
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


@syscall("linkat")
@syscall("link", dirfd=lookup.AT_FDCWD, new_dirfd=lookup.AT_FDCWD, flags=0)
def linkat(
    thread: Thread, dirfd: Int, path: Text, new_dirfd: Int, new_path: Text, flags: UInt
) -> None:
    old = lookup.find_link(thread, dirfd, path, flags)
    new, host = _new_name(thread, new_dirfd, lookup.read_path(thread, new_path))
    if old.host is None:
        raise error(errno.EXDEV)
    # Python calls linkat, which alone can follow /proc's links, only when given a descriptor.
    # With an absolute path the descriptor itself is not used.
    os.link(old.host, host, src_dir_fd=0, follow_symlinks=isinstance(old, OpenNode))
    old.inode.change()
    old.inode.removed = False
    namespace = thread.kernel.filesystem.namespace
    namespace.modify_parent(new)
    namespace.activity.linked(old.inode, new.path)


@syscall("unlinkat")
@syscall("unlink", flags=0, dirfd=lookup.AT_FDCWD)
@syscall("rmdir", flags=AT_REMOVEDIR, dirfd=lookup.AT_FDCWD)
def unlinkat(thread: Thread, dirfd: Int, path: Text, flags: UInt) -> None:
    check_flags(flags, AT_REMOVEDIR)
    node, host = lookup.find_name(thread, dirfd, lookup.read_path(thread, path))
    (os.rmdir if flags else os.unlink)(host)
    thread.kernel.filesystem.namespace.removed(node)


def _rename_on_host(old: str, new: str, flags: int) -> None:
    if not flags:
        os.rename(old, new)
        return
    if not libc.has("renameat2"):
        raise Unsupported("any flag, with this host's C library,")
    here = lookup.AT_FDCWD
    libc.call("renameat2", here, os.fsencode(old), here, os.fsencode(new), flags)


@syscall("renameat2")
@syscall("rename", dirfd=lookup.AT_FDCWD, new_dirfd=lookup.AT_FDCWD, flags=0)
@syscall("renameat", flags=0)
def renameat2(
    thread: Thread, dirfd: Int, path: Text, new_dirfd: Int, new_path: Text, flags: UInt
) -> None:
    check_flags(flags, RENAME_NOREPLACE | RENAME_EXCHANGE, {4: "RENAME_WHITEOUT"})
    old, old_host = lookup.find_name(thread, dirfd, lookup.read_path(thread, path))
    new, new_host = lookup.find_name(thread, new_dirfd, lookup.read_path(thread, new_path))
    namespace = thread.kernel.filesystem.namespace
    if namespace.holds_the_run(old) or (flags & RENAME_EXCHANGE and namespace.holds_the_run(new)):
        text = f"a guest may not move {old.path}: the run is being written in that folder"
        thread.kernel.journal.note("clash", text)
        raise error(errno.EBUSY)
    _rename_on_host(old_host, new_host, flags)
    if flags & RENAME_EXCHANGE:
        namespace.renamed((old, new.path), (new, old.path))
    elif not new.mode or new.inode is not old.inode:
        namespace.renamed((old, new.path), over=new if new.mode else None)
