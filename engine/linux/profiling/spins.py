"""Finds threads that wait by polling memory, and tells whom they waited for.

One kind yields between its polls. The other stays in a small loop that changes no register but a
counter, and leaves it as soon as other threads have run.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from blockwatt.engine.counting.waits import NO_MARK, Mark
from blockwatt.engine.linux.common.clock import STEP
from blockwatt.engine.linux.process.tasks import Kernel, Thread
from blockwatt.engine.waits import WaitKind

#: A thread spins once it has yielded this often in a row, with no more than a poll between.
_POLLS, _LONGEST_POLL = 3, 300
#: What a hint that the thread waits takes of its core's time. No count includes it.
HINT_TIME = 1000 * STEP
_LOOP_BYTES = 48
#: Instructions in which a loop shows that it changes nothing, and in which it is left.
_GLANCE, _LOOK, _WAY_OUT = 16, 128, 24
_RUNS_KEPT = 64


class _Spin(NamedTuple):
    #: Its place, and the number of runs so far, when it was last stopped.
    opening: Mark
    since: int
    #: Its yields in a row, or else where its loop is.
    polls: int = 0
    pc: int | None = None


class Spins:
    def __init__(self, kernel: Kernel, run_for: Callable[[Thread, int], bool]) -> None:
        """`run_for` runs a thread for some instructions, and gives whether it did nothing else."""
        self._kernel, self._machine, self._run_for = kernel, kernel.machine, run_for
        self._waits = kernel.profiler.waits
        self.spinning: dict[Thread, _Spin] = {}
        #: The latest times that a thread ran other than to poll, as what it had done for sure
        #: before anything that it may have stored meanwhile.
        self._runs: deque[tuple[int, Mark]] = deque(maxlen=_RUNS_KEPT)
        self._count = 0
        self._start = NO_MARK

    def resumed(self, thread: Thread) -> None:
        """Call when a thread's time begins, while any is `spinning`."""
        self._start, spin = self._waits.mark(), self.spinning.get(thread)
        if spin and spin.pc is not None and not self._stays(thread, spin.pc, _WAY_OUT):
            self._follow_runs(thread, self.spinning.pop(thread))

    def find_loop(self, thread: Thread) -> int | None:
        """For a thread whose time is up: where it polls without yielding, if it seems to."""
        pc = self._machine.pc
        polls = self._stays(thread, pc, _GLANCE) and self._stays(thread, pc, _LOOK, floats=True)
        return pc if polls else None

    def stopped(self, thread: Thread, instructions: int, loop_pc: int | None) -> None:
        """Call for a thread that has yielded or is in a loop, and for each while any spins."""
        spin, goes_on = self.spinning.pop(thread, None), not (thread.wait or thread.ended)
        is_poll = instructions <= _LONGEST_POLL or bool(spin and spin.pc and loop_pc)
        if not is_poll:
            if spin and spin.polls >= _POLLS:
                self._follow_runs(thread, spin)
            # One that stopped by itself did so soon after it had handed its work on.
            self._note_run(self._waits.mark() if thread.yields or not goes_on else self._start)
        self._start = NO_MARK
        if loop_pc is not None:
            self.spinning[thread] = _Spin(self._waits.open(), self._count, pc=loop_pc)
        elif thread.yields and goes_on:
            polls = spin.polls + 1 if spin and is_poll else 1
            self.spinning[thread] = _Spin(self._waits.open(), self._count, polls)
        elif spin and spin.polls and is_poll and goes_on:
            self.spinning[thread] = spin

    def _stays(self, thread: Thread, pc: int, instructions: int, floats: bool = False) -> bool:
        """Runs it. Whether it is still near that place, and has only counted."""
        machine = self._machine
        registers = machine.integer_registers + machine.float_registers * floats
        before = machine.read_registers(registers)
        if not self._run_for(thread, instructions) or abs(machine.pc - pc) > _LOOP_BYTES:
            return False
        after = machine.read_registers(registers)
        steps = [abs(old - new) for old, new in zip(before, after, strict=True) if old != new]
        return len(steps) <= 1 and sum(steps) <= instructions

    def _note_run(self, mark: Mark) -> None:
        self._count += 1
        self._runs.append((self._count, mark))
        if self._count % _RUNS_KEPT == 0:
            self.spinning = {one: spin for one, spin in self.spinning.items() if not one.ended}

    def _follow_runs(self, thread: Thread, spin: _Spin) -> None:
        """What it polled for came from one of those that have run since its last poll."""
        marks = {mark[0]: mark for count, mark in self._runs if count > spin.since}
        if marks and not thread.ended:
            self._waits.opening = spin.opening
            for mark in marks.values():
                self._waits.follow(mark, WaitKind.SPIN)
            self._waits.opening = None
            self._kernel.cores.stir(spun=True)
