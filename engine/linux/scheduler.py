"""Runs the guests' threads in turn on the one processor.

A turn is a fixed number of instructions, and timers follow the guest's clock, so the order
depends on nothing but the guests and their input.
"""

import time

from blockwatt.engine.cpu.stops import Reason, Trap
from blockwatt.engine.linux.clock import NS_PER_S
from blockwatt.engine.linux.dispatch import Dispatcher
from blockwatt.engine.linux.errors import LimitReached
from blockwatt.engine.linux.faults import handle_trap
from blockwatt.engine.linux.outside import Outside
from blockwatt.engine.linux.profiling.tally import Tally
from blockwatt.engine.linux.profiling.watches import Watches
from blockwatt.engine.linux.signals.delivery import deliver_signals
from blockwatt.engine.linux.tasks import Kernel, Thread

#: Blocks that a thread may run past its turn to finish a load-exclusive and its store.
_GRACE_BLOCKS = 8


class InstructionsSpent(LimitReached):
    pass


class Scheduler:
    def __init__(self, kernel: Kernel, tally: Tally, watches: Watches, outside: Outside) -> None:
        self._kernel = kernel
        self._machine = kernel.machine
        self._clock = kernel.clock
        self._tally = tally
        self._watches = watches
        self._outside = outside
        self._last_instruction = kernel.options.max_instructions or 2**63
        self._dispatcher = Dispatcher(kernel)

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
            self._tally.idle(waited_ns if gap_ns is None else min(waited_ns, gap_ns))
        elif gap_ns is None:
            return False
        else:
            self._tally.idle(gap_ns)
            if time.monotonic() >= outside.next_poll_s:
                outside.serve()
        clock.fire_due()
        return True

    def _switch_to(self, thread: Thread) -> None:
        kernel, machine = self._kernel, self._machine
        previous = kernel.current
        if previous and not previous.ended:
            previous.context = machine.save()
            machine.clear_monitor(previous.context)
        assert thread.context
        machine.restore(thread.context)
        kernel.current = thread
        if thread.segments:
            thread.abi.install_segments(thread.memory, thread.segments)
        if prepare := thread.on_resume:
            thread.on_resume = None
            # Loading a segment register reads the thread's own memory.
            thread.memory.pages.activate()
            prepare()

    def _take_turn(self, thread: Thread) -> None:
        kernel, clock = self._kernel, self._clock
        if kernel.current is not thread:
            self._switch_to(thread)
        self._tally.count_for(thread)
        if kernel.options.flush_tlb:
            self._machine.flush_tlb()
        if thread.call:
            thread.stop_waiting()
            self._dispatcher.resume(thread)
        thread.turn_end = clock.end_of_turn(kernel.options.time_slice)
        grace = _GRACE_BLOCKS
        while self._can_run(thread):
            if clock.instructions < thread.turn_end:
                self._execute(thread, thread.turn_end - clock.instructions)
            elif grace and kernel.runnable and self._machine.monitor_is_set(self._machine.save()):
                grace -= 1
                self._execute(thread, 1)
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

    def _execute(self, thread: Thread, budget: int) -> None:
        """Run until the budget is spent, or a system call or fault has been dealt with."""
        clock, tally, memory = self._clock, self._tally, thread.process.memory
        budget = min(budget, tally.room(), self._last_instruction - clock.instructions)
        if clock.instructions >= self._last_instruction:
            raise InstructionsSpent(
                f"the guests have run {self._last_instruction:,} instructions (--max-instructions)"
            )
        due_ns = clock.next_due_ns()
        if due_ns is not None:
            budget = min(budget, clock.instructions_until(due_ns))
        tally.count_for(thread)
        memory.pages.activate()
        self._kernel.images.running = memory
        reason, number, address, executed = self._machine.run(budget)
        tally.add(thread, executed)
        if reason == Reason.WATCH:
            self._watches.attend(thread, number)
        elif reason != Reason.BUDGET:
            trap = self._machine.trap_of(reason, number)
            if trap is Trap.SYSCALL:
                self._dispatcher.enter(thread)
            elif handle_trap(thread, tally, trap, number, address) is Trap.YIELD:
                thread.end_turn()
        tally.attend()
        if due_ns is not None and due_ns <= clock.now_ns:
            clock.fire_due()
