"""File locks: those of `fcntl`, and `flock`."""

import errno
import fcntl
import os
from functools import partial

from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.errors import Unsupported, error, required
from blockwatt.engine.linux.files.file import File, would_block
from blockwatt.engine.linux.files.hostfiles import HostFile
from blockwatt.engine.linux.files.hostlocks import (
    END_OF_FILE,
    EXCLUSIVE,
    SHARED,
    UNLOCKED,
    HostRanges,
    HostWhole,
)
from blockwatt.engine.linux.files.locks import Lock, Locks, LockTable, OpenHost
from blockwatt.engine.linux.files.namespace import Located
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, UInt, syscall

_FLOCK_KINDS = {fcntl.LOCK_SH: SHARED, fcntl.LOCK_EX: EXCLUSIVE, fcntl.LOCK_UN: UNLOCKED}
_LOCK_MAND = 32


def _host_ranges(file: File) -> HostRanges | None:
    return HostRanges(file.host_fd) if isinstance(file, HostFile) else None


def _host_whole(thread: Thread, file: File) -> HostWhole | None:
    if isinstance(file, Located) and not file.location.removed:
        folder = thread.kernel.filesystem.namespace.node_of(file).host
        return HostWhole(os.open(folder, os.O_RDONLY | os.O_DIRECTORY)) if folder else None
    return HostWhole(os.dup(file.host_fd)) if isinstance(file, HostFile) else None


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


async def lock_range(thread: Thread, file: File, name: str, address: int) -> None:
    abi, process = thread.abi, thread.process
    by_file = name.startswith("OFD")
    layout = abi.flock64 if by_file or name.endswith("64") else abi.flock
    kind, whence, start, length, pid = process.memory.unpack(layout, address)
    if not SHARED <= kind <= UNLOCKED or (by_file and pid):
        raise error(errno.EINVAL)
    start, end = _range(file, whence, start, length)
    owner, pid = (file, -1) if by_file else (process.descriptors, process.pid)
    wanted, table = Lock(owner, kind, start, end, pid), _locks(file).ranges
    open_host = partial(_host_ranges, file)
    if "GET" in name:
        if kind == UNLOCKED:
            raise error(errno.EINVAL)
        if held := table.conflict(wanted) or table.conflict_outside(wanted, open_host):
            length = 0 if held.end == END_OF_FILE else held.end - held.start
            process.memory.pack(layout, address, held.kind, 0, held.start, length, held.pid)
        else:
            process.memory.pack("h", address, UNLOCKED)
        return
    if (kind == SHARED and not file.readable) or (kind == EXCLUSIVE and not file.writable):
        raise error(errno.EBADF)
    if not table.take(wanted, open_host):
        if "LKW" not in name:
            raise _refusal(thread, table, wanted)
        await _wait_for_lock(thread, file, table, wanted, open_host)


def _refusal(thread: Thread, table: LockTable, wanted: Lock) -> OSError:
    if not table.conflict(wanted):
        # It will sleep and try again, and the holder lives in real time.
        thread.kernel.filesystem.real_time_until_ns = thread.kernel.clock.now_ns + NS_PER_S
    return would_block()


def _is_gone(table: LockTable, lock: Lock) -> bool | None:
    return lock not in table.held or None


async def _wait_for_lock(
    thread: Thread, file: File, table: LockTable, wanted: Lock, open_host: OpenHost
) -> None:
    waiters = thread.kernel.filesystem.lock_waiters
    waiters.waiting.append((table, wanted))
    file.references += 1
    try:
        what = f"a lock on {file.name()}"
        while not table.take(wanted, open_host):
            if wanted.owner is not file and waiters.would_deadlock(table, wanted):
                raise error(errno.EDEADLK)
            if blocker := table.conflict(wanted):
                await thread.wait_for(partial(_is_gone, table, blocker), [table.changed], what)
            else:
                await thread.wait_for_host(what)
    finally:
        waiters.waiting.remove((table, wanted))
        file.drop()


@syscall("flock")
async def flock(thread: Thread, fd: Int, operation: UInt) -> None:
    file = thread.process.descriptors.opened(fd)
    if operation & _LOCK_MAND:
        raise Unsupported("LOCK_MAND")
    kind = required(_FLOCK_KINDS.get(operation & ~fcntl.LOCK_NB), errno.EINVAL)
    wanted, table = Lock(file, kind), _locks(file).whole
    open_host = partial(_host_whole, thread, file)
    if not table.take(wanted, open_host):
        # Linux gives up the old lock before it asks for the new one.
        table.release(file)
        if operation & fcntl.LOCK_NB:
            raise _refusal(thread, table, wanted)
        await _wait_for_lock(thread, file, table, wanted, open_host)
