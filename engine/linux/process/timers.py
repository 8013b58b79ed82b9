"""Timers that raise signals: `alarm`, `setitimer` and `timer_create`."""

from blockwatt.engine.linux.process.tasks import IntervalTimer, Process

#: A timer on CPU time is looked at this seldom at least, as by a kernel's tick.
_TICK_NS = 1_000_000
#: Shorter periods count as overruns, so that a waiting guest cannot flood the scheduler.
_SHORTEST_PERIOD_NS = 10_000


def timer_now_ns(process: Process, timer: IntervalTimer) -> int:
    clock = process.kernel.clock
    if timer.cpu_of is None:
        return clock.now_ns
    return clock.in_ns(process.user_time if timer.user_only else timer.cpu_of.cpu_time)


def remaining_ns(process: Process, timer: IntervalTimer) -> int:
    return 0 if timer.due_ns is None else max(timer.due_ns - timer_now_ns(process, timer), 1)


def set_timer(process: Process, timer: IntervalTimer, due_ns: int | None, interval_ns: int) -> None:
    """`due_ns` is on the timer's own clock; None stops it."""
    if timer.timer:
        timer.timer.cancel()
    timer.due_ns, timer.interval_ns, timer.timer = due_ns, interval_ns, None
    timer.series = object() if interval_ns and not timer.cpu_of else None
    _schedule(process, timer, 0)


def _schedule(process: Process, timer: IntervalTimer, at_least_ns: int) -> None:
    if timer.due_ns is not None:
        clock = process.kernel.clock
        # A process's CPU time can pass on all cores at once.
        cores = process.kernel.options.cpus if isinstance(timer.cpu_of, Process) else 1
        delay_ns = -(-max(remaining_ns(process, timer), at_least_ns) // cores)
        timer.timer = clock.call_at(
            clock.now_ns + delay_ns, lambda: _check(process, timer), timer.series
        )


def _check(process: Process, timer: IntervalTimer) -> None:
    assert timer.due_ns is not None
    late_ns = timer_now_ns(process, timer) - timer.due_ns
    if late_ns < 0:
        _schedule(process, timer, _TICK_NS)
        return
    if timer.interval_ns:
        timer.overruns = late_ns // timer.interval_ns
        timer.due_ns += (timer.overruns + 1) * timer.interval_ns
    else:
        timer.due_ns, timer.overruns = None, 0
    _schedule(process, timer, _SHORTEST_PERIOD_NS)
    timer.expire()


def delete_timer(process: Process, key: int | str) -> None:
    set_timer(process, process.timers.pop(key), None, 0)
