"""This run beside another, and this run on every device that could have run it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.style import Style
from textual.app import ComposeResult

from blockwatt.analysis.compare import text as words
from blockwatt.analysis.compare.comparison import KINDS, METRICS, Side, compare, on_devices
from blockwatt.analysis.compare.result import Comparison, Row
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.costs.devices.device import EDITED
from blockwatt.tui.common import columns, transfers
from blockwatt.tui.common.host import Host, Job, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.canvas import paragraph
from blockwatt.tui.widgets.dialogs import Choice
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import MOST_ROWS, Column, Table

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session

_METRIC_NAMES = {"joules": "energy", "seconds": "time"}
_MOST_OFFERED = 30


class _Comparison(Pane):
    """A row a side with its totals, above a row for each function, process, image or category."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._sides = Table[int]("Totals", [], lambda side: side)
        self._rows = Table[Row]("Compared", [], lambda row: (row.name, row.image))
        self._notes = Caption()
        self._notes.display = False
        self._focus: Table[Any] = self._rows
        self._by, self._metric = "function", METRICS[0]
        self._found: Comparison | None = None

    def compose(self) -> ComposeResult:
        yield from (self._sides, self._rows, self._notes)

    @property
    def table(self) -> Table[Any]:
        return self._focus

    def lay_out(self) -> None:
        boxes: list[Table[Any]] = [self._sides, self._rows]
        alone = self.zoomed or not self._found
        show_only(boxes, [self._focus] if alone else boxes)
        self._sides.styles.height = "1fr" if alone else len(self._sides.rows) + 2
        for box in boxes:
            box.active = box is self._focus

    def _watch(self, sides: Callable[["Session"], Sequence[Side]], key: object) -> Watch[Any]:
        by, metric = self._by, self._metric
        return Watch(
            lambda session: compare(sides(session), by, metric, MOST_ROWS),
            self._set,
            ("compare", key, by, metric),
        )

    def _set(self, found: Comparison) -> None:
        if found is self._found:
            return
        self._found = found
        self._sides.columns = _side_columns(found)
        self._sides.set_rows(range(len(found.labels)))
        rows = self._rows
        rows.title = f"{_METRIC_NAMES.get(found.metric, found.metric).title()} by {found.by}"
        rows.detail = "(largest differences first)"
        rows.empty = self.why_no_counts()
        name = Column[Row](found.by.title(), lambda row: row.name, 12, grow=3, field="name")
        if found.by == "image":
            name = replace(
                name, label=lambda row: row.name if " / " in row.name else Path(row.name).name
            )
        rows.columns = [name, *self._columns(found)]
        rows.set_rows(found.rows)

    def _columns(self, found: Comparison) -> list[Column[Row]]:
        """A column of costs a side."""
        # The list above has their whole names.
        names = (label.replace(EDITED, "*") for label in found.labels)
        titles = [name.removeprefix("cortex-").removeprefix("atom-") for name in names]
        return [
            _cost(found, side, text.fit(title, 12).rstrip()) for side, title in enumerate(titles)
        ]

    def keys(self) -> list[Key]:
        by, metric = _after(KINDS, self._by), _after(METRICS, self._metric)
        return [
            Key("b", lambda: self._ask(by, self._metric), f"by {by}"),
            Key("m", lambda: self._ask(self._by, metric), _METRIC_NAMES.get(metric, metric)),
            *self.table_keys(),
        ]

    def _ask(self, by: str, metric: Any) -> None:
        self._by, self._metric, self._rows.sort = by, metric, None
        self._rows.rewind()


def _after(choices: Sequence[str], chosen: str) -> str:
    return choices[(choices.index(chosen) + 1) % len(choices)]


def _verdict(difference: float) -> Style:
    return palette.WORSE if difference > 0 else palette.GOOD if difference else palette.PLAIN


def _cost(found: Comparison, side: int, title: str) -> Column[Row]:
    metric = found.metric
    return Column(
        title,
        lambda row: row.costs[side] and row.value(metric, side),
        7,
        lambda value: words.amount(value, metric),
        field=f"{found.labels[side]}_{metric}",
        missing="-",
    )


def _side_columns(found: Comparison) -> list[Column[int]]:
    total, several_runs = found.total, len({side.path for side in found.sides}) > 1

    def cost(title: str, metric: Any, needs: int = 0) -> Column[int]:
        show = partial(words.amount, metric=metric)
        return Column(title, partial(total.value, metric), 7, show, needs=needs, field=metric)

    def change(metric: Any, needs: int = 0) -> Column[int]:
        return Column(
            "",
            lambda side: side or None,
            6,
            lambda side: words.change(total, metric, side),
            needs=needs,
            style=lambda side: _verdict(total.difference(metric, side)),
        )

    def clock(side: int) -> float:
        return found.sides[side].frequency_hz

    return [
        Column("", lambda side: found.labels[side], 12, grow=2, field="name"),
        Column("Clock", clock, 7, text.frequency, field="frequency_hz"),
        *[cost("Instr", "instructions", 110), change("instructions", 110)] * several_runs,
        cost("Cycles", "cycles"),
        change("cycles"),
        cost("Time", "seconds"),
        change("seconds"),
        cost("Energy", "joules"),
        change("joules"),
        Column(
            "",
            partial(total.value, found.metric),
            4,
            grow=3,
            needs=90,
            style=columns.accent,
            bar=True,
        ),
    ]


