"""The fields and the words that say why a line or an instruction costs what it does."""

from typing import Any

from blockwatt.analysis.table.model import AMOUNT, TEXT, Field
from blockwatt.base import units
from blockwatt.base.events import EVENTS
from blockwatt.costs.models import causes

#: The event whose count stands beside a cause.
_COUNTED = {
    causes.MISS: "l1d_misses",
    causes.TLB: "dtlb_misses",
    causes.BANDWIDTH: "l1d_misses",
    causes.COHERENCE: "coherence_misses",
    causes.MISPREDICTION: "mispredictions",
}
_SHORT = {causes.TLB: "TLB", causes.MISPREDICTION: "mispred"}
#: Instructions that come to less than this many cycles each ran in the shadow of others.
_HIDDEN_CYCLES = 0.01
#: A cause with less than this share of a row's cycles is not spelled out.
_LEAST_SHARE = 0.005


def _main(row: Any) -> str | None:
    """An overlap is a part of a miss."""
    return next((name for name in row.causes or () if name != causes.OVERLAP), None)


def _label(row: Any) -> str:
    if row.cost and row.cost.cycles < _HIDDEN_CYCLES * row.cost.instructions:
        return "hidden"
    cause = _main(row) or ""
    count = row.misses and row.misses.get(_COUNTED.get(cause, ""))
    return _SHORT.get(cause, cause) + (f" ({units.brief_count(count)})" if count else "")


def _cycles(cause: str) -> Field:
    def value(row: Any) -> float | None:
        return None if row.causes is None else float(row.causes.get(cause, 0))

    return Field(f"{cause}_cycles", AMOUNT, priority=None, of=value)


#: Of a row with a `cost`, `causes` and `misses`: its main cause, and its cycles by cause.
CAUSE = Field("cause", TEXT, of=_main, label=_label)
BY_CAUSE = tuple(map(_cycles, causes.CAUSES))


def explained(row: Any) -> str:
    """All of such a row's causes and misses, in a line or two."""
    if not row.cost:
        return ""
    cycles = row.cost.cycles
    shares = [
        f"{name.replace(causes.TLB, 'TLB')} {each / cycles:.0%}"
        for name, each in row.causes.items()
        if each >= _LEAST_SHARE * cycles
    ]
    if _label(row) == "hidden":
        shares = ["hidden beneath other work"]
    events = [
        f"{units.brief_count(count)} {event.heading.removesuffix(' miss')}"
        for event in sorted(EVENTS, key=lambda event: event.rank)
        if (count := row.misses and row.misses[event.name])
    ]
    return ", ".join(shares) + f" · misses: {', '.join(events)}" * bool(events)
