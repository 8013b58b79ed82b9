"""All that a kernel tells the recording: who runs, and what happens to threads and processes.

Threads and processes go by their ids. A method that names none is about the running thread.
Nothing here decides what a guest executes.
"""

import struct
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, Protocol

from blockwatt.engine import protocol
from blockwatt.engine.counting.blocks import Blocks
from blockwatt.engine.counting.cpython import CPython
from blockwatt.engine.counting.data import DataLog, DataSpace
from blockwatt.engine.counting.generated.code import GeneratedCode, Recording
from blockwatt.engine.counting.generated.listings import listed_pid
from blockwatt.engine.counting.generated.memory import GuestMemory
from blockwatt.engine.counting.images import Images
from blockwatt.engine.counting.interpreted import Interpreted
from blockwatt.engine.counting.io import IoCounts, Site
from blockwatt.engine.counting.journal import Journal, readable
from blockwatt.engine.counting.kernel import KernelCounts
from blockwatt.engine.counting.locks import Locks
from blockwatt.engine.counting.processes import ProcessLog
from blockwatt.engine.counting.tally import Tally
from blockwatt.engine.counting.triggers import triggers
from blockwatt.engine.counting.waits import Waits
from blockwatt.engine.counting.watches import Watches
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.waits import WaitKind


class Memory(GuestMemory, DataSpace, Protocol):
    """An address space."""


class _Thread(NamedTuple):
    tid: int
    process: ProcessLog
    #: The shadow of its call stack.
    stack: "_probe.Stack"