class Devices(_Comparison):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._sides.title, self._sides.detail = "Devices", "against the one in use"
        self._rows.empty = "Pricing the run on each device…"

    def watches(self) -> list[Watch[Any]]:
        scope = self.host.scope
        return [self._watch(lambda session: on_devices(Side(session, scope)), "devices")]

    def keys(self) -> list[Key]:
        use = [Key("enter", self._use, "use this device")] * (self._focus is self._sides)
        return [*use, Key("left right h l", self._change_list, "list", "←→"), *super().keys()]

    def _change_list(self) -> None:
        self._focus = self._rows if self._focus is self._sides else self._sides

    def _use(self) -> None:
        if self._found and (side := self._sides.current):
            device = self._found.sides[side].device.removesuffix(EDITED)
            transfers.edit(self.host, lambda session: session.set_device(device))
            self._sides.rewind()


class Runs(_Comparison):
    """Visit it with the path of the run to compare with."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._sides.title, self._sides.detail = "Runs", "(the baseline, then this run)"
        self._rows.title = "Runs"
        self._rows.empty = "Press o to pick an earlier run, and see what has changed since."
        self._baseline: Viewer | None = None

    def arrive(self, path: str) -> None:
        self.host.submit(Job(partial(self._open, path=path), self.host.say, self.host.complain))

    def _open(self, _: "Session", path: str) -> str:
        """Like all that touches the baseline, it runs on the worker thread."""
        opened = Viewer(path, timeline=False)
        self._close()
        self._baseline = opened
        return f"Comparing with {path}."

    def _close(self, _: object = None) -> None:
        if self._baseline:
            self._baseline.close()

    def on_unmount(self) -> None:
        self.host.submit(Job(self._close, lambda _: None, lambda _: None))

    def watches(self) -> list[Watch[Any]]:
        def sides(session: "Session") -> list[Side]:
            assert self._baseline
            self._baseline.refresh()
            # PIDs and windows of two runs do not match up.
            status = session.status()
            part = Scope(images=scope.images or status.only_images)
            baseline = Side(self._baseline, part, model=status.model)
            device = session.priced()[0].device
            if self._baseline.status().isa in device.isas:
                # Priced alike, so that what differs is the runs.
                baseline = replace(baseline, device=device)
            return [baseline, Side(session, part)]

        scope = self.host.scope
        return [self._watch(sides, "runs")] if self._baseline else []

    def lay_out(self) -> None:
        super().lay_out()
        found, overview = self._found, self.host.overview
        own = overview.notes if overview else ()
        # Notes on one side begin with its letter; those on this run are in its own pane.
        others = [n for n in found.notes if n not in own and n[1:2] != ":"] if found else []
        notes = "" if self.zoomed else " ".join(others)
        lines = paragraph(notes, self.app.size.width, palette.WARNING)[:2] if notes else []
        self._notes.set_lines(lines)

    def _columns(self, found: Comparison) -> list[Column[Row]]:
        metric = found.metric

        def style(row: Row) -> Style:
            return _verdict(row.difference(metric))

        image = Column[Row]("Image", lambda row: row.image, 12, grow=1, needs=110, field="image")
        return [
            *[image] * (found.by == "function"),
            _cost(found, 0, "Baseline"),
            _cost(found, 1, "This run"),
            Column(
                "Difference",
                lambda row: row.difference(metric),
                10,
                lambda value: words.signed(value, metric),
                style=style,
                field=f"difference_{metric}",
            ),
            Column(
                "Change",
                lambda row: row.ratio(metric),
                7,
                str,
                style=style,
                field="ratio",
                label=lambda row: words.change(row, metric),
            ),
            Column("", lambda row: abs(row.difference(metric)), 4, grow=1, style=style, bar=True),
        ]

    def keys(self) -> list[Key]:
        pick = Key("o enter", self._offer, "other run")
        return [pick, *super().keys()] if self._found else [pick]

    def _offer(self) -> None:
        def ask() -> None:
            transfers.load(self.host, "Compare with the run", self._open)

        def show(paths: list[str]) -> None:
            choices = [Choice(path, partial(self.arrive, path)) for path in paths]
            if choices:
                self.host.choose("Compare with", [*choices, Choice("Another file…", ask, key="o")])
            else:
                ask()

        self.host.submit(Job(lambda s: _runs_beside(s.status().path), show, self.host.complain))


def _runs_beside(path: str) -> list[str]:
    """Newest first."""
    own = Path(path)
    found = [each for each in own.parent.glob("*.duckdb") if each != own and each.is_file()]
    found.sort(key=lambda each: each.stat().st_mtime, reverse=True)
    return [str(each) for each in found[:_MOST_OFFERED]]
