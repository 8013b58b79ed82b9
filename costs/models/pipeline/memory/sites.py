"""Which instructions met a block's misses: as the run counted them, or else by an estimate."""

from collections.abc import Sequence

import numpy as np

from blockwatt.base.arrays import Array, Floats, Ints, ratios, rounded_together
from blockwatt.base.events import EVENTS, Event
from blockwatt.costs.isa import class_of
from blockwatt.costs.models.causes import NO_ROW, Sites, fractions
from blockwatt.costs.models.facts import Counters, RunFacts
from blockwatt.costs.models.instructions import layout_of
from blockwatt.costs.models.pipeline.memory import loads
from blockwatt.costs.models.rates import ASSUMED_ACCESSES, by_class

_FETCHES = ("l1i_misses", "itlb_misses")
_OF_STORES = ("writes", "write_backs", "whole_lines")
#: The chance that an instruction bears what others of its block are more likely to.
_UNLIKELY = 1e-3


def of(facts: RunFacts, rates: Counters, counts: Array, counted: Sites | None) -> Sites:
    """`counted`, with an estimate of the events that it lacks. Blocks run `counts` times, and meet
    `rates` each time."""
    known = counted.counters if counted else {}
    lacking = [e for e in EVENTS if e.name not in known and rates[e.name].any()]
    parts = [counted] if counted else []
    if lacking or not parts:
        parts.append(_estimated(facts, rates, counts, lacking))
    return joined(parts)


def joined(parts: Sequence[Sites]) -> Sites:
    none = [np.zeros(len(part.row)) for part in parts]
    counters: Counters = {
        name: np.concatenate([p.counters.get(name, n) for p, n in zip(parts, none, strict=True)])
        for event in EVENTS
        for name in event.counters
    }
    block, row = np.concatenate([(part.block, part.row) for part in parts], axis=1)
    return Sites(block, row, counters)


def _estimated(facts: RunFacts, rates: Counters, counts: Array, events: list[Event]) -> Sites:
    mix, layout, ran = facts.mix, layout_of(facts), np.flatnonzero(counts)
    rows, place = layout.rows(ran)
    accessing = by_class(mix, ASSUMED_ACCESSES)[mix.form_index[rows]] > 0
    rows, block = rows[accessing], ran[place[accessing]]
    of_reads, of_writes = _likelihoods(facts, rows, block)
    no_accesses = np.bincount(block, minlength=len(counts)) == 0
    code, data = (rates[name] for name in ("l1i_misses", "l1d_misses"))
    counters: Counters = {}
    for event in events:
        totals = {name: rates[name] * counts for name in event.counters}
        writes = totals.get(f"{event.name}.writes", np.zeros(len(counts)))
        fetches = (totals[event.name] - writes) * _fetched(event, ratios(code, code + data))
        fetches = np.where(no_accesses, totals[event.name], fetches)
        for name, total in totals.items():
            whole = fetches if name == event.name else total * no_accesses
            stored = writes if name == event.name else total * name.endswith(_OF_STORES)
            own = (total - whole - stored).clip(0)[block] * of_reads + stored[block] * of_writes
            counters[name] = np.append(own, whole[ran])
    return Sites(np.append(block, ran), np.append(rows, np.full(len(ran), NO_ROW)), counters)


def _fetched(event: Event, of_first_level: Floats) -> Floats | bool:
    """The share of an event that no load or store causes."""
    if event.fed_by:
        return of_first_level
    return event.name in _FETCHES or event.cause == "branch"


def _likelihoods(facts: RunFacts, rows: Ints, block: Ints) -> tuple[Floats, Floats]:
    """Each row's share of its block's reads that miss, and of its writes."""
    classes = [class_of(form) for form in facts.mix.forms]
    forms = facts.mix.form_index[rows]
    reads = np.array([not kind.startswith("store") for kind in classes], np.bool_)[forms]
    writes = np.array([not kind.startswith("load") for kind in classes], np.bool_)[forms]
    found, likely = loads.of(facts), np.ones(len(facts.mix.form_index))
    read, share = found.by_row(layout_of(facts).first, found.share)
    likely[read] = share
    of_reads = np.where(reads, likely[rows], _UNLIKELY**2)
    return fractions(block, of_reads), fractions(block, np.where(writes, 1, _UNLIKELY))


def placed(facts: RunFacts, sites: Sites, event: Event, rows: Ints, totals: Ints) -> Ints:
    """An event's `totals` by block, divided among `rows`, which are all those of some blocks."""
    mix = facts.mix
    if event.cause == "branch":
        at_branch = rows == layout_of(facts).branch[mix.block_index[rows]]
        found: Ints = totals[mix.block_index[rows]] * at_branch
        return found
    by_site = scaled(sites, sites.counters[event.name], totals)
    return rounded_together(spread(facts, sites, rows, by_site, totals))


def scaled(sites: Sites, weights: Array, totals: Array) -> Floats:
    """By site, its part of its block's total."""
    found: Floats = fractions(sites.block, weights) * totals[sites.block]
    return found


def spread(
    facts: RunFacts, sites: Sites, rows: Ints, by_site: Floats, totals: Array | None = None
) -> Floats:
    """By row of `rows`. What is no instruction's, up to each block's total, falls evenly."""
    own, size = sites.row != NO_ROW, facts.mix.block_count
    found = np.bincount(np.searchsorted(rows, sites.row[own]), by_site[own], len(rows))
    rest = np.bincount(sites.block[~own], by_site[~own], size)
    if totals is not None:
        rest = np.where(np.bincount(sites.block, by_site, size) > 0, rest, totals)
    evenly: Floats = found + ratios(rest, layout_of(facts).length)[facts.mix.block_index[rows]]
    return evenly
