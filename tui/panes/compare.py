"""This run beside another, and this run on every device that could have run it."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rich.style import Style
from textual.app import ComposeResult

from blockwatt.analysis.compare import text as words
from blockwatt.analysis.compare.comparison import KINDS, Side, compare, on_devices
from blockwatt.analysis.compare.fields import table
from blockwatt.analysis.compare.names import without_folder
from blockwatt.analysis.compare.result import LETTERS, METRICS, Comparison, Row
from blockwatt.analysis.reports.kind import costs
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.session import Session
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.analysis.table.model import HERTZ, NAME, NUMBER, Field
from blockwatt.costs.devices.device import Device
from blockwatt.tui.common import transfers
from blockwatt.tui.common.host import Host, Job, Watch
from blockwatt.tui.common.pane import Pane, show_only
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.columns import SPARE, Bar, Styling
from blockwatt.tui.widgets.dialogs import Choice
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Caption
from blockwatt.tui.widgets.table import MOST_ROWS, TableBox

_MOST_OFFERED = 30


class _Comparison(Pane):
    """A row a side with its totals, above a row for each function, process, image or category."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._sides = TableBox[int]("Totals", [], lambda side: side)
        self._rows = TableBox[Row]("Compared", [], lambda row: (row.name, row.image))
        self._notes = Caption()
        self._notes.display = False
        self.table: TableBox[Any] = self._rows
        self._by, self._metric = "function", METRICS[0]
        self._found: Comparison | None = None
        self._devices: list[Device] = []

    def compose(self) -> ComposeResult:
        yield from (self._sides, self._rows, self._notes)

    def lay_out(self) -> None:
        boxes: list[TableBox[Any]] = [self._sides, self._rows]
        alone = self.zoomed or not self._found
        show_only(boxes, [self.table] if alone else boxes)
        self._sides.styles.height = "1fr" if alone else len(self._sides.rows) + 2

    def _watch(self, sides: Callable[[Session], Sequence[Side]], key: object) -> Watch[Any]:
        by, metric = self._by, self._metric

        def fetch(session: Session) -> tuple[Comparison, list[Device]]:
            each = sides(session)
            devices = [side.device_in_use() for side in each]
            return compare(each, by, metric, MOST_ROWS), devices

        return Watch(fetch, self._set, ("compare", key, by, metric))

    def _set(self, answer: tuple[Comparison, list[Device]]) -> None:
        if (found := answer[0]) is self._found:
            return
        self._found, self._devices = answer
        self._sides.show(*_side_table(found))
        self._sides.set_rows(range(len(found.labels)))
        rows, fields = self._rows, {each.name: each for each in table(found).fields}
        rows.title = f"{words.NOUNS[found.metric].title()} by {found.by}"
        rows.detail = "(largest differences first)"
        rows.empty = self.why_no_counts()
        # In a pane and in its export, a side has its name rather than its letter.
        for letter, label, title in zip(LETTERS, found.labels, self._titles(), strict=False):
            name = f"{letter}_{found.metric}"
            named = f"{label}_{found.metric}"
            fields[name] = replace(fields[name], name=named, heading=title, priority=0)
        styling = replace(
            self._styling(found),
            labels={"name": lambda row: without_folder(row.name)} if found.by == "image" else {},
        )
        shown = (
            f for f in fields.values() if styling.priorities.get(f.name, f.priority) is not None
        )
        rows.show(styling, list(shown))
        rows.set_rows(found.rows)

    @abstractmethod
    def _titles(self) -> list[str]:
        """Of the sides' columns."""

    @abstractmethod
    def _styling(self, found: Comparison) -> Styling: ...

    def keys(self) -> list[Key]:
        by, metric = _after(KINDS, self._by), _after(METRICS, self._metric)
        return [
            Key("b", lambda: self._ask(by, self._metric), f"by {by}"),
            Key("m", lambda: self._ask(self._by, metric), words.NOUNS[metric]),
            *self.table_keys(),
        ]

    def _ask(self, by: str, metric: Any) -> None:
        self._by, self._metric, self._rows.sort = by, metric, None
        self._rows.rewind()


