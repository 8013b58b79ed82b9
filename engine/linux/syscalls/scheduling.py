"""System calls on how threads are scheduled."""

import errno
from dataclasses import replace

from blockwatt.engine.cpu.memory import PAGE_SIZE
from blockwatt.engine.linux.common.clock import STEP
from blockwatt.engine.linux.common.errors import Unsupported, check_flags, error, required
from blockwatt.engine.linux.process.credentials import EFFECTIVE, REAL, SAVED, Capability
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.process.turns import (
    SCHED_BATCH,
    SCHED_DEADLINE,
    SCHED_FIFO,
    SCHED_IDLE,
    SCHED_OTHER,
    SCHED_RR,
)
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, UInt, syscall
from blockwatt.engine.linux.syscalls.common.timespec import write_timespec

_PROCESS, _GROUP, _USER = range(3)
_REALTIME = (SCHED_FIFO, SCHED_RR)
_POLICIES = (SCHED_OTHER, SCHED_BATCH, SCHED_IDLE, SCHED_DEADLINE, *_REALTIME)
_TOP_PRIORITY = 99
SCHED_RESET_ON_FORK = 0x40000000
#: `struct sched_attr`: size, policy, flags, niceness, priority, and three times for a deadline.
_ATTRIBUTES, _ATTRIBUTES_SIZES = "IIQiI24x", (48, 56)
_FLAG_RESET_ON_FORK, _FLAG_KEEP_POLICY, _FLAG_KEEP_PARAMS = 1, 8, 16
_IO_NONE, _IO_REALTIME, _IO_BEST_EFFORT, _IO_IDLE = range(4)
_IO_CLASS_SHIFT = 13


@syscall("sched_yield")
def sched_yield(thread: Thread) -> None:
    thread.end_turn()


def _thread_named(thread: Thread, tid: int) -> Thread:
    """A process's id still serves after its first thread has ended."""
    kernel = thread.kernel
    if found := kernel.threads.get(tid or thread.tid):
        return found
    process = required(kernel.processes.get(tid), errno.ESRCH)
    return required(next(iter(process.threads), None), errno.ESRCH)


def _subject(thread: Thread, tid: int) -> Thread:
    if tid < 0:
        raise error(errno.EINVAL)
    return _thread_named(thread, tid)


def _is_privileged(thread: Thread) -> bool:
    return thread.process.credentials.can(Capability.SYS_NICE)


def _check_owner(thread: Thread, target: Thread) -> None:
    owns = thread.process.credentials.uids[EFFECTIVE] in target.process.credentials.uids[:SAVED]
    if not owns and not _is_privileged(thread):
        raise error(errno.EPERM)


def _may_have_niceness(thread: Thread, target: Thread, nice: int) -> bool:
    return 20 - nice <= target.process.limits["NICE"][0] or _is_privileged(thread)


def _clamped(nice: int) -> int:
    return max(-20, min(nice, 19))


