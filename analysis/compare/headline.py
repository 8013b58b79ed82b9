"""The figures by which whole sides are held against each other: elapsed time and energy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from blockwatt.analysis.compare.result import LETTERS, ROUNDING, Row
from blockwatt.analysis.reports.kind import Kind
from blockwatt.analysis.reports.report import tabulate
from blockwatt.analysis.run import energy
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import CODE, Elapsed
from blockwatt.analysis.table.model import Table
from blockwatt.base import units


class Traced(NamedTuple):
    """Of a side's windows. The time between them is not the program's to answer for."""

    elapsed: Elapsed
    outside_seconds: float
    has_gaps: bool


class Headline(NamedTuple):
    row: Row
    covers: str
    notes: list[str]


def with_traced(kind: Kind[Any], q: Question) -> Table:
    """As `tabulate`, with one more total."""
    table = tabulate(kind, q)
    elapsed = energy.elapsed(q.profile, q.selection, traced_only=True)
    outside = energy.outside_seconds(q.profile, q.selection)
    has_gaps = table.totals["elapsed_seconds"] > elapsed.elapsed_seconds * (1 + ROUNDING)
    traced = Traced(elapsed, outside, has_gaps)
    return replace(table, totals={**table.totals, "traced": traced})


def headline(total: Row, sides: Sequence[Traced], *, is_one_run: bool) -> Headline:
    if any(side.elapsed.energy_covers == CODE for side in sides):
        return Headline(total, CODE, [])
    if not is_one_run and any(side.outside_seconds for side in sides):
        note = (
            "A run waited for outside input, which takes another time in each recording. "
            "So the code's own energy and CPU time are compared."
        )
        return Headline(total, CODE, [note])
    each, notes = [side.elapsed for side in sides], []
    covers, joules = each[0].energy_covers, [side.elapsed_joules for side in each]
    if any(side.energy_covers != covers for side in each):
        wider = ", ".join(
            f"{units.joules(side.elapsed_joules)} for {letter}'s {side.energy_covers}"
            for letter, side in zip(LETTERS.upper(), each, strict=False)
            if side.energy_covers != "cores"
        )
        notes.append(
            f"The sides' figures cover different things, so the cores alone are compared. "
            f"In all, the energy is {wider}."
        )
        covers, joules = "cores", [side.cores_joules for side in each]
    if any(side.has_gaps for side in sides):
        notes.append("Elapsed time and energy are compared over the traced windows alone.")
    costs = (
        cost and replace(cost, seconds=side.elapsed_seconds, joules=used)
        for cost, side, used in zip(total.costs, each, joules, strict=True)
    )
    return Headline(Row(f"elapsed, for the {covers}", None, tuple(costs)), covers, notes)