def _after(choices: Sequence[str], chosen: str) -> str:
    return choices[(choices.index(chosen) + 1) % len(choices)]


def _verdict(difference: float) -> Style:
    return palette.WORSE if difference > 0 else palette.GOOD if difference else palette.PLAIN


def _side_table(found: Comparison) -> tuple[Styling, list[Field]]:
    """Its rows are the sides' numbers."""
    total, several_runs = found.total, len({side.path for side in found.sides}) > 1
    fields = [
        Field("name", NAME, " ", of=lambda side: found.labels[side]),
        Field("frequency_hz", HERTZ, "clock", of=lambda side: found.sides[side].frequency_hz),
    ]

    def change(metric: str, side: int) -> str:
        return words.change(total, metric, side) if side else ""

    def style(metric: str, side: int) -> Style:
        return _verdict(total.difference(metric, side))

    styles = {}
    for cost in costs(instructions=1 if several_runs else None):
        if (metric := cost.name) not in METRICS or cost.priority is None:
            continue
        ratio = Field(f"{metric}_ratio", NUMBER, " ", cost.priority, partial(total.ratio, metric))
        fields += [
            replace(cost, of=partial(total.value, metric)),
            replace(ratio, label=partial(change, metric)),
        ]
        styles[ratio.name] = partial(style, metric)
    return Styling(styles=styles, bars=[Bar(found.metric, grow=6)]), fields


class Devices(_Comparison):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._sides.title, self._sides.detail = "Devices", "against the one in use"
        self._rows.empty = "Pricing the run on each device…"

    def watches(self) -> list[Watch[Any]]:
        scope = self.host.scope
        return [self._watch(lambda session: on_devices(Side(session, scope)), "devices")]

    def _titles(self) -> list[str]:
        """The list above has their whole names."""
        names = (device.given_name + "*" * device.edited for device in self._devices)
        short = (name.removeprefix("cortex-").removeprefix("atom-") for name in names)
        return [text.fit(name, 12).rstrip() for name in short]

    def _styling(self, found: Comparison) -> Styling:
        changes = ["ratio", "difference", *(f"{letter}_ratio" for letter in LETTERS)]
        return Styling(dict.fromkeys(["image", *changes]))

    def keys(self) -> list[Key]:
        use = [Key("enter", self._use, "use this device")] * (self.table is self._sides)
        return [*use, Key("left right h l", self._change_list, "list", "←→"), *super().keys()]

    def _change_list(self) -> None:
        self.table = self._rows if self.table is self._sides else self._sides

    def _use(self) -> None:
        if side := self._sides.current:
            device = self._devices[side].given_name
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
        self.host.submit(Job(partial(self._open, path=path), self.host.say))

    def _open(self, _: Session, path: str) -> str:
        """Like all that touches the baseline, it runs on the worker thread."""
        opened = Viewer(path, timeline=False)
        self._close()
        self._baseline = opened
        return f"Comparing with {path}."

    def _close(self, _: object = None) -> None:
        if self._baseline:
            self._baseline.close()

    def on_unmount(self) -> None:
        self.host.submit(Job(self._close))

    def watches(self) -> list[Watch[Any]]:
        def sides(session: Session) -> list[Side]:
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
        self._notes.set_text("" if self.zoomed else " ".join(others), palette.WARNING, 2)

    def _titles(self) -> list[str]:
        return ["Baseline", "This run"]

    def _styling(self, found: Comparison) -> Styling:
        def style(row: Row) -> Style:
            return _verdict(row.difference(found.metric))

        styles = {"difference": style, "ratio": style}
        return Styling(
            {"image": SPARE}, last=["ratio"], styles=styles, bars=[Bar("difference", style)]
        )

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

        self.host.submit(Job(lambda s: _runs_beside(s.status().path), show))


def _runs_beside(path: str) -> list[str]:
    """Newest first."""
    own = Path(path)
    found = [each for each in own.parent.glob("*.duckdb") if each != own and each.is_file()]
    found.sort(key=lambda each: each.stat().st_mtime, reverse=True)
    return [str(each) for each in found[:_MOST_OFFERED]]
