"""Hands the probes' counts to the recorder, divided into epochs and traced windows."""

import math

from blockwatt.engine import events
from blockwatt.engine.cpu import _probe
from blockwatt.engine.linux.tasks import Kernel, Thread

_SHORTEST_EPOCH = 20_000
#: An idle stretch begins an epoch if it is this long and 1/256 of the run so far.
_SHORTEST_GAP_NS = 1_000_000


def epoch_length(instructions_so_far: int) -> int:
    """About 20 epochs for 10^7 instructions, 200 for 10^9, then 66 more for each doubling."""
    return max(_SHORTEST_EPOCH, 300 * math.isqrt(instructions_so_far), instructions_so_far // 96)


class Tally:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._clock = kernel.clock
        self.tracing = kernel.options.tracing
        self._windows = int(self.tracing)
        self._epoch = 0
        self._epoch_start = self._epoch_idle_start = 0
        #: The count of instructions at which the epoch ends.
        self.epoch_end = epoch_length(0)
        self._sent_instructions = self._sent_idle_ns = 0
        #: The thread whose counts the probes hold.
        self._tid = 0

    def count_for(self, thread: Thread) -> None:
        if thread.tid != self._tid:
            _probe.credit(self._tid, self.tracing)
            self._tid = thread.tid

    def add(self, thread: Thread, instructions: int) -> None:
        self._clock.instructions += instructions
        thread.instructions += instructions
        thread.process.instructions += instructions

    def cut_short(self, thread: Thread, block_id: int, instructions: int, end_pc: int) -> None:
        """The latest block was counted whole, but only its first instructions ran."""
        images = self._kernel.images
        self.add(thread, instructions - images.instructions_in(block_id))
        if self.tracing:
            _probe.add_count(thread.tid, block_id, -1)
            if instructions:
                _probe.add_count(thread.tid, images.first_part(block_id, instructions, end_pc), 1)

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
            self.tracing = tracing
            self._windows += tracing

    def end_epoch(self) -> None:
        self.send()
        clock = self._clock
        if (clock.instructions, clock.idle_ns) != (self._epoch_start, self._epoch_idle_start):
            self._epoch += 1
        self._epoch_start, self._epoch_idle_start = clock.instructions, clock.idle_ns
        self.epoch_end = clock.instructions + epoch_length(clock.instructions)

    def send(self) -> None:
        clock = self._clock
        _probe.credit(self._tid, self.tracing)
        instructions = clock.instructions - self._sent_instructions
        idle_ns = clock.idle_ns - self._sent_idle_ns
        self._kernel.images.announce_blocks()
        if instructions or idle_ns:
            window = self._windows if self.tracing else None
            counts = events.Counts(self._epoch, window, instructions, idle_ns, _probe.take_counts())
            self._kernel.journal.emit(counts)
        self._sent_instructions, self._sent_idle_ns = clock.instructions, clock.idle_ns
