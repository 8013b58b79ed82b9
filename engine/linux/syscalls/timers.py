"""System calls on timers that raise signals."""

import errno
import itertools

from blockwatt.engine.linux.abi.signals import SignalInfo, bit
from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.process import timers
from blockwatt.engine.linux.process.signalling import send_signal
from blockwatt.engine.linux.process.tasks import IntervalTimer, Process, Thread
from blockwatt.engine.linux.syscalls.clocks import TIMER_ABSTIME, check_timer_clock, cpu_clock_owner
from blockwatt.engine.linux.syscalls.common import timespec
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, UInt, syscall
from blockwatt.engine.linux.syscalls.signals import check_signal

_ITIMER_SIGNALS = ("SIGALRM", "SIGVTALRM", "SIGPROF")
SIGEV_SIGNAL, SIGEV_NONE, SIGEV_THREAD, _SIGEV_THREAD_ID = 0, 1, 2, 4
_MAX_TIMERS = 4096


def _spender(process: Process, info: SignalInfo) -> Thread | None:
    """The signal of a CPU timer goes to the running thread if it can: profilers count on that."""
    running = process.kernel.current
    takes_it = running and running in process.threads and not running.blocked & bit(info.number)
    return running if takes_it else None


def _itimer(thread: Thread, which: int) -> IntervalTimer:
    if which not in range(len(_ITIMER_SIGNALS)):
        raise error(errno.EINVAL)
    process, name = thread.process, _ITIMER_SIGNALS[which]
    info = SignalInfo(thread.abi.signals[name])
    if which:
        timer = IntervalTimer(lambda: send_signal(process, info, _spender(process, info)), process)
        timer.user_only = name == "SIGVTALRM"
    else:
        timer = IntervalTimer(lambda: send_signal(process, info))
    return process.timers.setdefault(name, timer)


def _start(thread: Thread, timer: IntervalTimer, delay_ns: int | None, interval_ns: int) -> None:
    due_ns = None if delay_ns is None else timers.timer_now_ns(thread.process, timer) + delay_ns
    timers.set_timer(thread.process, timer, due_ns, interval_ns)


@syscall("alarm")
def alarm(thread: Thread, seconds: UInt) -> int:
    timer = _itimer(thread, 0)
    left_ns = timers.remaining_ns(thread.process, timer)
    _start(thread, timer, seconds * NS_PER_S or None, 0)
    return left_ns and max((left_ns + NS_PER_S // 2) // NS_PER_S, 1)


@syscall("getitimer")
def getitimer(thread: Thread, which: Int, address: Pointer) -> None:
    timer = _itimer(thread, which)
    timespec.write_timeval(thread, address, timer.interval_ns)
    left_ns, second = timers.remaining_ns(thread.process, timer), address + 2 * thread.abi.word_size
    timespec.write_timeval(thread, second, left_ns and max(left_ns, 1000))


@syscall("setitimer")
def setitimer(thread: Thread, which: Int, new: Pointer, old: Pointer) -> None:
    timer, interval_ns, delay_ns = _itimer(thread, which), 0, 0
    if new:
        interval_ns = timespec.read_timeval(thread, new)
        delay_ns = timespec.read_timeval(thread, new + 2 * thread.abi.word_size)
    if old:
        getitimer(thread, which, old)
    _start(thread, timer, delay_ns or None, interval_ns if delay_ns else 0)


@syscall("timer_create")
def timer_create(thread: Thread, clock_id: Int, event: Pointer, address: Pointer) -> None:
    process, abi = thread.process, thread.abi
    check_timer_clock(thread, clock_id)
    if len(process.timers) >= _MAX_TIMERS:
        raise error(errno.EAGAIN)
    timer_id = next(key for key in itertools.count() if key not in process.timers)
    value, number, how, tid = timer_id, abi.signals["SIGALRM"], SIGEV_SIGNAL, 0
    if event:
        value, number, how, tid = thread.memory.unpack("Liii", event)
    target = thread.kernel.threads.get(tid) if how == _SIGEV_THREAD_ID else None
    if how not in (SIGEV_SIGNAL, SIGEV_NONE, SIGEV_THREAD) and target not in process.threads:
        raise error(errno.EINVAL)
    if how != SIGEV_NONE:
        check_signal(thread, number)

    sent, missed = SignalInfo(0), 0

    def expire() -> None:
        nonlocal sent, missed
        queues = (pending.queue for pending in process.all_pending)
        # A timer has at most one signal pending, which counts those that it stands for.
        queue = next((queue for queue in queues if sent in queue), None)
        missed = timer.overruns = timer.overruns + (missed + 1 if queue else 0)
        details = abi.pack("iiL", timer_id, min(missed, 2**31 - 1), value)
        earlier, sent = sent, SignalInfo(number, abi.si_timer, details)
        if queue:
            queue[queue.index(earlier)] = sent
        elif how != SIGEV_NONE and not (target and target.ended):
            send_signal(
                process, sent, target or (_spender(process, sent) if timer.cpu_of else None)
            )

    timer = IntervalTimer(expire, cpu_clock_owner(thread, clock_id), clock_id)
    thread.memory.pack("i", address, timer_id)
    process.timers[timer_id] = timer


def _timer(thread: Thread, timer_id: int) -> IntervalTimer:
    return required(thread.process.timers.get(timer_id), errno.EINVAL)


@syscall("timer_gettime", "timer_gettime64")
def timer_gettime(thread: Thread, timer_id: Int, address: Pointer, *, time64: bool) -> None:
    timer = _timer(thread, timer_id)
    left_ns = timers.remaining_ns(thread.process, timer)
    timespec.write_itimerspec(thread, address, timer.interval_ns, left_ns, time64)


@syscall("timer_settime", "timer_settime64")
def timer_settime(
    thread: Thread, timer_id: Int, flags: Int, new: Pointer, old: Pointer, *, time64: bool
) -> None:
    if not new:
        raise error(errno.EINVAL)
    timer = _timer(thread, timer_id)
    interval_ns, time_ns = timespec.read_itimerspec(thread, new, time64)
    if old:
        timer_gettime(thread, timer_id, old, time64=time64)
    if isinstance(timer.cpu_of, Thread) and timer.cpu_of.ended:
        raise error(errno.ESRCH)
    timer.overruns = 0
    if not time_ns or not flags & TIMER_ABSTIME:
        _start(thread, timer, time_ns or None, interval_ns if time_ns else 0)
    else:
        origin_ns = 0 if timer.cpu_of else timespec.clock_origin_ns(timer.clock_id)
        timers.set_timer(thread.process, timer, time_ns - origin_ns, interval_ns)


@syscall("timer_getoverrun")
def timer_getoverrun(thread: Thread, timer_id: Int) -> int:
    return min(_timer(thread, timer_id).overruns, 2**31 - 1)


@syscall("timer_delete")
def timer_delete(thread: Thread, timer_id: Int) -> None:
    _timer(thread, timer_id)
    timers.delete_timer(thread.process, timer_id)
