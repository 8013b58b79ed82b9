"""System calls on scheduling. All threads take equal turns, whatever they ask for."""

import errno

from blockwatt.engine.linux.common.errors import check_flags, error
from blockwatt.engine.linux.process.tasks import Process, Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.common.timespec import write_timespec
from blockwatt.engine.linux.syscalls.identity import process_named

_PRIO_PROCESS = 0
_ORDINARY_POLICIES, _REALTIME_POLICIES = (0, 3, 5), (1, 2)
_MEMBARRIER_COMMANDS = 0x7F


@syscall("sched_yield")
def sched_yield(thread: Thread) -> None:
    thread.end_turn()


def _all_cpus(thread: Thread) -> int:
    return (1 << thread.kernel.options.cpus) - 1


def _mask_size(thread: Thread) -> int:
    word = thread.abi.word_size
    return -(-thread.kernel.options.cpus // (8 * word)) * word


@syscall("sched_getaffinity")
def sched_getaffinity(thread: Thread, pid: Int, size: UInt, mask: Pointer) -> int:
    if size < _mask_size(thread) or size % thread.abi.word_size:
        raise error(errno.EINVAL)
    cpus = process_named(thread, pid).affinity or _all_cpus(thread)
    thread.memory.write(mask, cpus.to_bytes(_mask_size(thread), "little"))
    return _mask_size(thread)


@syscall("sched_setaffinity")
def sched_setaffinity(thread: Thread, pid: Int, size: UInt, mask: Pointer) -> None:
    process = process_named(thread, pid)
    asked = thread.memory.read(mask, min(size, _mask_size(thread)))
    cpus = int.from_bytes(asked, "little") & _all_cpus(thread)
    if not cpus:
        raise error(errno.EINVAL)
    process.affinity = cpus


@syscall("getcpu")
def getcpu(thread: Thread, cpu: Pointer, node: Pointer) -> None:
    for address in filter(None, (cpu, node)):
        thread.memory.pack("I", address, 0)


def _subject(thread: Thread, pid: int) -> Process:
    if pid < 0:
        raise error(errno.EINVAL)
    return process_named(thread, pid)


@syscall("sched_getscheduler")
def sched_getscheduler(thread: Thread, pid: Int) -> int:
    _subject(thread, pid)
    return _ORDINARY_POLICIES[0]


@syscall("sched_getparam")
def sched_getparam(thread: Thread, pid: Int, parameters: Pointer) -> None:
    _subject(thread, pid)
    thread.memory.pack("i", parameters, 0)


@syscall("sched_setscheduler")
@syscall("sched_setparam", policy=_ORDINARY_POLICIES[0])
def sched_setscheduler(thread: Thread, pid: Int, policy: Int, parameters: Pointer) -> None:
    if policy not in _ORDINARY_POLICIES:
        raise error(errno.EPERM if policy in _REALTIME_POLICIES else errno.EINVAL)
    _subject(thread, pid)
    if thread.memory.unpack("i", parameters)[0]:
        raise error(errno.EINVAL)


@syscall("sched_get_priority_min", realtime=1)
@syscall("sched_get_priority_max", realtime=99)
def priority_bound(thread: Thread, policy: Int, *, realtime: int) -> int:
    if policy not in _ORDINARY_POLICIES + _REALTIME_POLICIES:
        raise error(errno.EINVAL)
    return realtime if policy in _REALTIME_POLICIES else 0


@syscall("sched_rr_get_interval", "sched_rr_get_interval_time64")
def sched_rr_get_interval(thread: Thread, pid: Int, address: Pointer, *, time64: bool) -> None:
    _subject(thread, pid)
    kernel = thread.kernel
    write_timespec(thread, address, kernel.clock.duration_ns(kernel.options.time_slice), time64)


def _priority_holder(thread: Thread, which: int, who: int) -> Process:
    if which not in range(3):
        raise error(errno.EINVAL)
    return process_named(thread, who if which == _PRIO_PROCESS else 0)


@syscall("getpriority")
def getpriority(thread: Thread, which: Int, who: Int) -> int:
    return 20 - _priority_holder(thread, which, who).nice


@syscall("setpriority")
def setpriority(thread: Thread, which: Int, who: Int, nice: Int) -> None:
    _priority_holder(thread, which, who).nice = max(-20, min(nice, 19))


@syscall("nice")
def nice(thread: Thread, step: Int) -> None:
    setpriority(thread, _PRIO_PROCESS, 0, thread.process.nice + step)


@syscall("membarrier")
def membarrier(thread: Thread, command: Size) -> int:
    """There is one processor, so every barrier has happened already."""
    check_flags(command, _MEMBARRIER_COMMANDS)
    return 0 if command else _MEMBARRIER_COMMANDS
