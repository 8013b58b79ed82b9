"""Decides which thread runs, and for how long.

A turn is a fixed number of instructions, and timers follow the guest's clock, so the order
depends on nothing but the guests and their input.
"""

import time

from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.core import Core
from blockwatt.engine.linux.outside import Outside
from blockwatt.engine.linux.process.tasks import Kernel, Thread
from blockwatt.engine.linux.signals.delivery import deliver_signals

#: Blocks that a thread may run past its turn to finish a load-exclusive and its store.
_GRACE_BLOCKS = 8


class Scheduler:
    def __init__(self, kernel: Kernel, core: Core, outside: Outside) -> None:
        self._kernel = kernel
        self._clock = kernel.clock
        self._core = core
        self._outside = outside

    def run(self) -> None:
        """Returns when no thread is left, or none can ever run again."""
        kernel = self._kernel
        while kernel.threads:
            if not kernel.runnable:
                if not self._idle():
                    return
                continue
            thread = kernel.runnable.popleft()
            thread.queued = False
            if not thread.ended and not thread.process.stopped:
                self._take_turn(thread)

    def _idle(self) -> bool:
        clock, outside = self._clock, self._outside
        due_ns = clock.next_due_ns()
        gap_ns = None if due_ns is None else max(due_ns - clock.now_ns, 0)
        in_step = gap_ns is not None and clock.now_ns < self._kernel.filesystem.real_time_until_ns
        if in_step or outside.is_awaited():
            waited_s = outside.serve("waiting", 1.0 if gap_ns is None else gap_ns / NS_PER_S)
            waited_ns = int(waited_s * NS_PER_S)
            self._core.idle(waited_ns if gap_ns is None else min(waited_ns, gap_ns))
        elif gap_ns is None:
            return False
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
        grace = _GRACE_BLOCKS
        while self._can_run(thread):
            if clock.instructions < thread.turn_end:
                core.execute(thread, thread.turn_end - clock.instructions)
            elif grace and kernel.runnable and core.is_in_exclusive_pair():
                grace -= 1
                core.execute(thread, 1)
            else:
                thread.wake()
                return
        if thread.wait:
            self._outside.watch(thread, thread.wait)

    def _can_run(self, thread: Thread) -> bool:
        if thread.wait or thread.ended:
            return False
        if time.monotonic() >= self._outside.next_poll_s:
            self._outside.serve()
        if thread.fault or thread.saved_blocked is not None or thread.has_signal():
            deliver_signals(thread)
        return not thread.ended and not thread.process.stopped
