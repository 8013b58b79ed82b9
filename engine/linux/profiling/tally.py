"""Hands the probes' counts to the recorder, divided into epochs and traced windows."""

import math
import time

from blockwatt.engine import events
from blockwatt.engine.counting.simulation import Simulation
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.machine import MAX_CONTEXTS
from blockwatt.engine.cpu.stops import Rows
from blockwatt.engine.linux.tasks import Kernel, Thread

_SHORTEST_EPOCH = 20_000
#: An idle stretch begins an epoch if it is this long and 1/256 of the run so far.
_SHORTEST_GAP_NS = 1_000_000
#: Calls and misses have many rows, most of them the same each time.
_DETAIL_INTERVAL_S = 1.0


def epoch_length(instructions_so_far: int) -> int:
    """About 20 epochs for 10^7 instructions, 200 for 10^9, then 66 more for each doubling."""
    return max(_SHORTEST_EPOCH, 300 * math.isqrt(instructions_so_far), instructions_so_far // 96)


class Tally:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._clock = kernel.clock
        self.tracing = kernel.options.tracing
        self.windows = int(self.tracing)
        self.epoch = 0
        self._epoch_start = self._epoch_idle_start = 0
        #: The count of instructions at which the epoch ends.
        self.epoch_end = epoch_length(0)
        self._sent_instructions = self._sent_idle_ns = 0
        self._stack: _probe.Stack | None = None
        self._sent_contexts = 0
        self._details_due_s = 0.0
        self._simulation = Simulation(kernel.options) if kernel.options.simulates else None
        if self._simulation:
            kernel.journal.emit(self._simulation.geometries)
        self._tell_probes()

    def _tell_probes(self) -> None:
        _probe.set_tracing(self.tracing)
        if self._simulation:
            self._simulation.set_tracing(self.tracing)

    def count_for(self, thread: Thread) -> None:
        if thread.stack is not self._stack:
            self._stack = thread.stack
            _probe.switch_thread(thread.tid, thread.process.pid, thread.stack)

    def room(self) -> int:
        """Instructions that may run before `attend` is due."""
        room = self.epoch_end - self._clock.instructions
        return min(room, self._simulation.left) if self._simulation and self.tracing else room

    def attend(self) -> None:
        if self._clock.instructions >= self.epoch_end:
            self.end_epoch()
        if self._simulation and self.tracing and self._simulation.left <= 0:
            self._simulation.next_phase()

    def add(self, thread: Thread, instructions: int) -> None:
        self._clock.instructions += instructions
        thread.instructions += instructions
        thread.process.instructions += instructions
        if self._simulation and self.tracing:
            self._simulation.left -= instructions

    def cut_short(self, thread: Thread, block_id: int, instructions: int, end_pc: int) -> None:
        """The latest block was counted whole, but only its first instructions ran."""
        images = self._kernel.images
        self.add(thread, instructions - images.instructions_in(block_id))
        part = images.first_part(block_id, instructions, end_pc) if instructions else events.NO_ID
        _probe.cut_short(part)

    def idle(self, duration_ns: int) -> None:
        clock = self._clock
        gap_ns = clock.idle_ns - self._epoch_idle_start + duration_ns
        long_gap = gap_ns >= max(_SHORTEST_GAP_NS, clock.now_ns // 256)
        if long_gap and clock.instructions > self._epoch_start:
            self.end_epoch()
        clock.idle_ns += duration_ns

    def set_tracing(self, tracing: bool) -> None:
        if tracing != self.tracing:
            self.end_epoch()
            self.send_details()
            self.tracing = tracing
            self.windows += tracing
            self._tell_probes()

    def end_epoch(self) -> None:
        self.send()
        clock = self._clock
        if (clock.instructions, clock.idle_ns) != (self._epoch_start, self._epoch_idle_start):
            self.epoch += 1
        self._epoch_start, self._epoch_idle_start = clock.instructions, clock.idle_ns
        self.epoch_end = clock.instructions + epoch_length(clock.instructions)

    def send(self) -> None:
        clock = self._clock
        instructions = clock.instructions - self._sent_instructions
        idle_ns = clock.idle_ns - self._sent_idle_ns
        self._kernel.images.announce_blocks()
        if instructions or idle_ns:
            window = self.windows if self.tracing else None
            rows = _probe.take_rows(Rows.COUNTS)
            self._kernel.journal.emit(
                events.Counts(self.epoch, window, instructions, idle_ns, rows)
            )
            if levels := _probe.take_rows(Rows.HEAP_LEVELS):
                self._kernel.journal.emit(events.HeapLevels(self.epoch, levels))
        self._sent_instructions, self._sent_idle_ns = clock.instructions, clock.idle_ns

    def send_batch(self, whole: bool) -> None:
        self.send()
        if whole or time.monotonic() >= self._details_due_s or self._heap_ended():
            self.send_details()

    def _heap_ended(self) -> bool:
        """A process's end must not come before its last frees, or they would show as leaks."""
        return self._kernel.options.heap and any(
            isinstance(event, events.Process) and event.ended_ns is not None
            for event in self._kernel.journal.events
        )

    def send_details(self) -> None:
        """Call right after `send`."""
        self._details_due_s = time.monotonic() + _DETAIL_INTERVAL_S
        journal = self._kernel.journal
        contexts, self._sent_contexts = _probe.contexts_from(self._sent_contexts)
        if contexts:
            journal.emit(events.Contexts(contexts))
        if self._sent_contexts >= MAX_CONTEXTS:
            text = (
                f"the tree of calling contexts is full at {MAX_CONTEXTS:,}; calls and self costs "
                "are exact, but inclusive costs may be too low"
            )
            journal.note("contexts", text)
        counts, calls = _probe.take_rows(Rows.CONTEXT_COUNTS), _probe.take_rows(Rows.CALLS)
        if counts or calls:
            journal.emit(events.Calls(self.windows, counts, calls))
        heap = events.Heap(_probe.take_rows(Rows.ALLOCATIONS), _probe.take_rows(Rows.FREES))
        if heap.allocations or heap.frees:
            journal.emit(heap)
        if self._simulation and self.tracing:
            simulated = self._simulation.take(self.windows)
            if simulated.edges or simulated.accesses or simulated.misses:
                journal.emit(simulated)
