"""What a kind of report is made of. `kinds.py` lists the kinds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Cost, Misses
from blockwatt.engine.live.source import Source

T = TypeVar("T")


class Parts:
    """What other packages keep for one open run, each made on first use."""

    def __init__(self, source: Source, facts: Facts) -> None:
        self._source, self._facts = source, facts
        self._made: dict[Callable[[Source, Facts], Any], Any] = {}

    def __call__(self, factory: Callable[[Source, Facts], T]) -> T:
        if factory not in self._made:
            self._made[factory] = factory(self._source, self._facts)
        part: T = self._made[factory]
        return part


class Question(NamedTuple):
    source: Source
    profile: Profile
    selection: Selection
    #: None asks for all rows.
    limit: int | None
    part: Parts


class Entry(NamedTuple):
    #: The values of the kind's `columns`.
    values: tuple[object, ...]
    cost: Cost
    misses: Misses | None = None


class Answer(NamedTuple):
    #: The first rows in order, at least as many as the limit.
    entries: list[Entry]
    #: How many there are in all.
    available: int
    notes: Sequence[str] = ()
    #: Further fields of the report's totals.
    totals: Mapping[str, object] = MappingProxyType({})


class Kind(NamedTuple):
    answer: Callable[[Question], Answer]
    #: A row's own fields, which come before its costs. They are public.
    columns: str
    #: The fields that a table shows; the last takes what room is left. A screen that is too
    #: narrow leaves out those that end in "?", from the right.
    table: str
    #: Whether its rows have the fields of misses.
    misses: bool = False
    #: Whether it needs the facts' timeline, which reports otherwise leave unread.
    timeline: bool = False


def costliest(entries: Iterable[Entry]) -> Answer:
    ordered = sorted(entries, key=lambda entry: -entry.cost.joules)
    return Answer(ordered, len(ordered))
