"""Calls that make, copy and close descriptors."""

import errno
import os
import stat
from contextlib import suppress
from select import POLLIN

from blockwatt.engine.cpu.memory import PAGE_SIZE
from blockwatt.engine.linux.common.errors import Unsupported, check_flags, error
from blockwatt.engine.linux.files import confined
from blockwatt.engine.linux.files.descriptors import MAX_DESCRIPTORS
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.hostfiles import HostFile, NoReader
from blockwatt.engine.linux.files.inodes import PIPES
from blockwatt.engine.linux.files.nodes import HostNode, Node
from blockwatt.engine.linux.files.pipes import Pipe, PipeEnd
from blockwatt.engine.linux.process.lifecycle import shares_descriptors
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common import lookup
from blockwatt.engine.linux.syscalls.common.lookup import AT_FDCWD
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, Text, UInt, syscall
from blockwatt.engine.linux.syscalls.leases import break_leases
from blockwatt.engine.linux.syscalls.mappings import drop_lost_pages
from blockwatt.engine.linux.syscalls.terminals import admit_to_terminal

_PATH_FLAGS = os.O_PATH | os.O_CLOEXEC | os.O_DIRECTORY | os.O_NOFOLLOW
_EXCLUSIVE = os.O_CREAT | os.O_EXCL
_TMPFILE = os.O_TMPFILE & ~os.O_DIRECTORY
_KNOWN_OPEN_BITS = (1 << 23) - 1
_HOW_BYTES = 24
CLOSE_RANGE_UNSHARE, CLOSE_RANGE_CLOEXEC = 2, 4
MFD_CLOEXEC, MFD_ALLOW_SEALING = 1, 2
_LACKING_MFD_FLAGS = {4: "MFD_HUGETLB", 8: "MFD_NOEXEC_SEAL", 16: "MFD_EXEC"}


@syscall("openat", rules=0)
@syscall("open", dirfd=AT_FDCWD, rules=0)
async def openat(
    thread: Thread, dirfd: Int, path: Text, flags: UInt, mode: UInt, *, rules: int
) -> int:
    filesystem, process = thread.kernel.filesystem, thread.process
    flags = thread.abi.open_flags.to_host(flags)
    if flags & os.O_PATH:
        flags &= _PATH_FLAGS
    if flags & _TMPFILE and (
        flags & (os.O_DIRECTORY | os.O_CREAT) != os.O_DIRECTORY or not flags & 3
    ):
        raise error(errno.EINVAL)
    given = lookup.read_path(thread, path)
    name = lookup.absolute(thread, dirfd, given)
    fd = lookup.free_descriptor(thread)
    if flags & os.O_CREAT and name[-1] == "/":
        raise error(errno.EISDIR)
    follow = not flags & os.O_NOFOLLOW and flags & _EXCLUSIVE != _EXCLUSIVE
    if rules:
        anchored = given[0] != "/" or rules & confined.IN_ROOT
        start = lookup.find_path(thread, dirfd, "." if anchored else "/").path
        node = confined.lookup_confined(filesystem.namespace, start, given, rules, follow)
    else:
        node = filesystem.namespace.lookup(name, follow)
    if flags & (3 | os.O_TRUNC) and flags & _EXCLUSIVE != _EXCLUSIVE:
        lookup.check_not_running(thread, node)
    if filesystem.namespace.activity.leases:
        await break_leases(thread, node, flags)
        fd = lookup.free_descriptor(thread)
    if stat.S_ISFIFO(node.mode) and isinstance(node, HostNode) and not flags & os.O_NONBLOCK:
        return await _open_fifo(thread, node, flags)
    file = filesystem.namespace.open(node, flags, mode & 0o7777 & ~process.folders.umask)
    if flags & os.O_TRUNC and isinstance(file, HostFile):
        drop_lost_pages(thread, os.fstat(file.host_fd))
    if flags & 3 and isinstance(file, HostFile):
        thread.kernel.profiler.opened_to_write(file.path, file.host_fd)
    if file.terminal:
        admit_to_terminal(thread, file, file.terminal, flags)
    return process.descriptors.put(fd, file, bool(flags & os.O_CLOEXEC))


async def _open_fifo(thread: Thread, node: Node, flags: int) -> int:
    what = f"the other end of {node.path}"
    while True:
        with suppress(NoReader):
            file = thread.kernel.filesystem.namespace.open(node, flags, 0)
            break
        await thread.wait_for_host(what)
    with file:
        await thread.wait_for(lambda: file.is_connected() or None, file.queues(POLLIN), what)
        return lookup.install(thread, file, flags)


@syscall("creat")
async def creat(thread: Thread, path: Text, mode: UInt) -> int:
    flags = thread.abi.open_flags.to_guest(os.O_CREAT | os.O_WRONLY | os.O_TRUNC)
    return await openat(thread, AT_FDCWD, path, flags, mode, rules=0)