def _mask_size(thread: Thread) -> int:
    word = thread.abi.word_size
    return -(-thread.kernel.options.cpus // (8 * word)) * word


@syscall("sched_getaffinity")
def sched_getaffinity(thread: Thread, tid: Int, size: UInt, mask: Pointer) -> int:
    if size < _mask_size(thread) or size % thread.abi.word_size:
        raise error(errno.EINVAL)
    cpus = _thread_named(thread, tid).scheduling.cpus
    thread.memory.write(mask, cpus.to_bytes(_mask_size(thread), "little"))
    return _mask_size(thread)


@syscall("sched_setaffinity")
def sched_setaffinity(thread: Thread, tid: Int, size: UInt, mask: Pointer) -> None:
    asked = thread.memory.read(mask, min(size, _mask_size(thread)))
    target = _thread_named(thread, tid)
    _check_owner(thread, target)
    cpus = int.from_bytes(asked, "little") & thread.kernel.usable_cpus
    if not cpus:
        raise error(errno.EINVAL)
    target.reschedule(replace(target.scheduling, cpus=cpus))


@syscall("getcpu")
def getcpu(thread: Thread, cpu: Pointer, node: Pointer) -> None:
    for address, value in ((cpu, thread.cpu), (node, 0)):
        if address:
            thread.memory.pack("I", address, value)


@syscall("sched_getscheduler")
def sched_getscheduler(thread: Thread, tid: Int) -> int:
    scheduling = _subject(thread, tid).scheduling
    return scheduling.policy | SCHED_RESET_ON_FORK * scheduling.reset_on_fork


@syscall("sched_getparam")
def sched_getparam(thread: Thread, tid: Int, parameters: Pointer) -> None:
    _subject(thread, tid if parameters else -1)
    thread.memory.pack("i", parameters, 0)


def _set_policy(
    thread: Thread, target: Thread, policy: int, priority: int, nice: int, reset_on_fork: bool
) -> None:
    fits = 1 <= priority <= _TOP_PRIORITY if policy in _REALTIME else priority == 0
    if policy not in _POLICIES or not fits:
        raise error(errno.EINVAL)
    if policy in (*_REALTIME, SCHED_DEADLINE):
        raise Unsupported("a real-time policy", errno.EPERM)
    _check_owner(thread, target)
    old = target.scheduling
    nice = old.nice if policy == SCHED_IDLE else nice
    rises = nice < old.nice or (old.policy == SCHED_IDLE and policy != SCHED_IDLE)
    if rises and not _may_have_niceness(thread, target, nice):
        raise error(errno.EPERM)
    if old.reset_on_fork and not reset_on_fork and not _is_privileged(thread):
        raise error(errno.EPERM)
    target.reschedule(replace(old, policy=policy, nice=nice, reset_on_fork=reset_on_fork))


@syscall("sched_setscheduler")
def sched_setscheduler(thread: Thread, tid: Int, policy: Int, parameters: Pointer) -> None:
    if policy & ~SCHED_RESET_ON_FORK not in _POLICIES or tid < 0 or not parameters:
        raise error(errno.EINVAL)
    (priority,), target = thread.memory.unpack("i", parameters), _thread_named(thread, tid)
    policy, resets = policy & ~SCHED_RESET_ON_FORK, bool(policy & SCHED_RESET_ON_FORK)
    _set_policy(thread, target, policy, priority, target.scheduling.nice, resets)


@syscall("sched_setparam")
def sched_setparam(thread: Thread, tid: Int, parameters: Pointer) -> None:
    policy = sched_getscheduler(thread, tid) if parameters else -1
    sched_setscheduler(thread, tid, policy, parameters)


@syscall("sched_getattr")
def sched_getattr(thread: Thread, tid: Int, address: Pointer, size: UInt, flags: UInt) -> None:
    if not address or flags or not _ATTRIBUTES_SIZES[0] <= size <= PAGE_SIZE:
        raise error(errno.EINVAL)
    found, size = _subject(thread, tid).scheduling, min(size, _ATTRIBUTES_SIZES[1])
    data = thread.abi.pack(_ATTRIBUTES, size, found.policy, found.reset_on_fork, found.nice, 0)
    thread.memory.write(address, data.ljust(size, b"\0"))


@syscall("sched_setattr")
def sched_setattr(thread: Thread, tid: Int, address: Pointer, flags: UInt) -> None:
    memory, (least, known) = thread.memory, _ATTRIBUTES_SIZES
    if not address or flags or tid < 0:
        raise error(errno.EINVAL)
    size = memory.unpack("I", address)[0] or least
    if not least <= size <= PAGE_SIZE or any(memory.read(address, size)[known:]):
        memory.pack("I", address, known)
        raise error(errno.E2BIG)
    _, policy, flags, nice, priority = memory.unpack(_ATTRIBUTES, address)
    target = _thread_named(thread, tid)
    check_flags(flags, 0x1F, {0x60: "SCHED_FLAG_UTIL_CLAMP"})
    old, resets = target.scheduling, bool(flags & _FLAG_RESET_ON_FORK)
    if flags & _FLAG_KEEP_POLICY:
        policy, resets = old.policy, old.reset_on_fork
    if flags & _FLAG_KEEP_PARAMS:
        nice, priority = old.nice, 0
    _set_policy(thread, target, policy, priority, _clamped(nice), resets)


@syscall("sched_get_priority_min", realtime=1)
@syscall("sched_get_priority_max", realtime=_TOP_PRIORITY)
def priority_bound(thread: Thread, policy: Int, *, realtime: int) -> int:
    if policy not in _POLICIES:
        raise error(errno.EINVAL)
    return realtime if policy in _REALTIME else 0


@syscall("sched_rr_get_interval", "sched_rr_get_interval_time64")
def sched_rr_get_interval(thread: Thread, tid: Int, address: Pointer, *, time64: bool) -> None:
    _subject(thread, tid)
    kernel = thread.kernel
    write_timespec(thread, address, kernel.clock.in_ns(kernel.options.time_slice * STEP), time64)


def _chosen(thread: Thread, which: int, who: int) -> list[Thread]:
    """One thread, or all those of a group or of a user."""
    process, threads = thread.process, thread.kernel.threads.values()
    if which == _PROCESS:
        return [_thread_named(thread, who)]
    if which == _GROUP:
        found = [t for t in threads if t.process.group_id == (who or process.group_id)]
    elif which == _USER:
        user = who or process.credentials.uids[REAL]
        found = [t for t in threads if t.process.credentials.uids[REAL] == user]
    else:
        raise error(errno.EINVAL)
    return required(found or None, errno.ESRCH)


@syscall("getpriority")
def getpriority(thread: Thread, which: Int, who: Int) -> int:
    return 20 - min(target.scheduling.nice for target in _chosen(thread, which, who))


@syscall("setpriority")
def setpriority(thread: Thread, which: Int, who: Int, nice: Int) -> None:
    nice = _clamped(nice)
    for target in _chosen(thread, which, who):
        _check_owner(thread, target)
        if nice < target.scheduling.nice and not _may_have_niceness(thread, target, nice):
            raise error(errno.EACCES)
        target.reschedule(replace(target.scheduling, nice=nice))


@syscall("nice")
def nice(thread: Thread, step: Int) -> None:
    wanted = _clamped(thread.scheduling.nice + step)
    if step < 0 and not _may_have_niceness(thread, thread, wanted):
        raise error(errno.EPERM)
    thread.reschedule(replace(thread.scheduling, nice=wanted))


@syscall("ioprio_get")
def ioprio_get(thread: Thread, which: Int, who: Int) -> int:
    return min(target.scheduling.io_priority for target in _chosen(thread, which - 1, who))


@syscall("ioprio_set")
def ioprio_set(thread: Thread, which: Int, who: Int, priority: Int) -> None:
    """A guest never waits for a disk, so there is no queue for this to order."""
    kind, level = divmod(priority, 1 << _IO_CLASS_SHIFT)
    levels = {_IO_NONE: 1, _IO_REALTIME: 8, _IO_BEST_EFFORT: 8, _IO_IDLE: 1 << _IO_CLASS_SHIFT}
    if kind == _IO_REALTIME and not _is_privileged(thread):
        raise error(errno.EPERM)
    if level >= levels.get(kind, 0):
        raise error(errno.EINVAL)
    for target in _chosen(thread, which - 1, who):
        _check_owner(thread, target)
        target.scheduling = replace(target.scheduling, io_priority=priority)
