"""The working folder, and reading folders."""

import errno
import os
import stat
import struct

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.namespace import Listed, Located
from blockwatt.engine.linux.files.nodes import Node
from blockwatt.engine.linux.files.notices import ACCESS
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.lookup import AT_FDCWD, file_at, find
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, Text, UInt, syscall


@syscall("getcwd")
def getcwd(thread: Thread, buffer: Pointer, size: Size) -> int:
    path = os.fsencode(thread.process.folders.location.current()) + b"\0"
    if len(path) > size:
        raise error(errno.ERANGE)
    thread.memory.write(buffer, path)
    return len(path)


def _enter(thread: Thread, node: Node) -> None:
    if not stat.S_ISDIR(node.mode):
        raise error(errno.ENOTDIR)
    if node.host is not None and not os.access(node.host, os.X_OK):
        raise error(errno.EACCES)
    thread.process.folders.location = thread.kernel.filesystem.namespace.location(node.path)


@syscall("chdir")
def chdir(thread: Thread, path: Text) -> None:
    _enter(thread, find(thread, AT_FDCWD, path))


@syscall("fchdir")
def fchdir(thread: Thread, fd: Int) -> None:
    file = thread.process.descriptors.get(fd)
    _enter(thread, thread.kernel.filesystem.namespace.node_of(file))


@syscall("umask")
def umask(thread: Thread, mask: UInt) -> int:
    folders = thread.process.folders
    before, folders.umask = folders.umask, mask & 0o777
    return before


def _dirent(entry: Listed, next_position: int, word_size: int) -> bytes:
    """The old form, which has its type in its last byte."""
    name, head = os.fsencode(entry[0]), struct.Struct("<IIH" if word_size == 4 else "<QQH")
    size = (head.size + len(name) + 1 + word_size) & -word_size
    start = head.pack(entry[2], next_position, size) + name
    return start.ljust(size - 1, b"\0") + bytes([entry[1] >> 12])


def _dirent64(entry: Listed, next_position: int, word_size: int) -> bytes:
    name = os.fsencode(entry[0])
    size = (19 + len(name) + 8) & -8
    start = struct.pack("<QqHB", entry[2], next_position, size, entry[1] >> 12) + name
    return start.ljust(size, b"\0")


@syscall("getdents", large=False)
@syscall("getdents64", large=True)
def getdents(thread: Thread, fd: Int, buffer: Pointer, size: UInt, *, large: bool) -> int:
    folder = file_at(thread, fd, Located, errno.ENOTDIR)
    encode = _dirent64 if large else _dirent
    listing, position, data = folder.listing(), folder.position, bytearray()
    while position < len(listing):
        record = encode(listing[position], position + 1, thread.abi.word_size)
        if len(data) + len(record) > size:
            if not data:
                raise error(errno.EINVAL)
            break
        data += record
        position += 1
    thread.memory.write(buffer, bytes(data))
    thread.kernel.profiler.kernel.did("folder entries", position - folder.position)
    folder.position = position
    folder.tell(ACCESS)
    return len(data)
