"""Trace events, as Perfetto and chrome://tracing read them: power, threads and spans in time."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from blockwatt.analysis.exports.cells import selected_cells
from blockwatt.analysis.exports.subject import Subject
from blockwatt.analysis.run import timeline
from blockwatt.analysis.run.profile import Costs
from blockwatt.analysis.run.spans import read_spans
from blockwatt.base.arrays import Ints, add_up, pair, run_starts, sum_by, unpair
from blockwatt.engine.pricing.schedule import Pieces, between
from blockwatt.engine.store.read.counts import UNTRACED

_Event = dict[str, Any]

#: Holds what belongs to the whole run. No guest has this PID.
_DEVICE = 0


def write(subject: Subject) -> Iterator[str]:
    costs = subject.profile.piece_totals(subject.selection)
    subject.notes.append(
        "A slice is what a thread ran on one core within an epoch, named after the thread's "
        "busiest function in that epoch."
    )
    ran = np.flatnonzero((costs.seconds > 0) | (costs.instructions > 0))
    pieces, costs = subject.profile.schedule.pieces.at(ran), costs.at(ran)
    events = chain(
        _names(subject, pieces),
        _windows(subject),
        _power(subject, pieces, costs),
        _slices(subject, pieces, costs),
        _spans(subject),
    )
    yield '{"traceEvents": ['
    for number, event in enumerate(events):
        yield f"{',' if number else ''}\n{json.dumps(event)}"
    about = {
        "version": subject.creator,
        "command": subject.command,
        "pricing": subject.pricing,
        "notes": subject.notes,
    }
    yield f'],\n"displayTimeUnit": "ns",\n"otherData": {json.dumps(about)}}}\n'


def _names(subject: Subject, pieces: Pieces) -> Iterator[_Event]:
    facts = subject.profile.facts

    def name(what: str, pid: int, tid: int, text: str) -> _Event:
        return {"ph": "M", "name": f"{what}_name", "pid": pid, "tid": tid, "args": {"name": text}}

    yield name("process", _DEVICE, _DEVICE, subject.pricing)
    yield name("thread", _DEVICE, _DEVICE, "tracing")
    tids = np.unique(pieces.tid).tolist()
    threads = [facts.threads[tid] for tid in tids]
    for pid in dict.fromkeys(thread.pid for thread in threads):
        yield name("process", pid, pid, facts.processes[pid].command)
    for thread in threads:
        yield name("thread", thread.pid, thread.tid, thread.name)


def _slice(name: str, kind: str, pid: int, tid: int, start: float, end: float) -> _Event:
    # Viewers round to nanoseconds, and drop a slice that then overlaps the one before it.
    start, end = round(start, 3), round(end, 3)
    place = {"pid": pid, "tid": tid, "ts": start, "dur": round(end - start, 3)}
    return {"ph": "X", "name": name, "cat": kind, **place}


def _windows(subject: Subject) -> Iterator[_Event]:
    for window, start, end in timeline.stretches(subject.profile):
        if subject.selection.scope.window in (None, window):
            name = "tracing off" if window == UNTRACED else f"window {window}"
            yield _slice(name, "tracing", _DEVICE, _DEVICE, start * 1e6, end * 1e6)


def _power(subject: Subject, pieces: Pieces, costs: Costs) -> Iterator[_Event]:
    """The device's power, and that of each process, whenever it changes."""
    pid, scope = subject.profile.facts.pids_of(pieces.tid), subject.selection.scope
    order = np.argsort(pid, kind="stable")
    groups = np.split(order, run_starts(pid[order])[1:]) if len(pid) else []
    for owner, own in [(_DEVICE, order), *((int(pid[own[0]]), own) for own in groups)]:
        start, end = pieces.start[own], pieces.end[own]
        moments = np.unique(np.append(start, end))
        is_device = owner == _DEVICE and not scope.is_some_code
        if is_device:
            moments = np.union1d(moments, timeline.span(subject.profile, scope.window))
        if len(moments) < 2:
            continue
        joules = between(start, end, costs.joules[own], moments)
        if is_device:
            untraced = None if scope.window is None else 0 * joules
            joules = subject.profile.energy.spent(
                moments[:-1], moments[1:], joules, untraced
            ).elapsed
        watts = joules / np.diff(moments)
        counter = {"ph": "C", "name": "total power" if owner == _DEVICE else "power", "pid": owner}
        for moment, power in zip(moments.tolist(), [*watts.tolist(), 0], strict=False):
            yield counter | {"ts": moment * 1e6, "args": {"watts": power}}


def _slices(subject: Subject, pieces: Pieces, costs: Costs) -> Iterator[_Event]:
    facts = subject.profile.facts
    function = _busiest(subject)[facts.cells.find(pieces.epoch, pieces.tid)]
    columns = (pieces.tid, pieces.core, function, pieces.start * 1e6, pieces.end * 1e6)
    rows = zip(costs.each(), *(column.tolist() for column in columns), strict=True)
    for cost, tid, core, busiest, begins, ends in rows:
        event = _slice(
            subject.graph.names[busiest], "cpu", facts.threads[tid].pid, tid, begins, ends
        )
        yield event | {"args": vars(cost) | {"core": core}}


def _busiest(subject: Subject) -> Ints:
    """By cell, the function that took the most cycles in it."""
    cells, tid = selected_cells(subject), subject.profile.facts.cells.tid
    which, function, part = subject.graph.functions_of(tid[cells.row_cell], cells.row_block)
    cycles = (cells.row_count * subject.profile.blocks.cycles[cells.row_block])[which] * part
    keys, sums = add_up(pair(cells.row_cell[which], function), np.rint(cycles).astype(np.int64))
    cell, function = unpair(keys)
    best = np.lexsort((-sums, cell))[run_starts(cell)]
    return sum_by(cell[best], function[best], len(cells.epoch))


def _spans(subject: Subject) -> Iterator[_Event]:
    """As asynchronous events, since spans need not nest."""
    for span in read_spans(subject.source, subject.profile, subject.selection):
        event = {"name": span.name, "cat": "span", "id": span.span_id}
        event |= {"pid": span.pid, "tid": span.tid}
        figures = vars(span.cost) | {"open": span.open}
        yield {"ph": "b", **event, "ts": span.start_seconds * 1e6, "args": figures}
        yield {"ph": "e", **event, "ts": span.end_seconds * 1e6}
