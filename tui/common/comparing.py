"""What the panes that set two sides against each other share."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

from rich.style import Style

from blockwatt.analysis.compare import text as words
from blockwatt.analysis.compare.comparison import KINDS, Side, compare
from blockwatt.analysis.compare.fields import table
from blockwatt.analysis.compare.names import without_folder
from blockwatt.analysis.compare.result import LETTERS, METRICS, Comparison, Row
from blockwatt.analysis.session.session import Session
from blockwatt.tui.common.host import Host, Watch
from blockwatt.tui.common.pane import Pane
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.columns import SPARE, Bar, Styling
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.table import MOST_ROWS, TableBox


class ComparingPane(Pane):
    """It has a table with a row for each function, process, image or category."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.differences = TableBox[Row]("Compared", [], lambda row: (row.name, row.image))
        self.table: TableBox[Any] = self.differences
        self.found: Comparison | None = None
        self._by, self._metric = "function", METRICS[0]

    @abstractmethod
    def titles(self) -> list[str]:
        """Of the sides' columns."""

    def comparing(self, sides: Callable[[Session], Sequence[Side]], key: Hashable) -> Watch[Any]:
        by, metric = self._by, self._metric

        def fetch(session: Session) -> Comparison:
            return compare(sides(session), by, metric, MOST_ROWS)

        return Watch(fetch, self.take, ("compare", key, by, metric))

    def take(self, found: Comparison) -> None:
        if found is self.found:
            return
        self.found = found
        rows, fields = self.differences, {each.name: each for each in table(found).fields}
        rows.title = f"{words.NOUNS[found.metric].title()} by {found.by}"
        rows.detail = "(largest differences first)"
        rows.empty = self.why_no_counts()
        # In a pane and in its export, a side has its name rather than its letter.
        for letter, label, title in zip(LETTERS, found.labels, self.titles(), strict=False):
            name = f"{letter}_{found.metric}"
            named = f"{label}_{found.metric}"
            fields[name] = replace(fields[name], name=named, heading=title, priority=0)
        styling = _styling(found)
        shown = (
            f for f in fields.values() if styling.priorities.get(f.name, f.priority) is not None
        )
        rows.show(styling, list(shown))
        rows.set_rows(found.rows)

    def keys(self) -> list[Key]:
        by, metric = _after(KINDS, self._by), _after(METRICS, self._metric)
        return [
            Key("b", lambda: self._ask(by, self._metric), f"by {by}"),
            Key("m", lambda: self._ask(self._by, metric), words.NOUNS[metric]),
            *self.table_keys(),
        ]

    def _ask(self, by: str, metric: str) -> None:
        self._by, self._metric, self.differences.sort = by, metric, None
        self.differences.rewind()


def _styling(found: Comparison) -> Styling:
    def style(row: Row) -> Style:
        return verdict(row.difference(found.metric))

    return Styling(
        {"image": SPARE},
        last=["ratio"],
        styles={"difference": style, "ratio": style},
        labels={"name": lambda row: without_folder(row.name)} if found.by == "image" else {},
        bars=[Bar("difference", style)],
    )


def _after(choices: Sequence[str], chosen: str) -> str:
    return choices[(choices.index(chosen) + 1) % len(choices)]


def verdict(difference: float) -> Style:
    return palette.WORSE if difference > 0 else palette.GOOD if difference else palette.PLAIN
