"""The table of a kind of report, with the fields and the rows that `report --by` has."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

from blockwatt.analysis.run.snapshots import Scope
from blockwatt.tui.common.host import Watch
from blockwatt.tui.widgets.columns import Styling
from blockwatt.tui.widgets.table import Row, TableBox

if TYPE_CHECKING:
    from blockwatt.analysis.reports.kind import Answer, Kind
    from blockwatt.analysis.session.session import Session


def _kind(by: str) -> "Kind[Any]":
    # The kinds load NumPy, which the first frame does not wait for.
    from blockwatt.analysis.reports.report import kind_of

    return kind_of(by)


class ReportBox(TableBox[Row]):
    def __init__(
        self,
        title: str,
        by: str,
        identity: Callable[[Row], Hashable],
        styling: Styling | None = None,
        *,
        sort: str | None = "joules",
        orders: Sequence[str] = (),
    ) -> None:
        super().__init__(
            title, lambda: _kind(by).fields, identity, styling, sort=sort, orders=orders
        )
        self._by = by

    def question(
        self, scope: Scope, limit: int | None = None, keep: Hashable = None
    ) -> Callable[["Session"], "Answer[Row]"]:
        """For the worker thread. The row whose identity is `keep` outlasts the limit of a page."""
        page = {"order": self.sort, "text": self.filter, "keep": keep} if self.arranged else {}
        return lambda session: session.answer(_kind(self._by), scope, limit, **page)

    def rows_watch(
        self,
        scope: Scope,
        limit: int | None = None,
        then: Callable[["Answer[Row]"], object] | None = None,
        *,
        quick: bool = False,
    ) -> Watch["Answer[Row]"]:
        """Keeps the rows up to date, unless `then` takes the answers."""
        show = then or (lambda answer: self.set_rows(answer.rows[:limit]))
        return Watch(self.question(scope, limit), show, (self._by, scope, limit), quick)