@syscall("openat2")
async def openat2(thread: Thread, dirfd: Int, path: Text, how: Pointer, size: Size) -> int:
    if size < _HOW_BYTES:
        raise error(errno.EINVAL)
    if size > PAGE_SIZE or any(thread.memory.read(how + _HOW_BYTES, size - _HOW_BYTES)):
        raise error(errno.E2BIG)
    flags, mode, rules = thread.memory.unpack("QQQ", how)
    bits = thread.abi.open_flags
    wanted = bits.to_host(flags)
    check_flags(flags, _KNOWN_OPEN_BITS)
    check_flags(wanted, _PATH_FLAGS if wanted & os.O_PATH else -1)
    check_flags(mode, 0o7777 if wanted & (os.O_CREAT | _TMPFILE) else 0)
    check_flags(rules, 2 * confined.CACHED - 1)
    if rules & confined.BENEATH and rules & confined.IN_ROOT:
        raise error(errno.EINVAL)
    if rules & confined.CACHED and wanted & (os.O_CREAT | os.O_TRUNC | _TMPFILE):
        raise error(errno.EAGAIN)
    return await openat(thread, dirfd, path, flags, mode, rules=rules)


@syscall("close")
def close(thread: Thread, fd: Int) -> None:
    thread.process.descriptors.close(fd)


@syscall("close_range")
def close_range(thread: Thread, first: UInt, last: UInt, flags: UInt) -> None:
    check_flags(flags, CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC)
    if first > last:
        raise error(errno.EINVAL)
    if flags & CLOSE_RANGE_UNSHARE:
        if len(thread.process.threads) > 1:
            raise Unsupported("CLOSE_RANGE_UNSHARE by one of several threads")
        if shares_descriptors(thread.process):
            thread.process.descriptors = thread.process.descriptors.copy()
    descriptors = thread.process.descriptors
    for fd in sorted(fd for fd in descriptors.files if first <= fd <= last):
        if flags & CLOSE_RANGE_CLOEXEC:
            descriptors.set_close_on_exec(fd, True)
        else:
            descriptors.close(fd)


@syscall("dup")
def dup(thread: Thread, fd: Int) -> int:
    return lookup.install(thread, thread.process.descriptors.get(fd))


@syscall("dup2")
def dup2(thread: Thread, fd: Int, new_fd: Int) -> int:
    thread.process.descriptors.get(fd)
    return fd if fd == new_fd else dup3(thread, fd, new_fd, 0)


@syscall("dup3")
def dup3(thread: Thread, fd: Int, new_fd: Int, flags: UInt) -> int:
    flags = lookup.creation_flags(thread, flags)
    if fd == new_fd or flags & os.O_NONBLOCK:
        raise error(errno.EINVAL)
    if not 0 <= new_fd < min(thread.process.limits["NOFILE"][0], MAX_DESCRIPTORS):
        raise error(errno.EBADF)
    descriptors = thread.process.descriptors
    return descriptors.put(new_fd, descriptors.get(fd), bool(flags))


def _pipe_ends(thread: Thread, flags: int) -> tuple[File, File]:
    pipe = Pipe(thread.kernel.filesystem.inodes.anonymous(PIPES, stat.S_IFIFO | 0o600))
    return PipeEnd(pipe, os.O_RDONLY | flags & ~os.O_DIRECT), PipeEnd(pipe, os.O_WRONLY | flags)


@syscall("pipe2")
@syscall("pipe", flags=0)
def pipe2(thread: Thread, fds: Pointer, flags: UInt) -> None:
    packets = flags & thread.abi.open_flags.to_guest(os.O_DIRECT)
    flags = lookup.creation_flags(thread, flags, packets) | (os.O_DIRECT if packets else 0)
    lookup.install_pair(thread, *_pipe_ends(thread, flags), flags, fds)


@syscall("pipe_in_registers")
def pipe_in_registers(thread: Thread) -> int:
    lookup.free_descriptor(thread, lookup.free_descriptor(thread) + 1)
    first, second = (lookup.install(thread, end) for end in _pipe_ends(thread, 0))
    thread.abi.set_second_result(thread.kernel.machine, second)
    return first


@syscall("memfd_create")
def memfd_create(thread: Thread, name: Text, flags: UInt) -> int:
    check_flags(flags, MFD_CLOEXEC | MFD_ALLOW_SEALING, _LACKING_MFD_FLAGS)
    label = lookup.read_path(thread, name)
    host_fd = os.memfd_create(label, flags | MFD_CLOEXEC)
    inode = thread.kernel.filesystem.inodes.created(os.fstat(host_fd))
    inode.removed = True
    file = HostFile(inode, os.O_RDWR, f"/memfd:{label}", host_fd)
    return lookup.install(thread, file, os.O_CLOEXEC if flags & MFD_CLOEXEC else 0)
