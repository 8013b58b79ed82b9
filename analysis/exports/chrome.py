"""Trace events, as Perfetto and chrome://tracing read them: power, threads and spans in time."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from blockwatt.analysis.exports.cells import Cells, selected_cells
from blockwatt.analysis.exports.subject import Subject
from blockwatt.analysis.run import timeline
from blockwatt.analysis.run.profile import Costs
from blockwatt.analysis.run.spans import read_spans
from blockwatt.base.arrays import Floats, Ints, add_up, pair, run_starts, sum_by, unpair
from blockwatt.engine.store.read.counts import UNTRACED

_Event = dict[str, Any]

#: Holds what belongs to the whole run. No guest has this PID.
_DEVICE = 0


def write(subject: Subject) -> Iterator[str]:
    cells = selected_cells(subject)
    knots = timeline.knots(subject.profile) * 1e6
    costs = subject.profile.cell_totals(subject.selection).times(cells.selected)
    subject.notes.append(
        "A slice is all that a thread ran in one epoch, named after its busiest function. The "
        "order of threads within an epoch is not recorded."
    )
    events = chain(
        _names(subject, costs),
        _windows(subject),
        _power(subject, cells, costs, knots),
        _slices(subject, cells, costs, knots),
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


def _names(subject: Subject, costs: Costs) -> Iterator[_Event]:
    facts = subject.profile.facts

    def name(what: str, pid: int, tid: int, text: str) -> _Event:
        return {"ph": "M", "name": f"{what}_name", "pid": pid, "tid": tid, "args": {"name": text}}

    yield name("process", _DEVICE, _DEVICE, subject.pricing)
    yield name("thread", _DEVICE, _DEVICE, "tracing")
    tids = np.unique(facts.activity.cell_tid[costs.instructions > 0]).tolist()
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


def _power(subject: Subject, cells: Cells, costs: Costs, knots: Floats) -> Iterator[_Event]:
    """Each process's mean power in each epoch, and that of all together."""
    facts, ran = subject.profile.facts, costs.instructions > 0
    pid = facts.pids_of(facts.activity.cell_tid[ran])
    keys = pair(np.append(np.full(len(pid), _DEVICE), pid), np.tile(cells.epoch[ran], 2))
    keys, row = np.unique(keys, return_inverse=True)
    joules = sum_by(row, np.tile(costs.joules[ran], 2), len(keys))
    pids, epochs = unpair(keys)
    starts, ends = knots[2 * epochs + 1], knots[2 * epochs + 2]
    watts = np.divide(joules * 1e6, ends - starts, out=np.zeros(len(keys)), where=ends > starts)
    goes_on = np.zeros(len(keys), np.bool_)
    goes_on[:-1] = (pids[1:] == pids[:-1]) & (starts[1:] == ends[:-1])
    columns = (pids, starts, ends, watts, goes_on)
    for pid, start, end, power, more in zip(*(a.tolist() for a in columns), strict=True):
        counter = {"ph": "C", "name": "total power" if pid == _DEVICE else "power", "pid": pid}
        yield counter | {"ts": start, "args": {"watts": power}}
        if not more:
            yield counter | {"ts": end, "args": {"watts": 0}}


def _slices(subject: Subject, cells: Cells, costs: Costs, knots: Floats) -> Iterator[_Event]:
    facts = subject.profile.facts
    length = subject.profile.cells[0] * 1e6
    before = np.cumsum(length) - length
    first_of_epoch = np.searchsorted(cells.epoch, cells.epoch)
    start = knots[2 * cells.epoch + 1] + (before - before[first_of_epoch])
    cell, function = _busiest(subject, cells)
    columns = (facts.activity.cell_tid[cell], function, start[cell], (start + length)[cell])
    rows = zip(costs.at(cell).each(), *(column.tolist() for column in columns), strict=True)
    for cost, tid, busiest, begins, ends in rows:
        name = subject.graph.names[busiest]
        yield _slice(name, "cpu", facts.threads[tid].pid, tid, begins, ends) | {"args": vars(cost)}


def _busiest(subject: Subject, cells: Cells) -> tuple[Ints, Ints]:
    """The cells that ran anything, and the function that ran the most instructions in each."""
    executed = cells.row_count * subject.profile.facts.code.instructions[cells.row_block]
    keys, sums = add_up(
        pair(cells.row_cell, subject.graph.block_function[cells.row_block]), executed
    )
    cell, function = unpair(keys)
    best = np.lexsort((-sums, cell))[run_starts(cell)]
    return cell[best], function[best]


def _spans(subject: Subject) -> Iterator[_Event]:
    """As asynchronous events, since spans need not nest."""
    for span in read_spans(subject.source, subject.profile, subject.selection):
        event = {"name": span.name, "cat": "span", "id": span.span_id}
        event |= {"pid": span.pid, "tid": span.tid}
        figures = vars(span.cost) | {"open": span.open}
        yield {"ph": "b", **event, "ts": span.start_seconds * 1e6, "args": figures}
        yield {"ph": "e", **event, "ts": span.end_seconds * 1e6}
