"""The `futex` system calls, and robust lists."""

import errno
import operator

from blockwatt.engine.linux.common.errors import Unsupported, error, required
from blockwatt.engine.linux.common.waiting import FutexWaiter
from blockwatt.engine.linux.process import futex as queues
from blockwatt.engine.linux.process.futex import ANY_BITS, OWNER_DIED, TID_MASK, WAITERS, futex_key
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common import timespec
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.waits import WaitKind

WAIT, WAKE, REQUEUE, CMP_REQUEUE, WAKE_OP, LOCK_PI, UNLOCK_PI, TRYLOCK_PI = 0, 1, *range(3, 9)
WAIT_BITSET, WAKE_BITSET, WAIT_REQUEUE_PI, CMP_REQUEUE_PI, LOCK_PI2 = range(9, 14)
_MAX_WAITS, _SIZE_32 = 128, 2
_FUNCTION_BYTES = 512
_PRIVATE, _REALTIME = 128, 256
_OPERATIONS = (lambda old, new: new, operator.add, operator.or_, lambda a, b: a & ~b, operator.xor)
_COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)


def _word(thread: Thread, address: int) -> int:
    return int.from_bytes(thread.memory.read(address, 4), "little")


async def _sleep(
    thread: Thread, addresses: list[int], bitset: int, deadline_ns: int | None, restart: bool = True
) -> int:
    """Gives the index of an address that was woken."""
    profiler, memory = thread.kernel.profiler, thread.memory
    who = thread.tid, profiler.waits.mark(), thread.kernel.machine.pc
    waiters = [FutexWaiter(futex_key(memory, at), bitset, *who) for at in addresses]
    thread.lock_id = profiler.locks.waited(thread.process.pid, addresses[0], memory.origin_of_data)
    if waiters[0].key not in thread.futex_keys:
        thread.futex_keys.append(waiters[0].key)
    for waiter in waiters:
        queues.enqueue(thread.kernel, waiter)
    thread.kernel.cores.stir()
    try:
        woken = await thread.wait_for(
            lambda: [index for index, waiter in enumerate(waiters) if waiter.woken] or None,
            [waiter.queue for waiter in waiters],
            f"the futex at {addresses[0]:#x}",
            deadline_ns=deadline_ns,
            restart=restart,
        )
    finally:
        for waiter in waiters:
            if not waiter.woken:
                queues.dequeue(thread.kernel, waiter)
    return required(woken, errno.ETIMEDOUT)[-1]


def _count(value: int) -> int:
    """Of waiters to wake: Linux reads it as an int, and wakes one before it looks."""
    return value & 0xFFFFFFFF if 0 < value & 0xFFFFFFFF < 2**31 else 1


def _wake(thread: Thread, address: int, count: int, bitset: int = ANY_BITS) -> int:
    key = futex_key(thread.memory, address)
    if count > 1:
        _meet(thread, key)
    return len(queues.wake(thread.kernel, key, count, bitset))


def _meet(thread: Thread, key: object) -> None:
    """At a barrier the last to come wakes the rest, and on another board any might be last.

    A futex is taken for one if the thread that wakes all has waited there too, or if that call and
    theirs lie in one function.
    """
    kernel = thread.kernel
    has_waited, pc = key in thread.futex_keys, kernel.machine.pc
    for waiter in kernel.futexes.get(key, ()):
        if has_waited or 0 < abs(waiter.pc - pc) < _FUNCTION_BYTES:
            kernel.profiler.waits.follow(waiter.arrival, WaitKind.FUTEX)


def _requeue(thread: Thread, address: int, wakes: int, moves: int, other: int) -> int:
    kernel, target = thread.kernel, futex_key(thread.memory, other)
    woken = _wake(thread, address, wakes)
    moved = kernel.futexes.get(futex_key(thread.memory, address), [])[:moves]
    for waiter in moved:
        queues.dequeue(kernel, waiter)
        waiter.key = target
        queues.enqueue(kernel, waiter)
    return woken + len(moved)


def _wake_op(thread: Thread, address: int, wakes: int, more: int, other: int, code: int) -> int:
    operation, comparison = code >> 28 & 7, code >> 24 & 15
    if operation >= len(_OPERATIONS) or comparison >= len(_COMPARISONS):
        raise error(errno.ENOSYS)
    operand, bound = ((field & 0xFFF ^ 0x800) - 0x800 for field in (code >> 12, code))
    (old,) = thread.memory.unpack("i", other)
    new = _OPERATIONS[operation](old, 1 << operand % 32 if code >> 31 else operand)
    thread.memory.pack("i", other, new)
    woken = _wake(thread, address, wakes)
    return woken + (_wake(thread, other, more) if _COMPARISONS[comparison](old, bound) else 0)


