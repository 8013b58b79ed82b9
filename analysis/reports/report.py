"""The results of `blockwatt report`. Their fields are public."""

import pkgutil
from dataclasses import dataclass, field
from typing import Any, Self

from blockwatt.analysis.reports.kind import Kind
from blockwatt.analysis.reports.kinds import KINDS
from blockwatt.analysis.run.energy import elapsed
from blockwatt.analysis.run.errors import errors
from blockwatt.analysis.run.notes import notes
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.table.model import Table
from blockwatt.base import units
from blockwatt.base.errors import BlockwattError
from blockwatt.base.events import EVENTS


@dataclass(frozen=True)
class Report:
    """What `blockwatt report --format json` prints."""

    totals: dict[str, Any]
    rows: list[dict[str, Any]]
    notes: list[str]
    #: The keys of every row, even when there is none.
    columns: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, table: Table) -> Self:
        columns = table.columns
        rows = [dict(zip(columns, row, strict=True)) for row in table.values()]
        return cls(dict(table.totals), rows, list(table.notes), columns)


def kind_of(by: str) -> Kind[Any]:
    if by not in KINDS:
        raise BlockwattError(f"cannot report by {by!r}; choose one of {', '.join(KINDS)}")
    kind: Kind[Any] = pkgutil.resolve_name(f"{__package__}.{KINDS[by]}")
    return kind


def tabulate(kind: Kind[Any], question: Question) -> Table:
    """Totals are of the whole selection, whatever the limit."""
    profile, selection = question.profile, question.selection
    answer = kind.answer(question)
    rows = answer.rows[: question.limit]
    misses, own = profile.total_misses(selection), errors(profile, selection)
    totals = vars(question.total) | {
        **vars(elapsed(profile, selection)),
        "device": profile.device.name,
        "model": profile.model,
        "frequency_hz": profile.device.frequency_hz,
        "clocks": profile.device.clocks,
        "cache": profile.facts.run.cache,
        **{event.name: misses[event.name] if misses else None for event in EVENTS},
        **{f"{event.name}_error": own and own.misses[event.name] for event in EVENTS},
        "sampling_error": own and own.cycles,
        **answer.totals,
    }
    remarks = list(answer.notes)
    if len(rows) < answer.available:
        every = f"{answer.available:,}"
        remarks.append(f"These are {len(rows)} of {every} rows; the totals cover them all.")
    if profile.facts.status.live:
        so_far = units.count(profile.facts.status.instructions)
        remarks.append(f"The run is live: these are its first {so_far} instructions.")
    fields = [each for each in kind.fields if not each.pane_only]
    return Table(fields, rows, totals, remarks + notes(profile, selection))
