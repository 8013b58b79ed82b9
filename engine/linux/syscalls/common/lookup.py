"""From a call's path and descriptor arguments to the files that they name."""

import errno
import os
import stat
import sys
from typing import TypeVar

from blockwatt.engine.linux.common.errors import check_flags, error
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.namespace import folder_of
from blockwatt.engine.linux.files.nodes import HostNode, Node, OpenNode
from blockwatt.engine.linux.files.notices import ACCESS, CLOSE_NOWRITE, OPEN
from blockwatt.engine.linux.process.tasks import Thread

Kind = TypeVar("Kind", bound=File)

AT_FDCWD = -100
AT_SYMLINK_NOFOLLOW = 0x100
AT_SYMLINK_FOLLOW = 0x400
AT_EMPTY_PATH = 0x1000
_ENCODING = sys.getfilesystemencoding()


def read_path(thread: Thread, address: int) -> str:
    return thread.process.memory.read_string(address).decode(_ENCODING, "surrogateescape")


def absolute(thread: Thread, dirfd: int, path: str) -> str:
    if not path:
        raise error(errno.ENOENT)
    thread.kernel.profiler.kernel.walked(path.strip("/").count("/") + 1)
    if path[0] == "/":
        return path
    if dirfd == AT_FDCWD:
        return f"{thread.process.folders.location.current()}/{path}"
    return f"{folder_of(thread.process.descriptors.get(dirfd))}/{path}"


def find_path(thread: Thread, dirfd: int, path: str, flags: int = 0) -> Node:
    """A file that exists. `flags` may have AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH."""
    namespace = thread.kernel.filesystem.namespace
    if not path and flags & AT_EMPTY_PATH:
        if dirfd != AT_FDCWD:
            return namespace.node_of(thread.process.descriptors.get(dirfd))
        path = "."
    node = namespace.lookup(absolute(thread, dirfd, path), not flags & AT_SYMLINK_NOFOLLOW)
    if not node.mode:
        raise error(errno.ENOENT)
    return node


def find(thread: Thread, dirfd: int, address: int, flags: int = 0) -> Node:
    return find_path(thread, dirfd, read_path(thread, address), flags)


def find_link(thread: Thread, dirfd: int, address: int, flags: int) -> Node:
    """For the calls that follow a last link only with AT_SYMLINK_FOLLOW."""
    check_flags(flags, AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)
    flags |= 0 if flags & AT_SYMLINK_FOLLOW else AT_SYMLINK_NOFOLLOW
    return find(thread, dirfd, address, flags)


def find_open(thread: Thread, fd: int) -> Node:
    return thread.kernel.filesystem.namespace.node_of(thread.process.descriptors.opened(fd))


def file_at(thread: Thread, fd: int, kind: type[Kind], otherwise: int = errno.EINVAL) -> Kind:
    file = thread.process.descriptors.opened(fd)
    if not isinstance(file, kind):
        raise error(otherwise)
    return file


def source(thread: Thread, fd: int) -> File:
    file = thread.process.descriptors.files.get(fd)
    if file is None or not file.readable:
        raise error(errno.EBADF)
    thread.medium = file.medium
    return file


def sink(thread: Thread, fd: int) -> File:
    file = thread.process.descriptors.files.get(fd)
    if file is None or not file.writable:
        raise error(errno.EBADF)
    thread.medium = file.medium
    return file


def find_name(thread: Thread, dirfd: int, path: str) -> tuple[HostNode, str]:
    """A name to make, remove or rename, and its path for the host.

    That keeps a final slash or dot, so that the host refuses what Linux refuses.
    """
    whole = absolute(thread, dirfd, path)
    bare = whole.rstrip("/") or "/"
    node = thread.kernel.filesystem.namespace.lookup(bare, follow=False)
    if not isinstance(node, HostNode):
        raise error(errno.EACCES)
    last = bare.rpartition("/")[2]
    return node, node.host + (f"/{last}" if last in (".", "..") else whole[len(bare) :])


def free_descriptor(thread: Thread, start: int = 0) -> int:
    process = thread.process
    return process.descriptors.lowest_free(process.limits["NOFILE"][0], start)


def install(thread: Thread, file: File, flags: int = 0) -> int:
    """Give `file` a descriptor. A new file that gets none is released."""
    with file:
        fd = free_descriptor(thread)
        return thread.process.descriptors.put(fd, file, bool(flags & os.O_CLOEXEC))


def install_pair(thread: Thread, first: File, second: File, flags: int, address: int) -> None:
    fds = []
    try:
        for file in (first, second):
            fds.append(install(thread, file, flags))
        thread.memory.pack("ii", address, *fds)
    except OSError:
        for fd in fds:
            thread.process.descriptors.close(fd)
        raise


def creation_flags(thread: Thread, flags: int, others: int = 0) -> int:
    """O_CLOEXEC and O_NONBLOCK, as the host spells them, from a call such as `pipe2`."""
    bits = thread.abi.open_flags
    check_flags(flags, bits.to_guest(os.O_CLOEXEC | os.O_NONBLOCK) | others)
    return bits.to_host(flags & ~others)


def check_not_running(thread: Thread, node: Node) -> None:
    """A program cannot be written to while a process runs it."""
    kernel = thread.kernel
    if isinstance(node, HostNode) and stat.S_ISREG(node.mode):
        mapped = kernel.physical.mapped(node.found.st_dev, node.found.st_ino)
        for process in kernel.processes.values() if mapped and mapped.users else ():
            files = () if process.ended else (region.file for region in process.memory.regions)
            if any(f and f.host is mapped and f.name == process.executable for f in files):
                raise error(errno.ETXTBSY)


def find_program(thread: Thread, dirfd: int, path: bytes, flags: int) -> tuple[str, str]:
    """For `execve`: the guest's path of a program, with links resolved, and the host's."""
    node = find_path(thread, dirfd, os.fsdecode(path), flags)
    if stat.S_ISLNK(node.mode):
        raise error(errno.ELOOP)
    if node.host is None or not stat.S_ISREG(node.mode):
        raise error(errno.EACCES)
    if not os.access(node.host, os.X_OK) and not thread.kernel.filesystem.is_android(node.path):
        raise error(errno.EACCES)
    for event in (OPEN, ACCESS, CLOSE_NOWRITE):
        thread.kernel.filesystem.namespace.activity.changed(node, event)
    if isinstance(node, OpenNode) and not node.inode.removed:
        return node.path, os.path.realpath(node.host)
    return node.path, node.host
