"""The tables of `blockwatt report`. Their columns are public."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from blockwatt.analysis import blocks, mix, tasks, timeline, units
from blockwatt.analysis.arrays import Ints
from blockwatt.analysis.code import NO_SYMBOL
from blockwatt.analysis.notes import notes
from blockwatt.analysis.profile import FREE, Profile, share
from blockwatt.analysis.selection import Selection
from blockwatt.analysis.snapshots import Cost
from blockwatt.analysis.syscalls import read_syscalls
from blockwatt.engine.live.source import Source
from blockwatt.errors import BlockwattError


@dataclass(frozen=True)
class Report:
    """What `blockwatt report --format json` prints."""

    totals: dict[str, Any]
    rows: list[dict[str, Any]]
    notes: list[str]
    #: The keys of every row, even when there is none.
    columns: tuple[str, ...] = field(repr=False)


class _Question(NamedTuple):
    source: Source
    profile: Profile
    selection: Selection
    limit: int | None


#: A row's own columns, and its cost.
_Entry = tuple[tuple[object, ...], Cost]
#: The first rows in order, at least as many as the limit, and how many there are in all.
_Answer = tuple[list[_Entry], int]


class _Kind(NamedTuple):
    answer: Callable[[_Question], _Answer]
    columns: str
    note: str = ""


def report(source: Source, profile: Profile, selection: Selection, by: str, top: int) -> Report:
    """The first `top` rows, or all for 0. Totals are of the whole selection either way."""
    if by not in _KINDS:
        raise BlockwattError(f"cannot report by {by!r}; choose one of {', '.join(_KINDS)}")
    if top < 0:
        raise BlockwattError(f"top is a number of rows, or 0 for all, not {top}")
    kind = _KINDS[by]
    entries, available = kind.answer(_Question(source, profile, selection, top or None))
    total = tasks.totals(profile, selection)
    own = kind.columns.split()
    rows = [
        dict(zip(own, values, strict=True), **vars(cost), share=share(cost.joules, total.joules))
        for values, cost in entries[: top or None]
    ]
    start, end = timeline.span(profile, selection.scope.window)
    totals = vars(total) | {
        "elapsed_seconds": end - start,
        "device": profile.device.name,
        "model": profile.model,
        "frequency_hz": profile.device.frequency_hz,
    }
    remarks = [kind.note] if kind.note else []
    if len(rows) < available:
        remarks.append(f"These are {len(rows)} of {available:,} rows; the totals cover them all.")
    if profile.facts.status.live:
        so_far = units.count(profile.facts.status.instructions)
        remarks.append(f"The run is live: these are its first {so_far} instructions.")
    return Report(totals, rows, remarks + notes(profile, selection), (*own, *vars(total), "share"))


def _costliest(entries: Iterable[_Entry]) -> _Answer:
    ordered = sorted(entries, key=lambda entry: -entry[1].joules)
    return ordered, len(ordered)


def _processes(q: _Question) -> _Answer:
    return _costliest(
        ((p.name, p.pid, p.parent_pid, p.command, p.state, p.exit_code, p.signal), p.cost)
        for p in tasks.processes(q.profile, q.selection)
        if q.selection.scope.pid in (None, p.pid)
    )


def _threads(q: _Question) -> _Answer:
    threads = tasks.threads(q.profile, q.selection)
    return _costliest(((t.name, t.pid, t.tid), t.cost) for t in threads)


def _blocks(q: _Question) -> _Answer:
    top = blocks.top_blocks(q.profile, q.selection, order="joules", limit=q.limit)
    entries: list[_Entry] = [
        ((b.name, b.pid, b.block_id, b.pc, b.image, b.mode, b.count), b.cost) for b in top.rows
    ]
    return entries, top.matched


def _categories(q: _Question) -> _Answer:
    found = mix.categories(q.profile, q.selection)
    every = (*found.rows, found.undefined)
    return _costliest(((c.name,), c.cost) for c in every if c.cost.instructions)


def _instructions(q: _Question) -> _Answer:
    forms = mix.forms(q.profile, q.selection)
    return _costliest(((f.form, f.mnemonic, f.mode, f.category), f.cost) for f in forms)


def _functions(q: _Question) -> _Answer:
    code = q.profile.facts.code
    symbols = len(code.symbols)

    def describe(group: int) -> tuple[str, str]:
        if group < symbols:
            return code.symbols[group], code.images[code.symbol_image[group]]
        return f"<{code.images[group - symbols]}>", code.images[group - symbols]

    groups = np.where(code.symbol_id == NO_SYMBOL, symbols + code.first_images(), code.symbol_id)
    return _grouped(q, groups, describe)


def _images(q: _Question) -> _Answer:
    code = q.profile.facts.code
    return _grouped(q, code.first_images(), lambda image: (code.images[image],))


def _grouped(q: _Question, groups: Ints, describe: Callable[[int], tuple[str, ...]]) -> _Answer:
    costs = q.profile.blocks.times(q.selection.block_counts).by(groups, groups.max(initial=0) + 1)
    ran = np.flatnonzero(costs.instructions)
    return _costliest(zip(map(describe, ran.tolist()), costs.at(ran).each(), strict=True))


def _windows(q: _Question) -> _Answer:
    entries: list[_Entry] = [
        ((f"window {w.window}", w.window, w.start_seconds, w.end_seconds), w.cost)
        for w in timeline.windows(q.profile, q.selection)
        if q.selection.scope.window in (None, w.window)
    ]
    return entries, len(entries)


def _syscalls(q: _Question) -> _Answer:
    entries: list[_Entry] = [
        ((s.name, s.pid, s.calls, s.errors, s.bytes_read, s.bytes_written), FREE)
        for s in read_syscalls(q.source, q.profile.facts, q.selection.scope.pid)
    ]
    return entries, len(entries)


_KINDS = {
    "process": _Kind(_processes, "name pid parent_pid command state exit_code signal"),
    "thread": _Kind(_threads, "name pid tid"),
    "block": _Kind(_blocks, "name pid block_id pc image mode count"),
    "category": _Kind(_categories, "name"),
    "instruction": _Kind(_instructions, "name mnemonic mode category"),
    "function": _Kind(_functions, "name image", "Each function's own cost, without its callees."),
    "image": _Kind(_images, "name"),
    "window": _Kind(_windows, "name window start_seconds end_seconds"),
    "syscall": _Kind(
        _syscalls,
        "name pid calls errors bytes_read bytes_written",
        "System calls are counted over the whole run, traced or not. They cost nothing here, "
        "since the kernel's instructions are not counted.",
    ),
}
