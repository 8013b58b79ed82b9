"""Tracing switches and spans, at the calls of named functions or at a guest's own request."""

from dataclasses import dataclass, field, replace

from blockwatt.engine import events
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.stops import Watch
from blockwatt.engine.linux.journal import readable
from blockwatt.engine.linux.profiling.pauses import span_rules
from blockwatt.engine.linux.profiling.tally import Tally
from blockwatt.engine.linux.profiling.triggers import ALLOCATORS
from blockwatt.engine.linux.tasks import Kernel, Thread
from blockwatt.engine.options import MAX_WINDOWS, SpanRule

#: Each begins an epoch that is never merged away.
MAX_SPANS = 10_000
#: The requests of include/blockwatt.h.
_TRACE_OFF, _TRACE_ON, _BEGIN, _END = range(4)
_MAX_NAME_BYTES = 200


@dataclass
class _Open:
    """A thread's spans that have not ended. None stands for one that is not recorded."""

    #: With the depth of the call that each lasts for, outermost first.
    calls: list[tuple[int, SpanRule, events.Span | None]] = field(default_factory=list)
    marked: list[events.Span | None] = field(default_factory=list)


class Watches:
    def __init__(self, kernel: Kernel, tally: Tally) -> None:
        self._kernel = kernel
        self._tally = tally
        self._rules = span_rules(kernel.options)
        self._span_count = 0
        self._open: dict[Thread, _Open] = {}
        #: From one function to another, by PID.
        self._stretches: dict[tuple[int, SpanRule], events.Span | None] = {}
        kernel.on_marker = self._obey

    def attend(self, thread: Thread, watch: int) -> None:
        """The processor has stopped before the first block of a callee, or after a return."""
        depth, function = _probe.call_depth()
        calls = self._open_in(thread).calls
        while calls and calls[-1][0] > depth:
            self._end(calls.pop()[2])
        if watch & Watch.CALL:
            self._on_call(thread, self._kernel.images.watched_blocks[function], depth)
        _probe.watch_depth(calls[-1][0] if calls else 0)

    def _on_call(self, thread: Thread, names: set[str], depth: int) -> None:
        options, pid, calls = self._kernel.options, thread.process.pid, self._open[thread].calls
        for rule in self._rules:
            if rule.last in names:
                self._end(self._stretches.pop((pid, rule), None))
        starts, stops = names & {*options.trace_from}, names & {*options.trace_until}
        if stops if self._tally.tracing else starts:
            self._switch(not self._tally.tracing)
            _probe.count_latest_call()
        for rule in self._rules:
            if rule.first not in names:
                continue
            if rule.last and (pid, rule) not in self._stretches:
                self._stretches[pid, rule] = self._begin(rule.name, thread, whole_process=True)
            elif not rule.last and all(rule != outer for _, outer, _ in calls):
                calls.append((depth, rule, self._begin(rule.name, thread, rule.whole_process)))

    def _obey(self, thread: Thread, request: int, name_address: int) -> None:
        marked = self._open_in(thread).marked
        if request in (_TRACE_OFF, _TRACE_ON):
            self._switch(request == _TRACE_ON)
        elif request == _BEGIN and len(marked) < MAX_SPANS:
            name = _read_name(thread, name_address)
            marked.append(self._begin(readable(name), thread))
        elif request == _END and marked:
            self._end(marked.pop())

    def _switch(self, tracing: bool) -> None:
        if tracing or self._tally.windows < MAX_WINDOWS:
            self._tally.set_tracing(tracing)
        else:
            text = f"tracing stayed on once the run had {MAX_WINDOWS:,} windows"
            self._kernel.journal.note("spans", text)

    def _open_in(self, thread: Thread) -> _Open:
        if thread not in self._open:
            self._open[thread] = _Open()
            thread.on_leave = lambda: self._leave(thread)
        return self._open[thread]

    def _leave(self, thread: Thread) -> None:
        thread.on_leave = None
        left = self._open.pop(thread)
        for span in [*(span for _, _, span in left.calls), *left.marked]:
            self._end(span)

    def _begin(self, name: str, thread: Thread, whole_process: bool = False) -> events.Span | None:
        if not self._tally.tracing:
            return None
        if self._span_count == MAX_SPANS:
            self._kernel.journal.note("spans", f"spans after the first {MAX_SPANS:,} were left out")
            return None
        self._tally.end_epoch()
        epoch = self._tally.epoch
        span = events.Span(self._span_count, name, thread.tid, whole_process, epoch, None)
        self._span_count += 1
        self._kernel.journal.emit(span)
        return span

    def _end(self, span: events.Span | None) -> None:
        if span:
            self._tally.end_epoch()
            self._kernel.journal.emit(replace(span, last_epoch=self._tally.epoch - 1))

    def finish(self) -> None:
        kernel = self._kernel
        for name in sorted(kernel.options.watched_functions - kernel.images.found_names):
            kernel.journal.note("function", f"no image that ran has a function called {name}")
        if kernel.options.heap and not kernel.images.found_names & ALLOCATORS.keys():
            text = "no image that ran names malloc or new among its symbols, so no heap was seen"
            kernel.journal.note("heap", text)


def _read_name(thread: Thread, address: int) -> bytes:
    try:
        return thread.memory.read_string(address, _MAX_NAME_BYTES)
    except OSError:
        return thread.memory.read(address, _MAX_NAME_BYTES)
