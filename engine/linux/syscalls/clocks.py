"""System calls that read clocks and sleep. No clock can be set."""

import errno

from blockwatt.engine.linux.common.clock import CLOCK_TICKS_PER_S, NS_PER_S
from blockwatt.engine.linux.common.errors import Interrupted, Unsupported, error, required
from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.process.credentials import Capability
from blockwatt.engine.linux.process.tasks import IntervalTimer, Process, Thread
from blockwatt.engine.linux.process.timers import set_timer
from blockwatt.engine.linux.syscalls.common import timespec
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, syscall

TIMER_ABSTIME = 1
_PROCESS_CPU, _THREAD_CPU = 2, 3
#: An id that `clock_getcpuclockid` makes is the inverted PID, shifted left by 3, and these bits.
_PER_THREAD, _DESCRIPTOR = 4, 3
#: The raw and the coarse clocks can only be read.
_WITHOUT_TIMERS = (4, 5, 6)
_ALARM_CLOCKS = (8, 9)
#: What `adjtimex` tells of a clock that nothing adjusts.
_TIME_ERROR, _STA_UNSYNC, _LARGEST_ERROR_US, _TOLERANCE = 5, 0x40, 16_000_000, 500 << 16
_ADJ_OFFSET_SS_READ = 0xA001


def cpu_clock_owner(thread: Thread, clock_id: int) -> Thread | Process | None:
    """Whose CPU time moves the clock; None for a wall clock."""
    if clock_id == _THREAD_CPU:
        return thread
    if clock_id >= 0:
        return thread.process if clock_id == _PROCESS_CPU else None
    number = ~(clock_id >> 3)
    if clock_id & _DESCRIPTOR == _DESCRIPTOR:
        raise error(errno.EINVAL)
    if not clock_id & _PER_THREAD:
        return required(thread.kernel.processes.get(number or thread.process.pid), errno.EINVAL)
    owner = thread.kernel.threads.get(number or thread.tid)
    if owner is None or owner.process is not thread.process:
        raise error(errno.EINVAL)
    return owner


def read_clock(thread: Thread, clock_id: int) -> int:
    clock = thread.kernel.clock
    if owner := cpu_clock_owner(thread, clock_id):
        thread.kernel.profiler.kernel.did("CPU clock")
        return clock.in_ns(owner.cpu_time)
    return timespec.clock_origin_ns(clock_id) + clock.now_ns


def check_timer_clock(thread: Thread, clock_id: int) -> None:
    read_clock(thread, clock_id)
    if clock_id in _WITHOUT_TIMERS:
        raise error(errno.EOPNOTSUPP)
    if clock_id in _ALARM_CLOCKS and not thread.process.credentials.can(Capability.WAKE_ALARM):
        raise error(errno.EPERM)


@syscall("clock_gettime", "clock_gettime64")
def clock_gettime(thread: Thread, clock_id: Int, address: Pointer, *, time64: bool) -> None:
    thread.clock_readings += 1
    timespec.write_timespec(thread, address, read_clock(thread, clock_id), time64)


@syscall("clock_getres", "clock_getres_time64")
def clock_getres(thread: Thread, clock_id: Int, address: Pointer, *, time64: bool) -> None:
    read_clock(thread, clock_id)
    if address:
        timespec.write_timespec(thread, address, 1, time64)


@syscall("gettimeofday")
def gettimeofday(thread: Thread, address: Pointer, zone: Pointer) -> None:
    thread.clock_readings += 1
    if address:
        timespec.write_timeval(thread, address, thread.kernel.clock.realtime_ns)
    if zone:
        thread.memory.pack("ii", zone, 0, 0)


@syscall("time")
def time(thread: Thread, address: Pointer) -> int:
    thread.clock_readings += 1
    seconds = thread.kernel.clock.realtime_ns // NS_PER_S
    if address:
        thread.memory.pack("l", address, seconds)
    return seconds


def _refuse_setting() -> Unsupported:
    return Unsupported("setting the clock", errno.EPERM)


