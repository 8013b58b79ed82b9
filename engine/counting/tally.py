"""Hands the probes' counts to the recorder, divided into epochs and traced windows."""

import math
import time
from collections.abc import Callable

from blockwatt.engine import protocol
from blockwatt.engine.counting.blocks import Blocks
from blockwatt.engine.counting.io import IoCounts
from blockwatt.engine.counting.journal import Journal
from blockwatt.engine.counting.simulation import Simulation
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.stops import Rows
from blockwatt.engine.options import GuestOptions

_SHORTEST_EPOCH = 20_000
#: An idle stretch begins an epoch if it is this long and 1/256 of the run so far.
_SHORTEST_GAP_NS = 1_000_000
#: Calls and misses have many rows, most of them the same each time.
_DETAIL_INTERVAL_S = 1.0


def epoch_length(instructions_so_far: int) -> int:
    """About 20 epochs for 10^7 instructions, 200 for 10^9, then 66 more for each doubling."""
    return max(_SHORTEST_EPOCH, 300 * math.isqrt(instructions_so_far), instructions_so_far // 96)


class Tally:
    def __init__(
        self, options: GuestOptions, journal: Journal, blocks: Blocks, io: IoCounts
    ) -> None:
        self._journal = journal
        self._blocks = blocks
        self._io = io
        self._max_contexts = options.max_contexts
        _probe.limit_contexts(options.max_contexts)
        self.tracing = options.tracing
        self.windows = int(self.tracing)
        self.epoch = 0
        #: Of all threads so far, and the count at which `attend` must next be called.
        self.instructions = self.due = 0
        self.idle_ns = 0
        #: Each is given the epoch, whenever counts have been sent.
        self.after_counts: list[Callable[[int], None]] = []
        #: And these are called whenever contexts have been.
        self.after_contexts: list[Callable[[], None]] = []
        self._epoch_start = self._epoch_idle_start = 0
        self._epoch_end = epoch_length(0)
        self._sent_instructions = self._sent_idle_ns = self._sent_contexts = self._sent_work = 0
        self._epoch_is_empty = True
        self._details_due_s = 0.0
        self._simulation = Simulation(options) if options.simulates else None
        #: The count of instructions that the simulation knows of.
        self._simulated_to = 0
        #: The open spans whose events are kept apart, and the first epoch since an edge of any.
        self._kept_spans: set[int] = set()
        self._part: int | None = None
        if self._simulation:
            journal.emit(self._simulation.geometries)
        self._tell_probes()

    @property
    def work(self) -> int:
        """The instructions so far, and the kernel's work."""
        return self.instructions + _probe.kernel_work()

    def _tell_probes(self) -> None:
        _probe.set_tracing(self.tracing)
        if self._simulation:
            self._simulation.set_tracing(self.tracing)
        self._plan()

    def _account(self) -> Simulation | None:
        """Tells the simulation what has run, before anything changes."""
        if self._simulation:
            self._simulation.ran(self.instructions - self._simulated_to, self.epoch)
            self._simulated_to = self.instructions
        return self._simulation

    def _plan(self) -> None:
        """Finds what is due first: a change in the simulation, or the epoch's end."""
        self.due = self._epoch_end
        if simulation := self._account():
            self.due = min(self.due, self.instructions + simulation.plan())

    def moved_to(self, cpu: int) -> None:
        simulation = self._simulation
        if simulation is None or cpu == simulation.cpu:
            return
        if not simulation.is_sampling:
            simulation.moved_to(cpu)
            return
        self._account()
        simulation.moved_to(cpu)
        self._plan()

    def switched_to(self, tid: int) -> None:
        if simulation := self._account():
            simulation.tid = tid
            self._plan()

    def thread_began(self, tid: int) -> None:
        if self.tracing and (simulation := self._account()):
            simulation.claim("thread", tid, asked=False)

    def thread_ended(self, tid: int) -> None:
        if simulation := self._account():
            simulation.release("thread", tid)

    def expect_spans(self) -> None:
        if simulation := self._account():
            simulation.expect_openings()
            self._plan()

    def span_began(self, span_id: int, tid: int | None, asked: bool) -> None:
        """It covers that thread, or else several. The user `asked` for it, or it is built in."""
        self.end_epoch()
        if self._simulation and self._simulation.claim(span_id, tid, asked):
            self._kept_spans.add(span_id)
        self._end_part()

    def span_ended(self, span_id: int, tid: int | None) -> None:
        self.end_epoch()
        if self._simulation:
            self._simulation.release(span_id, tid)
        self._kept_spans.discard(span_id)
        self._end_part()

    def _end_part(self) -> None:
        if self._kept_spans or self._part is not None:
            self._send_simulated()
            self._part = self.epoch if self._kept_spans else None
        self._plan()

    def attend(self) -> None:
        if self.instructions >= self._epoch_end:
            self.end_epoch()
            if _probe.admit_path():
                self._send_details()
        else:
            self._plan()

    def idle(self, duration_ns: int, from_ns: int) -> None:
        gap_ns = self.idle_ns - self._epoch_idle_start + duration_ns
        long_gap = gap_ns >= max(_SHORTEST_GAP_NS, from_ns // 256)
        if long_gap and self.instructions > self._epoch_start:
            self.end_epoch()
        self.idle_ns += duration_ns

    def set_tracing(self, tracing: bool) -> None:
        if tracing != self.tracing:
            self.end_epoch()
            self._send_exits()
            self._send_details()
            self.tracing = tracing
            self.windows += tracing
            self._tell_probes()

    def end_epoch(self) -> None:
        self._account()
        self._send_counts()
        self.epoch += not self._epoch_is_empty
        self._epoch_is_empty = True
        self._epoch_start, self._epoch_idle_start = self.instructions, self.idle_ns
        self._epoch_end = self.instructions + epoch_length(self.instructions)
        self._plan()

    def hurry_details(self) -> None:
        self._details_due_s = 0.0

    def send_batch(self, whole: bool) -> None:
        self._send_counts()
        self._send_exits()
        if whole or time.monotonic() >= self._details_due_s:
            self._send_details()
            self._send_errors()

    def _send_counts(self) -> None:
        journal = self._journal
        instructions = self.instructions - self._sent_instructions
        idle_ns = self.idle_ns - self._sent_idle_ns
        if blocks := self._blocks.take_new():
            journal.emit(blocks)
        rows, work = _probe.take_rows(Rows.COUNTS), _probe.kernel_work() - self._sent_work
        if instructions or idle_ns or rows or work:
            self._epoch_is_empty = False
            self._sent_work += work
            window = self.windows if self.tracing else None
            journal.emit(protocol.Counts(self.epoch, window, instructions, idle_ns, rows, work))
            if levels := _probe.take_rows(Rows.HEAP_LEVELS):
                journal.emit(protocol.HeapLevels(self.epoch, levels))
        self._sent_instructions, self._sent_idle_ns = self.instructions, self.idle_ns
        for follower in self.after_counts:
            follower(self.epoch)

    def _send_exits(self) -> None:
        if rows := _probe.take_rows(Rows.EXITS):
            self._journal.emit(protocol.Exits(self.windows, rows))

    def _send_details(self) -> None:
        """Call right after `_send_counts`."""
        self._details_due_s = time.monotonic() + _DETAIL_INTERVAL_S
        journal = self._journal
        contexts, self._sent_contexts = _probe.contexts_from(self._sent_contexts)
        if contexts:
            journal.emit(protocol.Contexts(contexts))
        for follower in self.after_contexts:
            follower()
        if self._sent_contexts >= self._max_contexts:
            text = (
                f"the tree of calling contexts is full at {self._max_contexts:,}; calls and self "
                "costs are exact, but inclusive costs may be too low on later paths that seldom ran"
            )
            journal.note("contexts", text)
        counts, calls = _probe.take_rows(Rows.CONTEXT_COUNTS), _probe.take_rows(Rows.CALLS)
        if counts or calls:
            journal.emit(protocol.Calls(self.windows, counts, calls))
        heap = protocol.Heap(*map(_probe.take_rows, (Rows.ALLOCATIONS, Rows.FREES, Rows.PEAKS)))
        if heap.allocations or heap.frees:
            journal.emit(heap)
        self._send_simulated()
        if io := self._io.take(self.windows):
            journal.emit(io)

    def _send_simulated(self) -> None:
        if self.tracing and (simulation := self._account()):
            simulated = simulation.take(self.windows, self._part)
            if simulated.edges or simulated.accesses or simulated.events or simulated.coverage:
                self._journal.emit(simulated)

    def _send_errors(self) -> None:
        """They take too long to work out at every edge of a window or span."""
        if self._simulation and (errors := self._simulation.new_errors()):
            self._journal.emit(protocol.Simulated(self.windows, b"", b"", b"", errors))
