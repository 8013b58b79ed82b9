"""Where cycles and joules go, and how they change with the clock."""

from collections.abc import Iterator

import numpy as np

from blockwatt.analysis.run import tasks
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.question import Answer, Entry, Kind, Question
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Breakdown, Cost, Part, SweepRow
from blockwatt.base.arrays import Array, Floats, Ints
from blockwatt.base.quantities import format_frequency
from blockwatt.costs.models import pricing
from blockwatt.costs.models.energy import sweep_frequencies


def breakdown(profile: Profile, selection: Selection) -> Breakdown:
    pids, lane_group = np.unique(selection.lane_pid, return_inverse=True)
    #: By process: ("cycles" | "joules", part), or ("term", term of the energy model).
    sums: dict[tuple[str, str], Array] = {}
    for rows, priced in _priced_rows(profile, selection):
        group = lane_group[profile.facts.counts.lane[rows]]
        for key, values in _columns(priced):
            sums[key] = sums.get(key, 0) + np.bincount(group, values, len(pids))
    names = [name for kind, name in sums if kind == "cycles"]

    def parts(which: int | slice) -> tuple[Part, ...]:
        return tuple(
            Part(name, *(float(sums[kind, name][which].sum()) for kind in ("cycles", "joules")))
            for name in names
        )

    joules = np.sum([sums["joules", name] for name in names], axis=0)
    ran = np.unique(lane_group[selection.lanes])
    ranked = ran[np.argsort(-joules[ran], kind="stable")]
    return Breakdown(
        parts=parts(slice(None)),
        processes=tuple(
            (pid, profile.facts.processes[pid].name, parts(group))
            for pid, group in zip(pids[ranked].tolist(), ranked.tolist(), strict=True)
        ),
        terms=tuple((name, float(j.sum())) for (kind, name), j in sums.items() if kind == "term"),
    )


def sweep(profile: Profile, selection: Selection) -> tuple[SweepRow, ...]:
    frequencies = sweep_frequencies(profile.device)
    each = [priced.sweep(np.ones(1), frequencies) for _, priced in _priced_rows(profile, selection)]
    return tuple(
        SweepRow(hertz, cycles, seconds, joules, hertz == profile.device.frequency_hz)
        for hertz, cycles, seconds, joules in zip(
            frequencies, *np.sum(each, axis=0).tolist(), strict=True
        )
    )


def _priced_rows(
    profile: Profile, selection: Selection
) -> Iterator[tuple[Ints, pricing.Breakdown]]:
    return profile.prices.breakdowns(profile.chosen_rows(selection))


def _columns(priced: pricing.Breakdown) -> Iterator[tuple[tuple[str, str], Floats]]:
    terms = priced.energy_parts
    yield from ((("term", name), joules) for name, joules in terms.items())
    yield from ((("cycles", name), cycles) for name, cycles in priced.cycle_parts.items())
    yield from ((("joules", name), priced.joules_of(name)) for name in priced.cycle_parts)


def _parts(q: Question) -> Answer:
    found = breakdown(q.profile, q.selection)
    instructions = tasks.totals(q.profile, q.selection).instructions
    entries = [
        Entry(
            (part.name,),
            Cost(
                instructions if part is found.parts[0] else 0,
                part.cycles,
                part.cycles / q.profile.device.frequency_hz,
                part.joules,
            ),
        )
        for part in found.parts
    ]
    return Answer(entries, len(entries))


def _terms(q: Question) -> Answer:
    terms = breakdown(q.profile, q.selection).terms
    entries = [Entry((name,), Cost(0, 0.0, 0.0, joules)) for name, joules in terms]
    return Answer(entries, len(entries))


def _frequencies(q: Question) -> Answer:
    instructions = tasks.totals(q.profile, q.selection).instructions
    entries = [
        Entry(
            (format_frequency(row.frequency_hz), row.frequency_hz),
            Cost(instructions, row.cycles, row.seconds, row.joules),
        )
        for row in sweep(q.profile, q.selection)
    ]
    note = "Each row is the whole selection at one clock; its share is against the present one."
    return Answer(entries, len(entries), [note])


PARTS = Kind(_parts, "name", "share joules seconds cycles name")
TERMS = Kind(_terms, "name", "share joules name")
FREQUENCIES = Kind(_frequencies, "name frequency_hz", "share joules seconds cycles name")
