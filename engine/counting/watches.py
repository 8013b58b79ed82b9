"""Tracing switches and spans, at the calls of named functions or at a guest's own request."""

import mmap
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import count
from typing import NamedTuple

from blockwatt.engine import protocol
from blockwatt.engine.counting.blocks import Blocks
from blockwatt.engine.counting.journal import Journal, readable
from blockwatt.engine.counting.pauses import span_rules
from blockwatt.engine.counting.tally import Tally
from blockwatt.engine.counting.watched import Resolver, Watched
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.stops import Watch
from blockwatt.engine.options import MAX_WINDOWS, GuestOptions, SpanRule

#: Each begins an epoch that is never merged away.
MAX_SPANS = 10_000
#: The requests of include/blockwatt.h.
_TRACE_OFF, _TRACE_ON, _BEGIN, _END = range(4)
_MAX_NAME_BYTES = 200
#: What the header leaves in a program, and how far into a file it is looked for.
_HEADER_MARK, _MOST_SEARCHED = b"a request of blockwatt.h", 1 << 26


class _Call(NamedTuple):
    """One that a span lasts for. It belongs to its stack, which may move between threads."""

    depth: int
    rule: SpanRule
    #: None for one that is not recorded.
    span: protocol.Span | None
    tid: int
    #: That of the next such call up the stack, or 0.
    outer_token: int


@cache
def _uses_header(host_path: str) -> bool:
    with (
        suppress(OSError, ValueError),
        open(host_path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
    ):
        return text.find(_HEADER_MARK, 0, _MOST_SEARCHED) >= 0
    return False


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
        #: By token. The probes keep that of the innermost on each stack.
        self._calls: dict[int, _Call] = {}
        self._tokens = count(1)
        #: The spans that each thread has begun itself.
        self._marked: defaultdict[int, list[protocol.Span | None]] = defaultdict(list)
        #: By thread: the resolvers that are running, each with the depth of its call.
        self._resolvers: defaultdict[int, list[tuple[int, Resolver]]] = defaultdict(list)
        #: From one function to another, by PID.
        self._stretches: dict[tuple[int, SpanRule], protocol.Span | None] = {}

    def program_loaded(self, host_path: str) -> None:
        """If it may begin spans of its own, even the first has to start warm."""
        if self._options.cache == "sampled" and _uses_header(host_path):
            self._tally.expect_spans()

    def attend(self, tid: int, pid: int, watch: int) -> None:
        """The processor has stopped before the first block of a callee, or after a return."""
        depth, function, token, handed_on = _probe.call_depth()
        while (call := self._calls.get(token)) and call.depth > depth:
            if not 0 < handed_on < call.depth:
                del self._calls[token]
                self._end(call.span, moved=call.tid != tid)
            token = call.outer_token
        resolvers = self._resolvers[tid]
        while resolvers and resolvers[-1][0] > depth:
            if chosen := self._blocks.resolved(resolvers.pop()[1]):
                self._journal.emit(chosen)
        if watch & Watch.CALL:
            marks, offset = self._blocks.marks_here()
            if offset in marks.resolvers:
                resolvers.append((depth, marks.resolvers[offset]))
            is_piece = marks.watches.get(offset, 0) & Watch.PIECE
            names = marks.names[offset] if is_piece else self._blocks.watched[function]
            token = self._on_call(tid, pid, names, depth, token)
        awaited = self._calls[token].depth if token in self._calls else 0
        _probe.watch_depth(max(awaited, resolvers[-1][0] if resolvers else 0), token)

    def _outwards(self, token: int) -> Iterator[_Call]:
        while call := self._calls.get(token):
            yield call
            token = call.outer_token

    def _on_call(self, tid: int, pid: int, names: set[str], depth: int, token: int) -> int:
        """Gives the stack's token."""
        options = self._options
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
            elif not rule.last and all(rule != call.rule for call in self._outwards(token)):
                span = self._begin(rule.name, tid, rule.whole_process)
                call, token = _Call(depth, rule, span, tid, token), next(self._tokens)
                self._calls[token] = call
        return token

    def obey(self, tid: int, request: int, read_name: Callable[[int], bytes]) -> None:
        marked = self._marked[tid]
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
        self._resolvers.pop(tid, None)
        own = [token for token, call in self._calls.items() if call.tid == tid]
        for span in [*(self._calls.pop(token).span for token in own), *self._marked.pop(tid, ())]:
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

    def _end(self, span: protocol.Span | None, moved: bool = False) -> None:
        """One that has moved to another thread covers them all."""
        if span:
            self._tally.span_ended(span.span_id, None if span.whole_process else span.tid)
            span = span._replace(whole_process=span.whole_process or moved)
            self._journal.emit(span._replace(last_epoch=self._tally.epoch - 1))

    def note_missing(self) -> None:
        called = {name for names in self._blocks.watched.values() for name in names}
        for text in self._watched.excuses(called, self._blocks.ran):
            self._journal.note("function", text)
        if self._options.heap and not self._watched.has_allocators:
            text = "no image that ran names malloc or new among its symbols, so no heap was seen"
            self._journal.note("heap", text)
        if unseen := _probe.unseen_frees():
            text = (
                f"{unseen:,} blocks were freed in a way that is not followed, and count as freed "
                "only when their address was given out again; some that seem left may be such"
            )
            self._journal.note("heap", text)
