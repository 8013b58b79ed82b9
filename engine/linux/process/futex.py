"""Queues of threads that wait on a word of guest memory."""

import errno
from contextlib import suppress

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.common.waiting import FutexWaiter
from blockwatt.engine.linux.memory.space import Memory
from blockwatt.engine.linux.process.tasks import Kernel, Thread

ANY_BITS = 0xFFFFFFFF
WAITERS, OWNER_DIED, TID_MASK = 1 << 31, 1 << 30, (1 << 30) - 1
_MAX_ROBUST_LOCKS = 2048


def futex_key(memory: Memory, address: int) -> object:
    address &= (1 << 56) - 1  # AArch64 ignores the top byte.
    if address % 4:
        raise error(errno.EINVAL)
    region = memory.regions.find(address)
    if region and region.shared and region.file:
        file = region.file.host
        return file.device, file.inode, region.offset + address - region.start
    return memory, address


def enqueue(kernel: Kernel, waiter: FutexWaiter) -> None:
    kernel.futexes.setdefault(waiter.key, []).append(waiter)


def dequeue(kernel: Kernel, waiter: FutexWaiter) -> None:
    waiters = kernel.futexes[waiter.key]
    waiters.remove(waiter)
    if not waiters:
        del kernel.futexes[waiter.key]


def wake(kernel: Kernel, key: object, count: int, bitset: int = ANY_BITS) -> list[FutexWaiter]:
    chosen = [waiter for waiter in kernel.futexes.get(key, ()) if waiter.bitset & bitset][:count]
    for waiter in chosen:
        dequeue(kernel, waiter)
        waiter.woken = True
        waiter.queue.wake()
    return chosen


def hand_over(thread: Thread, address: int, marks: int = 0) -> None:
    """Give a priority-inheriting lock to its first waiter, or free it."""
    key = futex_key(thread.memory, address)
    heirs = wake(thread.kernel, key, 1)
    more = WAITERS if key in thread.kernel.futexes else 0
    thread.memory.pack("I", address, marks | more | (heirs[0].tid if heirs else 0))


def _release_robust(thread: Thread, entry: int, offset: int) -> None:
    memory, address = thread.memory, (entry & ~1) + offset
    (word,) = memory.unpack("I", address)
    if word & TID_MASK != thread.tid:
        return
    if entry & 1:
        hand_over(thread, address, OWNER_DIED)
    else:
        memory.pack("I", address, word & WAITERS | OWNER_DIED)
        wake(thread.kernel, futex_key(memory, address), 1)


def release_futexes(thread: Thread) -> None:
    """What a thread's end does: its robust locks are marked, and whoever joins it is woken."""
    memory = thread.memory
    with suppress(OSError):
        if head := thread.robust_list:
            entry, offset, pending = memory.unpack("LlL", head)
            for _ in range(_MAX_ROBUST_LOCKS):
                if entry == head:
                    break
                _release_robust(thread, entry, offset)
                (entry,) = memory.unpack("L", entry & ~1)
            if pending:
                _release_robust(thread, pending, offset)
    with suppress(OSError):
        if address := thread.clear_tid_address:
            memory.pack("I", address, 0)
            wake(thread.kernel, futex_key(memory, address), 1)
    thread.robust_list = thread.clear_tid_address = 0
