"""Runs the thread of one core after another, and lets time pass when none can run.

A turn is counted in instructions and the kernel's work, and timers follow the guests' clock, so
the order depends on nothing but the guests and their input.
"""

import time

from blockwatt.engine.linux.abi.signals import bit
from blockwatt.engine.linux.common.clock import STEP
from blockwatt.engine.linux.leftovers import Leftovers
from blockwatt.engine.linux.outside import Outside
from blockwatt.engine.linux.process.joins import note_joins
from blockwatt.engine.linux.process.limits import enforce_cpu_limit
from blockwatt.engine.linux.process.tasks import Kernel, Thread
from blockwatt.engine.linux.processor import Processor
from blockwatt.engine.linux.profiling.spins import Spins
from blockwatt.engine.linux.signals.delivery import deliver_signals
from blockwatt.engine.waits import WaitKind

#: Blocks that a thread may run past its turn to finish a load-exclusive and its store.
_GRACE_BLOCKS = 8
#: A shorter slice is for stopping threads often, which a look at their loops would undo.
_SHORTEST_SLICE_LOOKED_AT = 1000
#: While something waits for time to pass, this many calls take at least that long.
_CALLS_PACED, _PACED_TIME = 100, 50_000 * STEP


class Scheduler:
    def __init__(self, kernel: Kernel, processor: Processor, outside: Outside) -> None:
        self._kernel = kernel
        self._clock = kernel.clock
        self._cores = kernel.cores
        self._processor = processor
        self._outside = outside
        self._leftovers = Leftovers(kernel)
        self._spins = Spins(kernel, self._run_for)
        self._kill_bit = bit(kernel.abi.signals["SIGKILL"])
        self._calls = self._paced = 0
        #: The instructions and the idle time so far, when a thread last ran any.
        self._quiet_since = 0, 0

    def run(self) -> None:
        """Returns when no thread is left, or none can ever run again."""
        try:
            self._run_all()
        finally:
            # A run that is stopped while it waits for input has no wake to tell of that time.
            instructions, idle_ns = self._quiet_since
            if instructions == self._clock.instructions and (ns := self._clock.idle_ns - idle_ns):
                self._kernel.profiler.waits.let_pass(WaitKind.OUTSIDE, ns, ns)

    def _run_all(self) -> None:
        kernel, cores = self._kernel, self._cores
        while kernel.threads:
            thread = cores.begin()
            if thread is None:
                if not self._idle():
                    return
                continue
            thread.queued = False
            held = thread.tracer and not thread.pending.bits & self._kill_bit
            if thread.ended or thread.process.stopped or held:
                cores.leave()
            else:
                self._run(thread)
                self._stop(thread)

    def _idle(self) -> bool:
        clock, outside = self._clock, self._outside
        if self._quiet_since[0] != clock.instructions:
            self._quiet_since = clock.instructions, clock.idle_ns
        due_ns = clock.next_due_ns()
        gap_ns = None if due_ns is None else max(due_ns - clock.core_ns, 0)
        in_step = gap_ns is not None and clock.core_ns < self._kernel.filesystem.real_time_until_ns
        if in_step or outside.is_awaited():
            self._leftovers.at_work()
            outside.await_input(gap_ns, self._processor.idle)
        elif gap_ns is None:
            return False
        elif self._kernel.exit_status is not None and self._leftovers.only_sleep():
            self._leftovers.end()
        else:
            self._processor.idle(gap_ns)
            if time.monotonic() >= outside.next_poll_s:
                outside.serve()
        clock.fire_due()
        return True

    def _run(self, thread: Thread) -> None:
        """Until its turn or its core's quantum is over, or it cannot go on."""
        clock, cores, processor, spins = self._clock, self._cores, self._processor, self._spins
        processor.take_up(thread)
        instructions, loop_pc, in_own_code = clock.instructions, None, False
        enforce_cpu_limit(thread.process)
        if spins.spinning:
            spins.resumed(thread)
        while self._can_run(thread):
            if clock.time >= cores.until:
                # Run on from a call, it would always stop just when it has the lock it waited for.
                if in_own_code and cores.until and cores.has_others:
                    loop_pc = self._wind_up(thread)
                break
            in_own_code = not processor.execute(thread, cores.until)
            if not in_own_code:
                self._calls += 1
                if self._calls % _CALLS_PACED == 0:
                    self._pace_calls(thread)
        if not thread.wait:
            cores.charge_work()
        if thread.unjoined and not thread.ended:
            note_joins(thread)
        if loop_pc is not None or thread.yields or spins.spinning:
            spins.stopped(thread, clock.instructions - instructions, loop_pc)

    def _wind_up(self, thread: Thread) -> int | None:
        """Its time is up. Gives where it spins, if it seems to."""
        looks = self._kernel.options.time_slice >= _SHORTEST_SLICE_LOOKED_AT
        loop_pc = self._spins.find_loop(thread) if looks else None
        for _ in range(_GRACE_BLOCKS):
            if not (self._may_overrun(thread) and self._processor.is_in_exclusive_pair()):
                break
            self._processor.execute(thread, self._clock.time + 1)
        return None if thread.wait or thread.ended else loop_pc

    def _run_for(self, thread: Thread, instructions: int) -> bool:
        until = self._clock.time + instructions * self._clock.step
        while self._clock.time < until:
            if not self._may_overrun(thread) or self._processor.execute(thread, until):
                return False
        return not thread.yields

    def _may_overrun(self, thread: Thread) -> bool:
        return bool(self._cores.until) and self._can_run(thread)

    def _stop(self, thread: Thread) -> None:
        yields, thread.yields = thread.yields, False
        if thread.wait:
            thread.usage.waits += 1
            self._outside.watch(thread, thread.wait)
        # A timer may have woken it already.
        waits = thread.wait and not thread.queued
        thread.queued = not (waits or thread.ended or thread.process.stopped)
        if not thread.queued:
            self._cores.leave()
        elif self._cores.pause(yields and not thread.wait) and not thread.wait:
            thread.usage.preemptions += 1
            thread.was_preempted = True

    def _pace_calls(self, thread: Thread) -> None:
        """A loop that reads the clock moves it so little that others would wait for ever."""
        clock = self._clock
        lack = self._paced + _PACED_TIME - self._cores.busy_time
        if lack > 0 and (self._cores.has_others or clock.next_due_ns() is not None):
            thread.spend(lack)
            clock.fire_due()
        self._paced = self._cores.busy_time

    def _can_run(self, thread: Thread) -> bool:
        if thread.wait or thread.ended:
            return False
        if time.monotonic() >= self._outside.next_poll_s:
            self._outside.serve()
        if thread.fault or thread.saved_blocked is not None or thread.has_signal():
            deliver_signals(thread)
        return not thread.ended and not thread.process.stopped
