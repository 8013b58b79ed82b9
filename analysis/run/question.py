"""What is asked of a run: which part of it, at which prices."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.engine.live.source import Source

T = TypeVar("T")


class Parts:
    """What other packages keep for one open run, each made on first use."""

    def __init__(self, source: Source, facts: Facts) -> None:
        self._source, self._facts = source, facts
        self._made: dict[Callable[[Source, Facts], Any], Any] = {}
        self._latest: dict[Callable[[Question], Any], tuple[Profile, Selection, Any]] = {}

    def __call__(self, factory: Callable[[Source, Facts], T]) -> T:
        if factory not in self._made:
            self._made[factory] = factory(self._source, self._facts)
        part: T = self._made[factory]
        return part

    def latest(self, work: Callable[["Question"], T], q: "Question") -> T:
        """Worked out again only for another profile or selection."""
        kept = self._latest.get(work)
        if kept is None or kept[0] is not q.profile or kept[1] is not q.selection:
            kept = self._latest[work] = q.profile, q.selection, work(q)
        found: T = kept[2]
        return found


class Question(NamedTuple):
    source: Source
    profile: Profile
    selection: Selection
    #: None asks for all rows.
    limit: int | None
    part: Parts
    #: The field that rows are ranked by before the limit, for kinds that have too many to sort.
    order: str = "joules"
    #: Such kinds give only the rows that contain this.
    text: str = ""
    #: The key of a row that outlasts the limit.
    keep: Any = None

    @property
    def total(self) -> Cost:
        return self.part.latest(_total, self)


def _total(q: Question) -> Cost:
    return q.profile.total(q.selection)