class Profiler:
    _running: _Thread
    #: Of all threads so far, in instructions' worth.
    kernel_work = staticmethod(_probe.kernel_work)
    #: A trap has ended the latest block. It follows `faulted`, and comes before all else.
    trapped = staticmethod(_probe.end_block)

    def __init__(
        self, options: GuestOptions, machine: Machine, journal: Journal, landmarks: Collection[str]
    ) -> None:
        """`landmarks` are the functions that `landmarks_on_stack` is to know."""
        self._journal = journal
        self._follows_heap = options.heap
        self._images = Images(options, journal, triggers(options, landmarks))
        self._blocks = Blocks(machine, self._images)
        #: Takes the reads, writes and violations that the kernel has made out.
        self.io = IoCounts()
        #: Takes the kernel's own work.
        self.kernel = KernelCounts(self._blocks, lambda tid: self._threads[tid].stack)
        self._tally = Tally(options, journal, self._blocks, self.io)
        #: Is told what threads wait for.
        self.waits = Waits(journal, self._tally)
        self.locks = Locks(journal)
        #: Is told where threads have their own memory.
        self.data = DataLog(options, journal, lambda: self._running.process.pid)
        self._tally.after_contexts += self.locks.send, self.data.send
        interpreted = Interpreted(journal, self._blocks)
        self._tally.after_contexts.append(lambda: interpreted.send_lines(self._tally.windows))
        _probe.set_cpython_reader(CPython(journal, self._images, self._blocks, interpreted))
        followed = interpreted if options.follows_calls else None
        self._recording = Recording(machine, journal, self._images, self._blocks, followed)
        self._watches = Watches(options, journal, self._tally, self._blocks, self._images.watched)
        self._processes: dict[int, ProcessLog] = {}
        self._threads: dict[int, _Thread] = {}
        self._stack: _probe.Stack | None = None
        #: The parent and the entry block of each context, as far as they were needed.
        self._contexts: list[tuple[int, int]] = []
        self._latest_program = "", ""

    # Processes and threads.

    def program_loaded(self, path: str, host_path: str) -> None:
        self._latest_program = path, host_path
        self._watches.program_loaded(host_path)

    def process_began(self, process: protocol.Process, space: Memory, perf_map: str) -> None:
        """All but the first are forks of the running one."""
        self.data.spaces[process.pid] = space
        if self._processes:
            generated = self._running.process.generated.fork(space, perf_map)
        else:
            generated = GeneratedCode(self._recording, space, perf_map)
        self._processes[process.pid] = ProcessLog(self._journal, self._images, process, generated)

    def program_replaced(self, argv: tuple[str, ...], space: Memory, perf_map: str) -> None:
        """The running thread is its process's only one, and takes the process's id."""
        process = self._running.process
        self.thread_ended(self._running.tid)
        self.data.spaces[process.pid] = space
        process.replace_program(argv, GeneratedCode(self._recording, space, perf_map))
        self.thread_began(process.pid, process.pid, inherits_stack=False)
        _probe.hand_on_kernel_work(self._threads[process.pid].stack)
        self.switched_to(process.pid)

    def process_ended(
        self, pid: int, now_ns: int, exit_code: int | None, signal: str | None, pc: int | None
    ) -> None:
        """Its memory must still be there."""
        self._processes.pop(pid).end(now_ns, exit_code, signal, pc)
        del self.data.spaces[pid]
        if self._follows_heap:
            # Its end must not arrive before its last frees, or they would show as leaks.
            self._tally.hurry_details()

    def thread_began(self, tid: int, pid: int, inherits_stack: bool) -> None:
        self._threads[tid] = _Thread(tid, self._processes[pid], _probe.new_stack(inherits_stack))
        self.waits.make_follow(tid, WaitKind.START)
        self._tally.thread_began(tid)

    def thread_named(self, tid: int, pid: int, name: bytes) -> None:
        self._journal.emit(protocol.Thread(tid, pid, readable(name)))

    def thread_ended(self, tid: int) -> None:
        self._watches.leave(tid)
        self.waits.thread_ended(tid)
        self.data.thread_ended(tid)
        self._tally.thread_ended(tid)
        del self._threads[tid]

    # Running.

    def switched_to(self, tid: int) -> None:
        thread = self._running = self._threads[tid]
        if thread.stack is not self._stack:
            self._stack = thread.stack
            self.waits.switched_to(tid)
            self._tally.switched_to(tid)
            self._blocks.generated = generated = thread.process.generated
            self._blocks.space = generated.memory
            _probe.switch_thread(tid, thread.process.pid, thread.stack)

    def moved_to(self, cpu: int) -> None:
        """The core whose caches and predictors the running thread uses."""
        self._tally.moved_to(cpu)

    def room(self) -> int:
        """Instructions that may run before `settle` has work to do."""
        return self._tally.due - self._tally.instructions

    def ran(self, instructions: int) -> None:
        self._tally.instructions += instructions

    def faulted(self, block_id: int, instructions: int, end_pc: int) -> int:
        """Only the first instructions of the latest block ran. Gives how many did not."""
        if instructions == self._blocks.length(block_id):
            return 0
        part, left_out = self._blocks.first_part(block_id, instructions, end_pc)
        self._tally.instructions -= left_out
        _probe.cut_short(part, instructions)
        return left_out

    def reached_watch(self, watch: int) -> None:
        self._watches.attend(self._running.tid, self._running.process.pid, watch)

    def settle(self) -> None:
        """Whatever stopped the processor has been dealt with."""
        if self._tally.instructions >= self._tally.due:
            self._tally.attend()

    def idled(self, duration_ns: int, from_ns: int) -> None:
        """No thread could run."""
        self._tally.idle(duration_ns, from_ns)

    # System calls and signals.

    def called(self, name: str, number: int) -> None:
        """`kernel.number_call` gives the number."""
        _probe.enter_kernel(number)
        process = self._running.process
        process.made_calls = True
        process.syscalls[name][0] += 1

    def returned(self, name: str, failed: bool, read: int, written: int, network: int) -> None:
        """From a call that failed or moved something. The last three are bytes."""
        process = self._running.process
        process.made_calls = True
        totals = process.syscalls[name]
        totals[1] += failed
        totals[2] += read
        totals[3] += written
        totals[4] += network
        if written and process.generated.listings:
            process.generated.read_listings()

    def opened_to_write(self, path: str, host_fd: int) -> None:
        """A regular file, which may be one that lists generated code."""
        if (pid := listed_pid(path)) is not None:
            self._processes.get(pid, self._running.process).generated.opened(path, host_fd)

    def calls_of(self, pid: int) -> Mapping[str, list[int]]:
        """By name: the calls, those that failed, and the bytes read, written and on the network."""
        return self._processes[pid].syscalls if pid in self._processes else {}

    def entered_handler(self, pc: int, sp: int, lowest_sp: int, highest_sp: int) -> None:
        """From code at `pc` and `sp`. It has ended once the stack pointer leaves that range."""
        _probe.enter_handler(pc, sp, lowest_sp, highest_sp)

    def left_handler(self, pc: int) -> None:
        _probe.leave_handler(pc)

    def requested(self, request: int, read_name: Callable[[int], bytes]) -> None:
        """By include/blockwatt.h. `read_name` gives a span's name, up to that many bytes."""
        self._watches.obey(self._running.tid, request, read_name)

    # What a kernel may ask.

    @property
    def tracing(self) -> bool:
        return self._tally.tracing

    def site(self) -> Site:
        return _probe.place()

    def landmarks_on_stack(self) -> set[str]:
        rows, _ = _probe.contexts_from(len(self._contexts))
        self._contexts += struct.iter_unpack("<4xII", rows)
        context, _ = _probe.place()
        found: set[str] = set()
        while context != protocol.NO_ID:
            context, entry_block = self._contexts[context]
            found.update(self._blocks.watched.get(entry_block, ()))
        return found

    # For the recorder.

    def set_tracing(self, tracing: bool) -> None:
        self._tally.set_tracing(tracing)

    def take_batch(
        self, states: Mapping[int, protocol.ProcessState], whole: bool
    ) -> list[protocol.Message]:
        """`states` are by PID. Calls and misses come only now and then, unless `whole`."""
        self._tally.send_batch(whole)
        for pid, process in self._processes.items():
            process.announce(states[pid])
        return self._journal.take()

    def finish(self) -> str | None:
        """Gives the host path of the latest program, if none of its own code has run."""
        self._watches.note_missing()
        path, host_path = self._latest_program
        return None if path in self._images.file_names else host_path
