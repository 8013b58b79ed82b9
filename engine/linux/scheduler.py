"""Decides which thread runs, and for how long.

A turn is counted in instructions and system calls, and timers follow the guest's clock, so the
order depends on nothing but the guests and their input.
"""

import time

from blockwatt.engine.linux.abi.signals import bit
from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.core import Core
from blockwatt.engine.linux.leftovers import Leftovers
from blockwatt.engine.linux.outside import Outside
from blockwatt.engine.linux.process.limits import enforce_cpu_limit
from blockwatt.engine.linux.process.tasks import Kernel, Thread
from blockwatt.engine.linux.process.turns import FULL_WEIGHT
from blockwatt.engine.linux.signals.delivery import deliver_signals

#: Blocks that a thread may run past its turn to finish a load-exclusive and its store.
_GRACE_BLOCKS = 8
#: What a system call takes of a turn, in instructions. No count includes them.
_CALL_COST = 2000
#: The clock is held against the cost of this many calls at a time.
_CALLS_PACED = 1000


class Scheduler:
    def __init__(self, kernel: Kernel, core: Core, outside: Outside) -> None:
        self._kernel = kernel
        self._clock = kernel.clock
        self._core = core
        self._outside = outside
        self._leftovers = Leftovers(kernel)
        self._kill_bit = bit(kernel.abi.signals["SIGKILL"])
        self._calls = 0
        self._paced_ns = 0

    def run(self) -> None:
        """Returns when no thread is left, or none can ever run again."""
        kernel = self._kernel
        while kernel.threads:
            if not kernel.runnable:
                if not self._idle():
                    return
                continue
            thread = kernel.runnable.pop()
            thread.queued = False
            held = thread.tracer and not thread.pending.bits & self._kill_bit
            if not thread.ended and not thread.process.stopped and not held:
                self._take_turn(thread)

    def _idle(self) -> bool:
        clock, outside = self._clock, self._outside
        due_ns = clock.next_due_ns()
        gap_ns = None if due_ns is None else max(due_ns - clock.now_ns, 0)
        in_step = gap_ns is not None and clock.now_ns < self._kernel.filesystem.real_time_until_ns
        if in_step or outside.is_awaited():
            self._leftovers.at_work()
            waited_s = outside.serve("waiting", 1.0 if gap_ns is None else gap_ns / NS_PER_S)
            waited_ns = int(waited_s * NS_PER_S)
            self._core.idle(waited_ns if gap_ns is None else min(waited_ns, gap_ns))
        elif gap_ns is None:
            return False
        elif self._kernel.exit_status is not None and self._leftovers.only_sleep():
            self._leftovers.end()
        else:
            self._core.idle(gap_ns)
            if time.monotonic() >= outside.next_poll_s:
                outside.serve()
        clock.fire_due()
        return True

    def _take_turn(self, thread: Thread) -> None:
        kernel, clock, core = self._kernel, self._clock, self._core
        core.take_up(thread)
        thread.turn_end = clock.end_of_turn(kernel.options.time_slice)
        grace, start, first_call = _GRACE_BLOCKS, clock.instructions, self._calls
        enforce_cpu_limit(thread.process)
        while self._can_run(thread):
            if clock.instructions < thread.turn_end:
                if core.execute(thread, thread.turn_end - clock.instructions):
                    thread.turn_end -= _CALL_COST
                    self._calls += 1
                    if self._calls % _CALLS_PACED == 0:
                        self._pace_calls()
            elif grace and kernel.runnable and core.is_in_exclusive_pair():
                grace -= 1
                core.execute(thread, 1)
            else:
                break
        self._end_turn(thread, clock.instructions - start + _CALL_COST * (self._calls - first_call))

    def _end_turn(self, thread: Thread, spent: int) -> None:
        options, runnable = self._kernel.options, self._kernel.runnable
        # While each thread could have a core of its own, niceness makes no difference.
        weight = thread.scheduling.weight if len(runnable) >= options.cpus else FULL_WEIGHT
        thread.served += spent * FULL_WEIGHT // weight
        if thread.wait:
            thread.usage.waits += 1
            self._outside.watch(thread, thread.wait)
            return
        if thread.turn_end <= 0:
            thread.served = max(thread.served + options.time_slice, runnable.least_served)
        thread.usage.preemptions += bool(runnable)
        thread.wake()

    def _pace_calls(self) -> None:
        """A loop of calls runs so few instructions that a timer would take for ever to be due."""
        clock = self._clock
        if (due_ns := clock.next_due_ns()) is not None:
            end_ns = min(due_ns, self._paced_ns + clock.duration_ns(_CALLS_PACED * _CALL_COST))
            if end_ns > clock.now_ns:
                self._core.idle(end_ns - clock.now_ns)
                clock.fire_due()
        self._paced_ns = clock.now_ns

    def _can_run(self, thread: Thread) -> bool:
        if thread.wait or thread.ended:
            return False
        if time.monotonic() >= self._outside.next_poll_s:
            self._outside.serve()
        if thread.fault or thread.saved_blocked is not None or thread.has_signal():
            deliver_signals(thread)
        return not thread.ended and not thread.process.stopped
