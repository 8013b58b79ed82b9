"""Tracing switches and spans, at the calls of named functions or at a guest's own request."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from blockwatt.engine import protocol
from blockwatt.engine.counting.blocks import Blocks
from blockwatt.engine.counting.journal import Journal, readable
from blockwatt.engine.counting.pauses import span_rules
from blockwatt.engine.counting.tally import Tally
from blockwatt.engine.counting.triggers import ALLOCATORS
from blockwatt.engine.counting.watched import Watched
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.stops import Watch
from blockwatt.engine.options import MAX_WINDOWS, GuestOptions, SpanRule

#: Each begins an epoch that is never merged away.
MAX_SPANS = 10_000
#: The requests of include/blockwatt.h.
_TRACE_OFF, _TRACE_ON, _BEGIN, _END = range(4)
_MAX_NAME_BYTES = 200


@dataclass
class _Open:
    """A thread's spans that have not ended. None stands for one that is not recorded."""

    #: With the depth of the call that each lasts for, outermost first.
    calls: list[tuple[int, SpanRule, protocol.Span | None]] = field(default_factory=list)
    marked: list[protocol.Span | None] = field(default_factory=list)
    #: The depth of each call of a resolver, and the names that it chooses a function for.
    resolvers: list[tuple[int, set[str]]] = field(default_factory=list)


class Watches:
    def __init__(
        self,
        options: GuestOptions,
        journal: Journal,
        tally: Tally,
        blocks: Blocks,
        watched: Watched,
    ) -> None:
        self._options = options
        self._journal = journal
        self._blocks = blocks
        self._tally = tally
        self._watched = watched
        self._rules = span_rules(options)
        self._built_in = {rule.name for rule in self._rules if rule not in options.spans}
        self._span_count = 0
        self._open: defaultdict[int, _Open] = defaultdict(_Open)
        #: From one function to another, by PID.
        self._stretches: dict[tuple[int, SpanRule], protocol.Span | None] = {}

    def attend(self, tid: int, pid: int, watch: int) -> None:
        """The processor has stopped before the first block of a callee, or after a return."""
        depth, function = _probe.call_depth()
        unended = self._open[tid]
        calls, resolvers = unended.calls, unended.resolvers
        while calls and calls[-1][0] > depth:
            self._end(calls.pop()[2])
        while resolvers and resolvers[-1][0] > depth:
            self._blocks.resolved(resolvers.pop()[1])
        if watch & Watch.CALL:
            marks, offset = self._blocks.marks_here()
            if offset in marks.resolvers:
                resolvers.append((depth, marks.resolvers[offset]))
            is_piece = marks.watches.get(offset, 0) & Watch.PIECE
            names = marks.names[offset] if is_piece else self._blocks.watched[function]
            self._on_call(tid, pid, names, depth)
        _probe.watch_depth(max(calls[-1][0] if calls else 0, resolvers[-1][0] if resolvers else 0))

    def _on_call(self, tid: int, pid: int, names: set[str], depth: int) -> None:
        options, calls = self._options, self._open[tid].calls
        rules = [*options.spans_meant(self._watched.found), *self._rules[len(options.spans) :]]
        for rule in rules:
            if rule.last in names:
                self._end(self._stretches.pop((pid, rule), None))
        starts, stops = names & {*options.trace_from}, names & {*options.trace_until}
        if stops if self._tally.tracing else starts:
            self._switch(not self._tally.tracing)
            _probe.count_latest_call()
        for rule in rules:
            if rule.first not in names:
                continue
            if rule.last and (pid, rule) not in self._stretches:
                self._stretches[pid, rule] = self._begin(rule.name, tid, whole_process=True)
            elif not rule.last and all(rule != outer for _, outer, _ in calls):
                calls.append((depth, rule, self._begin(rule.name, tid, rule.whole_process)))

    def obey(self, tid: int, request: int, read_name: Callable[[int], bytes]) -> None:
        marked = self._open[tid].marked
        if request in (_TRACE_OFF, _TRACE_ON):
            self._switch(request == _TRACE_ON)
        elif request == _BEGIN and len(marked) < MAX_SPANS:
            marked.append(self._begin(readable(read_name(_MAX_NAME_BYTES)), tid))
        elif request == _END and marked:
            self._end(marked.pop())

    def _switch(self, tracing: bool) -> None:
        if tracing or self._tally.windows < MAX_WINDOWS:
            self._tally.set_tracing(tracing)
        else:
            text = f"tracing stayed on once the run had {MAX_WINDOWS:,} windows"
            self._journal.note("spans", text)

    def leave(self, tid: int) -> None:
        if left := self._open.pop(tid, None):
            for span in [*(span for _, _, span in left.calls), *left.marked]:
                self._end(span)

    def _begin(self, name: str, tid: int, whole_process: bool = False) -> protocol.Span | None:
        if not self._tally.tracing:
            return None
        if self._span_count == MAX_SPANS:
            self._journal.note("spans", f"spans after the first {MAX_SPANS:,} were left out")
            return None
        asked = name not in self._built_in
        self._tally.span_began(self._span_count, None if whole_process else tid, asked)
        epoch = self._tally.epoch
        span = protocol.Span(self._span_count, name, tid, whole_process, epoch, None)
        self._span_count += 1
        self._journal.emit(span)
        return span

    def _end(self, span: protocol.Span | None) -> None:
        if span:
            self._tally.span_ended(span.span_id, None if span.whole_process else span.tid)
            self._journal.emit(span._replace(last_epoch=self._tally.epoch - 1))

    def note_missing(
        self,
    ) -> None:
        for text in self._watched.excuses(self._blocks.ran):
            self._journal.note("function", text)
        if self._options.heap and not self._watched.found & ALLOCATORS.keys():
            text = "no image that ran names malloc or new among its symbols, so no heap was seen"
            self._journal.note("heap", text)
