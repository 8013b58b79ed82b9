"""System calls on the pages of what is mapped: advice, locks, residence and barriers."""

import errno
import os
from contextlib import suppress

from blockwatt.engine.cpu.memory import PAGE_SIZE, READ, WRITE
from blockwatt.engine.linux.common import libc
from blockwatt.engine.linux.common.errors import Unsupported, check_flags, error
from blockwatt.engine.linux.memory.regions import (
    DONT_FORK,
    LOCKED,
    LOCKED_ON_FAULT,
    LOCKS,
    WIPE_ON_FORK,
    Region,
)
from blockwatt.engine.linux.memory.space import Memory, page_down, page_up
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.mappings import lockable_bytes, mapped_range

DONTNEED, FREE, REMOVE, DONTFORK, DOFORK = 4, 8, 9, 10, 11
WIPEONFORK, KEEPONFORK, COLD, PAGEOUT = range(18, 22)
POPULATE_READ, POPULATE_WRITE, DONTNEED_LOCKED = range(22, 25)
#: The others of these are about paging, merging and core files, of which there are none.
_ADVICE = {*range(5), *range(8, 25)}
_LACKING_ADVICE = {
    25: "MADV_COLLAPSE",
    100: "MADV_HWPOISON",
    101: "MADV_SOFT_OFFLINE",
    102: "MADV_GUARD_INSTALL",
    103: "MADV_GUARD_REMOVE",
}
#: The mark that changes, and what it becomes.
_MARKING = {
    DONTFORK: (DONT_FORK, DONT_FORK),
    DOFORK: (DONT_FORK, 0),
    WIPEONFORK: (WIPE_ON_FORK, WIPE_ON_FORK),
    KEEPONFORK: (WIPE_ON_FORK, 0),
}
#: FALLOC_FL_PUNCH_HOLE and FALLOC_FL_KEEP_SIZE.
_PUNCH_HOLE = 3
MS_ASYNC, MS_INVALIDATE, MS_SYNC = 1, 2, 4
MLOCK_ONFAULT = 1
MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT = 1, 2, 4
#: The commands of `membarrier`. Each private barrier must be registered for, by the next command.
_BARRIERS, _PRIVATE_BARRIERS, _RSEQ_BARRIER = 0x1FF, (8, 32, 128), 128
_ONE_CPU = 1


def _punch_hole(memory: Memory, part: Region) -> None:
    if not part.file:
        raise error(errno.EINVAL)
    if not (part.shared and part.may_write):
        raise error(errno.EACCES)
    libc.fallocate(part.file.host.fd, _PUNCH_HOLE, part.offset, part.size)
    memory.physical.forget_code(part.file.host)
    memory.discard(part.start, part.end)


def _advise(memory: Memory, part: Region, advice: int) -> None:
    if advice in (DONTNEED, FREE, REMOVE, COLD, PAGEOUT) and part.marks & LOCKS:
        raise error(errno.EINVAL)
    if advice in (FREE, WIPEONFORK) and not part.is_private_anonymous:
        raise error(errno.EINVAL)
    if advice in (DONTNEED, DONTNEED_LOCKED, FREE):
        memory.discard(part.start, part.end)
    elif advice == REMOVE:
        _punch_hole(memory, part)
    elif advice in _MARKING:
        memory.mark(part.start, part.end, *_MARKING[advice])
    elif advice in (POPULATE_READ, POPULATE_WRITE):
        needed = READ if advice == POPULATE_READ else WRITE
        if not part.protection & needed:
            raise error(errno.EINVAL)
        memory.pages.fault_in(part.start, part.end, needed)


@syscall("madvise")
def madvise(thread: Thread, address: Pointer, size: Size, advice: Int) -> None:
    """It is followed in all that is mapped, even if the range has holes."""
    memory, address = thread.memory, thread.abi.untagged(address)
    end = address + page_up(size)
    if advice in _LACKING_ADVICE:
        raise Unsupported(_LACKING_ADVICE[advice])
    if advice not in _ADVICE or address % PAGE_SIZE or end >> 8 * memory.word_size:
        raise error(errno.EINVAL)
    for part in list(memory.regions.within(address, min(end, memory.stack_top))):
        _advise(memory, part, advice)
    mapped_range(memory, address, size)