async def _lock(thread: Thread, address: int, deadline_ns: int | None, may_wait: bool) -> int:
    word = _word(thread, address)
    if word & TID_MASK == thread.tid:
        raise error(errno.EDEADLK)
    if not word & TID_MASK:
        thread.memory.pack("I", address, word & OWNER_DIED | thread.tid)
        return 0
    if not may_wait:
        raise error(errno.EAGAIN)
    if word & TID_MASK not in thread.kernel.threads:
        raise error(errno.ESRCH)
    thread.memory.pack("I", address, word | WAITERS)
    return await _sleep(thread, [address], ANY_BITS, deadline_ns)


def _deadline_ns(thread: Thread, operation: int, timeout: int, time64: bool) -> int | None:
    command = operation & ~(_PRIVATE | _REALTIME)
    if command == WAIT:
        return timespec.deadline_from(thread, timeout, time64)
    realtime = operation & _REALTIME or command == LOCK_PI
    clock_id = timespec.CLOCK_REALTIME if realtime else timespec.CLOCK_MONOTONIC
    return timespec.deadline_at(thread, timeout, time64, clock_id)


@syscall("futex", "futex_time64")
async def futex(
    thread: Thread,
    address: Pointer,
    operation: Int,
    value: UInt,
    timeout: Pointer,
    other: Pointer,
    third: UInt,
    *,
    time64: bool,
) -> int:
    command = operation & ~(_PRIVATE | _REALTIME)
    bitset = third if command in (WAIT_BITSET, WAKE_BITSET) else ANY_BITS
    if operation & _REALTIME and command not in (WAIT_BITSET, WAIT_REQUEUE_PI, LOCK_PI2):
        raise error(errno.ENOSYS)
    if not bitset or address % 4:
        raise error(errno.EINVAL)
    if not operation & _PRIVATE:
        # A futex that processes share is known by its page, which must be there.
        for shared in (address, other) if command in (REQUEUE, CMP_REQUEUE) else (address,):
            _word(thread, shared)
    if command in (WAKE, WAKE_BITSET):
        return _wake(thread, address, _count(value), bitset)
    if command in (WAIT, WAIT_BITSET):
        deadline_ns = _deadline_ns(thread, operation, timeout, time64)
        if _word(thread, address) != value:
            raise error(errno.EAGAIN)
        return await _sleep(thread, [address], bitset, deadline_ns, restart=deadline_ns is None)
    if command in (REQUEUE, CMP_REQUEUE):
        if (value | timeout) & 1 << 31:
            raise error(errno.EINVAL)
        if command == CMP_REQUEUE and _word(thread, address) != third:
            raise error(errno.EAGAIN)
        return _requeue(thread, address, value, timeout & 0xFFFFFFFF, other)
    if command == WAKE_OP:
        return _wake_op(thread, address, _count(value), _count(timeout), other, third)
    if command == TRYLOCK_PI:
        return await _lock(thread, address, None, may_wait=False)
    if command in (LOCK_PI, LOCK_PI2):
        deadline_ns = _deadline_ns(thread, operation, timeout, time64)
        return await _lock(thread, address, deadline_ns, may_wait=True)
    if command == UNLOCK_PI:
        if _word(thread, address) & TID_MASK != thread.tid:
            raise error(errno.EPERM)
        queues.hand_over(thread, address)
        return 0
    if command in (WAIT_REQUEUE_PI, CMP_REQUEUE_PI):
        raise Unsupported("requeueing to a priority-inheriting lock", errno.ENOSYS)
    raise error(errno.ENOSYS)


@syscall("futex_waitv")
async def futex_waitv(
    thread: Thread, vector: Pointer, count: UInt, flags: UInt, timeout: Pointer, clock_id: Int
) -> int:
    known_clock = clock_id in (timespec.CLOCK_REALTIME, timespec.CLOCK_MONOTONIC)
    if flags or not vector or not 0 < count <= _MAX_WAITS or (timeout and not known_clock):
        raise error(errno.EINVAL)
    deadline_ns = timespec.deadline_at(thread, timeout, time64=True, clock_id=clock_id)
    waits = [thread.memory.unpack("QQII", vector + 24 * index) for index in range(count)]
    if any(kind & ~_PRIVATE != _SIZE_32 or unused or at % 4 for _, at, kind, unused in waits):
        raise error(errno.EINVAL)
    if [_word(thread, at) for _, at, _, _ in waits] != [value for value, *_ in waits]:
        raise error(errno.EAGAIN)
    return await _sleep(thread, [at for _, at, _, _ in waits], ANY_BITS, deadline_ns)


@syscall("set_robust_list")
def set_robust_list(thread: Thread, head: Pointer, size: Size) -> None:
    if size != 3 * thread.abi.word_size:
        raise error(errno.EINVAL)
    thread.robust_list = head


@syscall("get_robust_list")
def get_robust_list(thread: Thread, tid: Int, head: Pointer, size: Pointer) -> None:
    target = required(thread.kernel.threads.get(tid or thread.tid), errno.ESRCH)
    thread.memory.pack("L", head, target.robust_list)
    thread.memory.pack("L", size, 3 * thread.abi.word_size)
