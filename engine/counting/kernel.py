"""Counts what a kernel does, as blocks with no instructions.

All is counted for the running thread. What it does after `enter`, until the thread next runs its
own code, is counted as called from there.
"""

from collections.abc import Callable
from functools import partial

from blockwatt.costs.devices.kernel_work import REFERENCE, WORKS, cycles_of, work_of
from blockwatt.engine import protocol
from blockwatt.engine.counting.blocks import Blocks
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.stops import Paging

_PAGING = {
    Paging.ANONYMOUS_FAULT: "anonymous page fault",
    Paging.FILE_FAULT: "file page fault",
    Paging.COPY_FAULT: "copy-on-write fault",
    Paging.MINOR_FAULT: "minor page fault",
    Paging.MAPPED: "pages mapped",
    Paging.UNMAPPED: "pages unmapped",
    Paging.CHANGED: "pages changed",
    Paging.FORKED: "pages forked",
    Paging.DIRTY_FAULT: "file write fault",
}


class KernelCounts:
    def __init__(self, blocks: Blocks, stack_of: Callable[[int], "_probe.Stack"]) -> None:
        self._blocks = blocks
        self._stack_of = stack_of
        works = dict.fromkeys([*(_PAGING[paging] for paging in Paging), *WORKS])
        #: The system call and the work that each of the probes' numbers stands for.
        self._named: list[tuple[str | None, str]] = [(None, work) for work in works]
        self._numbers = {work: number for number, work in enumerate(works)}
        _probe.set_kernel_namer(self._name)

    def _name(self, entry: int, number: int) -> tuple[int, float, bool]:
        call, work = self._named[number]
        if entry != protocol.NO_ID:
            call = self._named[entry][0]
        _, amounts, is_fault = work_of(call, work)
        return self._blocks.of_kernel(call, work), cycles_of(amounts, REFERENCE), is_fault

    def number_call(self, name: str, work: str) -> int:
        """Gives what `Profiler.called` takes for that system call."""
        if (name, work) not in self._named:
            self._named.append((name, work))
        return self._named.index((name, work))

    def enter(self, work: str) -> None:
        """For what begins other than with a system call."""
        _probe.enter_kernel(self._numbers[work])

    def did(self, work: str, times: int = 1) -> None:
        _probe.count_kernel(self._numbers[work], times)

    def counter(self, work: str) -> Callable[[int], None]:
        """As `did`, and quicker."""
        return partial(_probe.count_kernel, self._numbers[work])

    def walked(self, names: int) -> None:
        """Along a path."""
        _probe.count_kernel(self._numbers["path lookup"], 1)
        _probe.count_kernel(self._numbers["path components"], names)

    def woke(self) -> None:
        """It has made another thread runnable."""
        self.did("wake-up")

    def preempted(self) -> None:
        self.enter("context switch")

    def work_of(self, tid: int) -> int:
        """All that was done for a living thread, traced or not, in instructions' worth."""
        return _probe.thread_kernel_work(self._stack_of(tid))

    def faults_of(self, tid: int) -> int:
        return _probe.thread_faults(self._stack_of(tid))
