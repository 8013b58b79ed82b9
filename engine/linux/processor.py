"""Runs one thread at a time on the processor, and deals with whatever stops it."""

from blockwatt.engine.cpu.memory import EXECUTE
from blockwatt.engine.cpu.stops import Reason, Trap
from blockwatt.engine.linux.common.errors import LimitReached
from blockwatt.engine.linux.dispatch import Dispatcher
from blockwatt.engine.linux.process.sequences import abort_sequence, publish_cpu
from blockwatt.engine.linux.process.tasks import Kernel, Thread
from blockwatt.engine.linux.profiling.spins import HINT_TIME
from blockwatt.engine.linux.profiling.wakes import note_wake
from blockwatt.engine.linux.signals.faults import raise_fault

# Looking a member up in its enum is slow, and these are compared at every system call.
_BUDGET, _WATCH, _SYSCALL = Reason.BUDGET, Reason.WATCH, Trap.SYSCALL


class InstructionsSpent(LimitReached):
    pass


class Processor:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._machine = kernel.machine
        self._clock = kernel.clock
        self._charge_work = kernel.cores.charge_work
        self._profiler = kernel.profiler
        self._last_instruction = kernel.options.max_instructions or 2**63
        self._dispatcher = Dispatcher(kernel)

    def take_up(self, thread: Thread) -> None:
        """Put its registers in the processor, and go on with the call that it waits in."""
        kernel, machine, profiler = self._kernel, self._machine, self._profiler
        switches = kernel.current is not thread
        if switches:
            self._switch_to(thread)
        if thread.rseq:
            if thread.published_cpu != thread.cpu:
                publish_cpu(thread)
            # No sequence holds a system call.
            if not thread.call and (switches or machine.cpu != thread.cpu):
                abort_sequence(thread)
        if machine.cpu != thread.cpu:
            machine.cpu = thread.cpu
            profiler.moved_to(thread.cpu)
        profiler.switched_to(thread.tid)
        if kernel.options.flush_tlb:
            machine.flush_tlb()
        if thread.was_preempted:
            thread.was_preempted = False
            profiler.kernel.preempted()
        if thread.call:
            self._resume(thread, thread.call.name)

    def _resume(self, thread: Thread, call: str) -> None:
        waits, waited = self._profiler.waits, thread.waited
        assert waited
        thread.stop_waiting()
        self._charge_work()
        waits.opening = waited.opening
        self._dispatcher.resume(thread)
        if thread.wait:
            self._charge_work()
        else:
            thread.waited = None
            note_wake(thread, call, waited)
        waits.opening = None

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

    def is_in_exclusive_pair(self) -> bool:
        return self._machine.monitor_is_set(self._machine.save())

    def idle(self, duration_ns: int) -> None:
        self._profiler.idled(duration_ns, self._clock.core_ns)
        self._clock.idle(duration_ns)

    def execute(self, thread: Thread, until: int) -> bool:
        """Run until that time, or until a system call or fault has been dealt with.

        Gives whether the thread made a system call.
        """
        clock, profiler = self._clock, self._profiler
        if clock.instructions >= self._last_instruction:
            raise InstructionsSpent(
                f"the guests have run {self._last_instruction:,} instructions (--max-instructions)"
            )
        due_ns = clock.next_due_ns()
        if due_ns is not None:
            until = min(until, due_ns * clock.rate)
        budget = -((clock.time - until) // clock.step)
        budget = min(budget, profiler.room(), self._last_instruction - clock.instructions)
        thread.process.memory.pages.activate()
        reason, number, address, executed = self._machine.run(budget)
        thread.charge(executed)
        profiler.ran(executed)
        trap = None
        if reason == _WATCH:
            profiler.reached_watch(number)
        elif reason != _BUDGET:
            trap = self._machine.trap_of(reason, number)
            if trap is _SYSCALL:
                profiler.trapped()
                self._dispatcher.enter(thread)
                self._charge_work()
            elif trap is Trap.FOREIGN_SYSCALL:
                profiler.trapped()
                self._dispatcher.enter_foreign(thread)
                self._charge_work()
            else:
                self._trapped(thread, trap, number, address)
        profiler.settle()
        if due_ns is not None and due_ns <= clock.core_ns:
            clock.fire_due()
        return trap is _SYSCALL

    def _trapped(self, thread: Thread, trap: Trap, number: int, address: int) -> None:
        """The latest block was counted whole, so what did not run of it is taken back."""
        machine = self._machine
        fetching = trap in (Trap.PAGE_FAULT, Trap.NO_MEMORY) and number == EXECUTE
        between_blocks = fetching or trap is Trap.STEP
        place = None if between_blocks else machine.place_in_latest_block(machine.pc)
        trap = machine.examine(trap, thread.memory.read)
        if place:
            block_id, done, state = place
            done += 1 if trap is Trap.EMULATED else -machine.rewind(state)
            thread.charge(-self._profiler.faulted(block_id, max(done, 0), machine.pc))
        self._profiler.trapped()
        if trap is Trap.NO_MEMORY:
            raise self._kernel.physical.exhausted()
        if trap is Trap.YIELD:
            thread.spend(HINT_TIME)
            thread.end_turn()
        else:
            raise_fault(thread, trap, number, address)