@syscall("clock_settime", "clock_settime64")
def clock_settime(thread: Thread, clock_id: Int, address: Pointer, *, time64: bool) -> None:
    owner = cpu_clock_owner(thread, clock_id)
    if clock_id > timespec.CLOCK_REALTIME:
        raise error(errno.EINVAL)
    timespec.read_timespec(thread, address, time64)
    raise error(errno.EPERM) if owner else _refuse_setting()


@syscall("settimeofday")
def settimeofday(thread: Thread, address: Pointer, zone: Pointer) -> None:
    if address:
        timespec.read_timeval(thread, address)
    if zone:
        thread.memory.unpack("ii", zone)
    raise _refuse_setting()


@syscall("clock_adjtime", "clock_adjtime64")
@syscall("adjtimex", clock_id=timespec.CLOCK_REALTIME)
def clock_adjtime(thread: Thread, clock_id: Int, address: Pointer, *, time64: bool) -> int:
    (modes,) = thread.memory.unpack("I", address)
    now = divmod(read_clock(thread, clock_id) // 1000, 10**6)
    if clock_id != timespec.CLOCK_REALTIME:
        raise error(errno.EOPNOTSUPP)
    if modes not in (0, _ADJ_OFFSET_SS_READ):
        raise _refuse_setting()
    errors, tick_us = (_LARGEST_ERROR_US,) * 2, 10**6 // CLOCK_TICKS_PER_S
    fields = (modes, 0, 0, *errors, _STA_UNSYNC, 2, 1, _TOLERANCE, *now, tick_us, *[0] * 9)
    # The ints among them are padded to the width of the others.
    thread.memory.pack("20qi" if time64 else "20li", address, *fields)
    return _TIME_ERROR


async def _sleep_on_cpu(thread: Thread, owner: Thread | Process, due_ns: int) -> None:
    passed = WaitQueue()
    timer = IntervalTimer(passed.wake, owner)
    set_timer(thread.process, timer, due_ns, 0)
    try:
        await thread.wait_for(
            lambda: timer.due_ns is None or None, [passed], "CPU time to pass", restart=False
        )
    finally:
        set_timer(thread.process, timer, None, 0)


def _note_deadline(thread: Thread, due_ns: int) -> None:
    """Even one that had passed, since on a faster device it would not have."""
    kernel, deadline = thread.kernel, (thread.clock_readings, due_ns)
    if thread.waited:
        thread.waited.deadline = deadline
    else:
        kernel.profiler.waits.meet_deadline(*deadline, kernel.clock.now_ns, 0)


@syscall("clock_nanosleep", "clock_nanosleep_time64")
@syscall("nanosleep", clock_id=timespec.CLOCK_MONOTONIC, flags=0)
async def clock_nanosleep(
    thread: Thread, clock_id: Int, flags: Int, request: Pointer, left: Pointer, *, time64: bool
) -> None:
    check_timer_clock(thread, clock_id)
    owner, absolute = cpu_clock_owner(thread, clock_id), flags & TIMER_ABSTIME
    if owner is thread:
        raise error(errno.EOPNOTSUPP if clock_id == _THREAD_CPU else errno.EINVAL)
    now_ns, time_ns = read_clock(thread, clock_id), timespec.read_timespec(thread, request, time64)
    due_ns = time_ns if absolute else now_ns + time_ns
    thread.end_turn()
    try:
        if owner:
            await _sleep_on_cpu(thread, owner, due_ns)
        else:
            deadline_ns = due_ns - timespec.clock_origin_ns(clock_id)
            await thread.wait_for(
                lambda: None, [], "a time", deadline_ns=deadline_ns, restart=False
            )
            if absolute:
                _note_deadline(thread, deadline_ns)
    except Interrupted:
        if left and not absolute:
            left_ns = max(due_ns - read_clock(thread, clock_id), 0)
            timespec.write_timespec(thread, left, left_ns, time64)
        raise
