"""System calls that read clocks and sleep."""

import errno

from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.errors import Interrupted, error, required
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common import timespec
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, syscall

TIMER_ABSTIME = 1
_PROCESS_CPU, _THREAD_CPU = 2, 3
#: In the id that `clock_getcpuclockid` makes, which is the inverted PID shifted left by 3.
_PER_THREAD = 4


def is_cpu_clock(clock_id: int) -> bool:
    return clock_id < 0 or clock_id in (_PROCESS_CPU, _THREAD_CPU)


def _cpu_instructions(thread: Thread, clock_id: int) -> int:
    kernel, owner = thread.kernel, ~(clock_id >> 3) if clock_id < 0 else 0
    per_thread = clock_id & _PER_THREAD if clock_id < 0 else clock_id == _THREAD_CPU
    if per_thread:
        return required(kernel.threads.get(owner or thread.tid), errno.EINVAL).instructions
    return required(kernel.processes.get(owner or thread.process.pid), errno.EINVAL).instructions


def read_clock(thread: Thread, clock_id: int) -> int:
    clock = thread.kernel.clock
    if is_cpu_clock(clock_id):
        return clock.duration_ns(_cpu_instructions(thread, clock_id))
    return timespec.clock_origin_ns(clock_id) + clock.now_ns


@syscall("clock_gettime", "clock_gettime64")
def clock_gettime(thread: Thread, clock_id: Int, address: Pointer, *, time64: bool) -> None:
    timespec.write_timespec(thread, address, read_clock(thread, clock_id), time64)


@syscall("clock_getres", "clock_getres_time64")
def clock_getres(thread: Thread, clock_id: Int, address: Pointer, *, time64: bool) -> None:
    read_clock(thread, clock_id)
    if address:
        timespec.write_timespec(thread, address, 1, time64)


@syscall("gettimeofday")
def gettimeofday(thread: Thread, address: Pointer, zone: Pointer) -> None:
    if address:
        timespec.write_timeval(thread, address, thread.kernel.clock.realtime_ns)
    if zone:
        thread.memory.pack("ii", zone, 0, 0)


@syscall("time")
def time(thread: Thread, address: Pointer) -> int:
    seconds = thread.kernel.clock.realtime_ns // NS_PER_S
    if address:
        thread.memory.pack("l", address, seconds)
    return seconds


@syscall("clock_settime", "clock_settime64", "settimeofday", "adjtimex", "clock_adjtime")
def set_clock(thread: Thread) -> int:
    raise error(errno.EPERM)


@syscall("clock_nanosleep", "clock_nanosleep_time64")
@syscall("nanosleep", clock_id=timespec.CLOCK_MONOTONIC, flags=0)
async def clock_nanosleep(
    thread: Thread, clock_id: Int, flags: Int, request: Pointer, left: Pointer, *, time64: bool
) -> None:
    clock, absolute = thread.kernel.clock, flags & TIMER_ABSTIME
    origin_ns = timespec.clock_origin_ns(clock_id)
    time_ns = timespec.read_timespec(thread, request, time64)
    deadline_ns = time_ns - origin_ns if absolute else clock.now_ns + time_ns
    thread.end_turn()
    try:
        await thread.wait_for(lambda: None, [], "a time", deadline_ns=deadline_ns, restart=False)
    except Interrupted:
        if left and not absolute:
            timespec.write_timespec(thread, left, deadline_ns - clock.now_ns, time64)
        raise
