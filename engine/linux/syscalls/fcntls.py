"""`fcntl` and `flock`."""

import errno
import fcntl
import os
import struct

from blockwatt.engine.linux.errors import error
from blockwatt.engine.linux.files.file import File, would_block
from blockwatt.engine.linux.files.hostfiles import HostFile
from blockwatt.engine.linux.files.locks import (
    END_OF_FILE,
    EXCLUSIVE,
    SHARED,
    UNLOCKED,
    Lock,
    Locks,
    LockTable,
)
from blockwatt.engine.linux.files.pipes import PipeEnd
from blockwatt.engine.linux.syscalls.lookup import free_descriptor
from blockwatt.engine.linux.syscalls.registry import Int, Size, UInt, syscall
from blockwatt.engine.linux.tasks import Thread

_CHANGEABLE = os.O_APPEND | os.O_NONBLOCK | os.O_ASYNC | os.O_DIRECT | os.O_NOATIME
_ALLOWED_ON_PATHS = ("DUPFD", "DUPFD_CLOEXEC", "GETFD", "SETFD", "GETFL")
_FLOCK_KINDS = {fcntl.LOCK_SH: SHARED, fcntl.LOCK_EX: EXCLUSIVE, fcntl.LOCK_UN: UNLOCKED}
_OWNER_PROCESS, _OWNER_GROUP = 1, 2


@syscall("fcntl", "fcntl64")
async def fcntl_(thread: Thread, fd: Int, command: UInt, argument: Size) -> int:
    name = thread.kernel.filesystem.dialect.fcntl_commands.get(command, str(command))
    descriptors = thread.process.descriptors
    file = descriptors.get(fd) if name in _ALLOWED_ON_PATHS else descriptors.opened(fd)
    if "LK" in name:
        return await _lock_range(thread, file, name, argument)
    number = argument & 0xFFFFFFFF
    match name:
        case "GETFD":
            return fd in descriptors.closing_on_exec
        case "SETFD":
            descriptors.set_close_on_exec(fd, bool(number & fcntl.FD_CLOEXEC))
        case "GETFL":
            return thread.kernel.filesystem.dialect.open_flags.to_guest(file.flags)
        case "SETFL":
            flags = thread.kernel.filesystem.dialect.open_flags.to_host(number)
            set_flags(thread, file, _CHANGEABLE, flags)
        case "DUPFD" | "DUPFD_CLOEXEC":
            if number >= thread.process.limits["NOFILE"][0]:
                raise error(errno.EINVAL)
            return descriptors.put(free_descriptor(thread, number), file, name != "DUPFD")
        case "GETPIPE_SZ" | "SETPIPE_SZ":
            if not isinstance(file, PipeEnd):
                raise error(errno.EBADF)
            return file.pipe.capacity if name == "GETPIPE_SZ" else file.pipe.resize(number)
        case "GET_SEALS" | "ADD_SEALS":
            if not isinstance(file, HostFile) or number >> 31:
                raise error(errno.EINVAL)
            return fcntl.fcntl(file.host_fd, command, number)
        case _:
            return _notification(thread, file, name, argument)
    return 0


def set_flags(thread: Thread, file: File, mask: int, flags: int) -> None:
    if flags & mask & os.O_ASYNC:
        thread.kernel.journal.note("unsupported", "O_ASYNC is accepted, but SIGIO is never sent")
    file.set_flags(file.flags & ~mask | flags & mask)


def _notification(thread: Thread, file: File, name: str, argument: int) -> int:
    match name:
        case "SETOWN":
            (file.owner,) = struct.unpack("<i", struct.pack("<I", argument & 0xFFFFFFFF))
        case "GETOWN":
            return max(file.owner, 0)
        case "SETOWN_EX":
            kind, owner = thread.memory.unpack("ii", argument)
            file.owner = -owner if kind == _OWNER_GROUP else owner
        case "GETOWN_EX":
            kind = _OWNER_GROUP if file.owner < 0 else _OWNER_PROCESS
            thread.memory.pack("ii", argument, kind, abs(file.owner))
        case "GETLEASE":
            return UNLOCKED
        case "GETSIG":
            pass
        case _:
            thread.kernel.journal.note("unsupported", f"fcntl command {name}")
            raise error(errno.EINVAL)
    return 0


def _locks(file: File) -> Locks:
    file.inode.locks = file.inode.locks or Locks()
    return file.inode.locks


def _range(file: File, whence: int, start: int, length: int) -> tuple[int, int]:
    if whence == os.SEEK_CUR:
        start += 0 if file.waits else file.seek(0, os.SEEK_CUR)
    elif whence == os.SEEK_END:
        start += file.status().size
    elif whence != os.SEEK_SET:
        raise error(errno.EINVAL)
    start, end = (start + length, start) if length < 0 else (start, start + length)
    if start < 0:
        raise error(errno.EINVAL)
    if start >= END_OF_FILE or end > END_OF_FILE:
        raise error(errno.EOVERFLOW)
    return start, end if length else END_OF_FILE


async def _lock_range(thread: Thread, file: File, name: str, address: int) -> int:
    dialect, process = thread.kernel.filesystem.dialect, thread.process
    by_file = name.startswith("OFD")
    layout = dialect.flock64 if by_file or name.endswith("64") else dialect.flock
    kind, whence, start, length, pid = process.memory.unpack(layout, address)
    if not SHARED <= kind <= UNLOCKED or (by_file and pid):
        raise error(errno.EINVAL)
    start, end = _range(file, whence, start, length)
    owner, pid = (file, -1) if by_file else (process.descriptors, process.pid)
    wanted, table = Lock(owner, kind, start, end, pid), _locks(file).ranges
    if "GET" in name:
        if held := table.conflict(wanted):
            length = 0 if held.end == END_OF_FILE else held.end - held.start
            process.memory.pack(layout, address, held.kind, 0, held.start, length, held.pid)
        else:
            process.memory.pack("h", address, UNLOCKED)
        return 0
    if (kind == SHARED and not file.readable) or (kind == EXCLUSIVE and not file.writable):
        raise error(errno.EBADF)
    if not table.take(wanted):
        if "LKW" not in name:
            raise would_block()
        await _wait_for_lock(thread, file, table, wanted)
    return 0


async def _wait_for_lock(thread: Thread, file: File, table: LockTable, wanted: Lock) -> None:
    waiters = thread.kernel.filesystem.lock_waiters
    if wanted.owner is not file and waiters.would_deadlock(table, wanted):
        raise error(errno.EDEADLK)
    waiters.waiting.append((table, wanted))
    file.references += 1
    try:
        what = f"a lock on {file.name()}"
        await thread.wait_for(lambda: table.take(wanted) or None, [table.changed], what)
    finally:
        waiters.waiting.remove((table, wanted))
        file.drop()


@syscall("flock")
async def flock(thread: Thread, fd: Int, operation: UInt) -> int:
    file = thread.process.descriptors.opened(fd)
    kind = _FLOCK_KINDS.get(operation & ~fcntl.LOCK_NB)
    if kind is None:
        raise error(errno.EINVAL)
    wanted, table = Lock(file, kind), _locks(file).whole
    if not table.take(wanted):
        # Linux gives up the old lock before it asks for the new one.
        table.release(file)
        if operation & fcntl.LOCK_NB:
            raise would_block()
        await _wait_for_lock(thread, file, table, wanted)
    return 0
