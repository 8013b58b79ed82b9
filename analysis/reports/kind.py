"""What a kind of report is made of, and the fields that many have. `kinds.py` lists the kinds."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from blockwatt.analysis.run.profile import share
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.analysis.table.model import AMOUNT, COUNT, ID, JOULES, SECONDS, SHARE, Field
from blockwatt.base.events import EVENTS, Event
from blockwatt.base.units import percent
from blockwatt.costs.models.registry import model_named

Row = TypeVar("Row")


@dataclass(frozen=True)
class Answer(Generic[Row]):
    #: In order, and at least as many as the limit.
    rows: Sequence[Row]
    notes: Sequence[str] = ()
    #: Further fields of the report's totals.
    totals: Mapping[str, object] = field(default_factory=dict)
    #: How many rows there are in all, if some are left out.
    matched: int = 0

    @property
    def available(self) -> int:
        return max(self.matched, len(self.rows))


@dataclass(frozen=True)
class Kind(Generic[Row]):
    answer: Callable[[Question], Answer[Row]]
    #: In the order of files and panes.
    fields: Sequence[Field]
    #: The field that ends a line of the terminal, and takes the room that is left.
    last: str = "name"
    #: Whether the terminal shows the selection's totals below the rows.
    summed: bool = True
    #: Explains the marks that screens show.
    legend: Sequence[str] = ()


def costs(**priorities: int | None) -> tuple[Field, ...]:
    """The fields of a row's `cost` and `share`. Each has priority 0 unless it is named."""
    fields = (
        Field("instructions", COUNT, "instr", of="cost.instructions"),
        Field("cycles", AMOUNT, of="cost.cycles"),
        Field("seconds", SECONDS, "time", of="cost.seconds"),
        Field("joules", JOULES, "energy", of="cost.joules"),
        Field("share", SHARE),
    )
    return tuple(replace(each, priority=priorities.get(each.name, 0)) for each in fields)


def inclusive_costs(**shown: tuple[str, int]) -> tuple[Field, ...]:
    """The fields of a row's `inclusive`. Those on screens are `shown`: heading and priority."""

    def field(own: Field) -> Field:
        def value(row: Any) -> Any:
            return row.inclusive and getattr(row.inclusive, own.name)

        heading, priority = shown.get(own.name, ("", None))
        return Field(f"inclusive_{own.name}", own.unit, heading, priority, value)

    return tuple(map(field, costs()[:-1]))


def _zero(each: Field) -> Field:
    zero = 0.0 if each.unit.type == "DOUBLE" else 0
    return replace(each, priority=None, of=lambda _: zero)


def _misses(event: Event) -> Field:
    def count(row: Any) -> Any:
        return row.misses and row.misses[event.name]

    return Field(event.name, COUNT, event.heading, 2 + event.rank, count)


def _error(row: Any) -> str:
    if not row.sampling_error:
        return "" if row.sampling_error is None else "exact"
    return f"±{percent(row.sampling_error)}".replace("±<", "<")


#: Every report has the costs, even of what costs nothing.
NO_COSTS = tuple(map(_zero, costs()))
MISSES = tuple(map(_misses, EVENTS))
#: Of a row's cycles. Where rows are seldom compared, those that are exact show nothing.
ERROR = Field("sampling_error", SHARE, "error", 2, label=_error)
ERROR_IF_ANY = replace(ERROR, priority=12, label=lambda row: _error(row) * bool(row.sampling_error))
PID, TID = Field("pid", ID, "PID"), Field("tid", ID, "TID")


def shares(q: Question) -> Callable[[Cost], float]:
    """Gives a cost's part of the selection's energy."""
    joules = q.total.joules
    return lambda cost: share(cost.joules, joules)


def added(each: Sequence[Cost]) -> Cost:
    return Cost(
        sum(cost.instructions for cost in each),
        *(math.fsum(getattr(cost, m) for cost in each) for m in ("cycles", "seconds", "joules")),
    )


def costliest(rows: Iterable[Any]) -> list[Any]:
    return sorted(rows, key=lambda row: -row.cost.joules)


def apportioned(q: Question) -> list[str]:
    """The note of reports that are finer than a block."""
    if not model_named(q.profile.model).apportions:
        return []
    return ["Where no figure is typed, a block's cost is apportioned among its instructions."]