@syscall("msync")
def msync(thread: Thread, address: Pointer, size: Size, flags: Int) -> None:
    """A shared mapping is the host's own page cache, so other readers see it already."""
    check_flags(flags, MS_ASYNC | MS_INVALIDATE | MS_SYNC)
    if flags & MS_ASYNC and flags & MS_SYNC:
        raise error(errno.EINVAL)
    start, end = mapped_range(thread.memory, thread.abi.untagged(address), size)
    for part in thread.memory.regions.within(start, end):
        if flags & MS_INVALIDATE and part.marks & LOCKS:
            raise error(errno.EBUSY)
        if flags & MS_SYNC and part.shared and part.file and part.may_write:
            os.fdatasync(part.file.host.fd)


def _residence(memory: Memory, part: Region) -> bytes:
    """A guest never waits for a disk, so all of a file is in memory."""
    cached = (
        os.fstat(part.file.host.fd).st_size - part.offset if part.file and part.file.name else 0
    )
    return bytes(
        page - part.start < cached or memory.resident_pages(page, page + PAGE_SIZE)
        for page in range(part.start, part.end, PAGE_SIZE)
    )


@syscall("mincore")
def mincore(thread: Thread, address: Pointer, size: Size, vector: Pointer) -> None:
    memory = thread.memory
    start, end = mapped_range(memory, thread.abi.untagged(address), size)
    if memory.writable_length(vector, (end - start) // PAGE_SIZE) * PAGE_SIZE < end - start:
        raise error(errno.EFAULT)
    memory.write(vector, b"".join(_residence(memory, p) for p in memory.regions.within(start, end)))


def _check_locking(thread: Thread, total: int) -> None:
    limit = lockable_bytes(thread)
    if not limit or total > limit:
        raise error(errno.ENOMEM if limit else errno.EPERM)


def _pages_around(thread: Thread, address: int, size: int) -> tuple[int, int]:
    memory, address = thread.memory, thread.abi.untagged(address)
    if (address + size) >> 8 * memory.word_size:
        raise error(errno.EINVAL)
    start = page_down(address)
    return mapped_range(memory, start, address + size - start)


@syscall("mlock2")
@syscall("mlock", flags=0)
def mlock(thread: Thread, address: Pointer, size: Size, flags: UInt) -> None:
    memory = thread.memory
    check_flags(flags, MLOCK_ONFAULT)
    _check_locking(thread, 0)
    start, end = _pages_around(thread, address, size)
    added = sum(part.size for part in memory.regions.within(start, end) if not part.marks & LOCKS)
    _check_locking(thread, memory.locked_bytes + added)
    memory.mark(start, end, LOCKS, LOCKED_ON_FAULT if flags else LOCKED)
    try:
        if not flags:
            memory.fault_in(start, end)
    except OSError:
        raise error(errno.ENOMEM) from None


@syscall("munlock")
def munlock(thread: Thread, address: Pointer, size: Size) -> None:
    thread.memory.mark(*_pages_around(thread, address, size), LOCKS, 0)


@syscall("mlockall")
def mlockall(thread: Thread, flags: UInt) -> None:
    memory, lock = thread.memory, LOCKED_ON_FAULT if flags & MCL_ONFAULT else LOCKED
    check_flags(flags, MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)
    if not flags & (MCL_CURRENT | MCL_FUTURE):
        raise error(errno.EINVAL)
    _check_locking(thread, memory.size if flags & MCL_CURRENT else 0)
    memory.future_locks = lock if flags & MCL_FUTURE else 0
    if flags & MCL_CURRENT:
        memory.mark(0, memory.stack_top, LOCKS, lock)
        for region in list(memory.regions) if lock == LOCKED else ():
            with suppress(OSError):
                memory.fault_in(region.start, region.end)


@syscall("munlockall")
def munlockall(thread: Thread) -> None:
    thread.memory.future_locks = 0
    thread.memory.mark(0, thread.memory.stack_top, LOCKS, 0)


@syscall("cacheflush")
def cacheflush(thread: Thread) -> None:
    """Every write to translated code is noticed without it."""


@syscall("membarrier")
def membarrier(thread: Thread, command: UInt, flags: UInt) -> int:
    """There is one processor, so every barrier has happened already."""
    memory = thread.memory
    check_flags(flags, _ONE_CPU if command == _RSEQ_BARRIER else 0)
    if command & ~_BARRIERS or command.bit_count() > 1:
        raise error(errno.EINVAL)
    if command in _PRIVATE_BARRIERS and not memory.barriers & command << 1:
        raise error(errno.EPERM)
    memory.barriers |= command
    return 0 if command else _BARRIERS
