"""In what proportions a block's loads, stores and fetches bear the cost of its misses."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import Floats
from blockwatt.base.events import Event
from blockwatt.costs.models import causes
from blockwatt.costs.models.causes import NO_ROW, Sites, fractions
from blockwatt.costs.models.facts import RunFacts
from blockwatt.costs.models.instructions import layout_of
from blockwatt.costs.models.pipeline.memory import hierarchy, loads
from blockwatt.costs.models.pipeline.memory.hierarchy import Demand
from blockwatt.costs.models.pipeline.penalties import Penalties
from blockwatt.costs.models.prices import sum_of
from blockwatt.costs.models.terms import joules_by_term

#: A load that costs nothing still takes its block's misses, if no other missed.
_LEAST_CYCLES = 1e-9


class MissWeights(NamedTuple):
    """By site."""

    by_cause: dict[str, Floats]
    cycles: Floats
    joules: Floats


def miss_weights(facts: RunFacts, penalties: Penalties, at: Sites) -> MissWeights:
    found: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(len(at.row)))
    fetching = at.row == NO_ROW
    for what, cycles in penalties.itemized(at.counters, at.block):
        if isinstance(what, Event) and what.part != "misses":
            continue
        if what in penalties.load_costs:
            cycles = _by_waits(facts, at, penalties.load_costs[what], cycles)
        found[causes.FETCH] += cycles * fetching
        found[_cause_of(what)] += cycles * ~fetching
    whole, accesses = sum_of(found.values()), penalties.charge(at.counters, at.block).accesses
    joules = joules_by_term(penalties.device, {"cycles": whole, **accesses})
    return MissWeights(found, whole, sum_of(joules.values()))


def _by_waits(facts: RunFacts, at: Sites, load_costs: Floats, cycles: Floats) -> Floats:
    """A block's misses are priced alike, but one load's may be hidden and another's not."""
    rows, each = loads.of(facts).by_row(layout_of(facts).first, load_costs)
    known = np.isin(at.row, rows)
    block, own = at.block[known], cycles[known]
    weights = own * (each[np.searchsorted(rows, at.row[known])] + _LEAST_CYCLES)
    found = cycles.copy()
    found[known] = fractions(block, weights) * np.bincount(block, own)[block]
    return found


def _cause_of(what: Event | Demand) -> str:
    """For a load or a store."""
    if isinstance(what, Event):
        return causes.COHERENCE if what.unit == "sharing" else causes.FETCH
    if what.event in hierarchy.TRANSLATIONS:
        return causes.TLB
    return causes.BANDWIDTH if what.kind in ("fetched", "written") else causes.MISS
