"""The results of `blockwatt report`. Their fields are public."""

import pkgutil
from dataclasses import dataclass, field
from typing import Any

from blockwatt.analysis.reports.kinds import KINDS
from blockwatt.analysis.run import tasks, timeline
from blockwatt.analysis.run.notes import notes
from blockwatt.analysis.run.profile import share
from blockwatt.analysis.run.question import Kind, Question
from blockwatt.analysis.run.snapshots import MissErrors, Misses
from blockwatt.base import units
from blockwatt.base.errors import BlockwattError
from blockwatt.engine.store.types import MISS_COLUMNS


@dataclass(frozen=True)
class Report:
    """What `blockwatt report --format json` prints."""

    totals: dict[str, Any]
    rows: list[dict[str, Any]]
    notes: list[str]
    #: The keys of every row, even when there is none.
    columns: tuple[str, ...] = field(repr=False)


def kind_of(by: str) -> Kind:
    if by not in KINDS:
        raise BlockwattError(f"cannot report by {by!r}; choose one of {', '.join(KINDS)}")
    kind: Kind = pkgutil.resolve_name(KINDS[by])
    return kind


def report(kind: Kind, question: Question) -> Report:
    """Totals are of the whole selection, whatever the limit."""
    profile, selection = question.profile, question.selection
    entries, available, own_notes, own_totals = kind.answer(question)
    total = tasks.totals(profile, selection)
    own = kind.columns.split()
    rows = [
        dict(zip(own, values, strict=True), **vars(cost), share=share(cost.joules, total.joules))
        | (_miss_fields(misses) if kind.misses else {})
        for values, cost, misses in entries[: question.limit]
    ]
    start, end = timeline.span(profile, selection.scope.window)
    totals = vars(total) | {
        "elapsed_seconds": end - start,
        "device": profile.device.name,
        "model": profile.model,
        "frequency_hz": profile.device.frequency_hz,
        "cache": profile.facts.run.cache,
        **_miss_fields(tasks.misses(profile, selection)),
        **_miss_fields(profile.miss_errors, "_error"),
        **own_totals,
    }
    remarks = list(own_notes)
    if len(rows) < available:
        remarks.append(f"These are {len(rows)} of {available:,} rows; the totals cover them all.")
    if profile.facts.status.live:
        so_far = units.count(profile.facts.status.instructions)
        remarks.append(f"The run is live: these are its first {so_far} instructions.")
    columns = (*own, *vars(total), "share", *(MISS_COLUMNS if kind.misses else ()))
    return Report(totals, rows, remarks + notes(profile, selection), columns)


def _miss_fields(misses: Misses | MissErrors | None, suffix: str = "") -> dict[str, Any]:
    names = [name + suffix for name in MISS_COLUMNS]
    return dict(zip(names, vars(misses).values(), strict=True)) if misses else dict.fromkeys(names)
