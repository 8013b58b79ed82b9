"""Which pane is in view, and the keys that change that."""

import pkgutil
from collections.abc import Callable
from functools import partial

from blockwatt.tui.common.host import Host
from blockwatt.tui.common.pane import Back, Pane
from blockwatt.tui.shell import registry
from blockwatt.tui.shell.registry import Entry
from blockwatt.tui.widgets.dialogs import Choice
from blockwatt.tui.widgets.keys import Key


class Navigator:
    def __init__(self, host: Host, mount: Callable[[Pane], object]) -> None:
        self._host = host
        self._mount = mount
        self.entry = registry.PANES[0]
        #: Those that have been opened so far.
        self.panes = {self.entry: self._make(self.entry)}
        #: The panes that Esc returns to, latest last.
        self._trail: list[Entry] = []
        self._last_in_tab: dict[str | None, Entry] = {}

    @property
    def pane(self) -> Pane:
        return self.panes[self.entry]

    def _make(self, entry: Entry) -> Pane:
        kind: type[Pane] = pkgutil.resolve_name(f"blockwatt.tui.panes.{entry.where}")
        return kind(self._host)

    def get(self, entry: Entry) -> Pane:
        if entry not in self.panes:
            self.panes[entry] = self._make(entry)
            self._mount(self.panes[entry])
        return self.panes[entry]

    def _show(self, entry: Entry) -> None:
        pane = self.get(entry)
        self.pane.display = self.pane.zoomed = False
        self.entry, pane.display = entry, True

    def open(self, entry: Entry) -> None:
        left = [self.entry, *self._trail]
        self._show(entry)
        for each in left:
            self.panes[each].leave()
        self._trail.clear()
        self._last_in_tab[entry.tab] = entry

    def visit(self, entry: Entry, subject: object = None) -> None:
        if (left := self.entry) != entry:
            self._show(entry)
            self._trail = [*(each for each in self._trail if each not in (left, entry)), left]
        if subject is not None:
            self.pane.arrive(subject)

    def back(self) -> Back:
        return ("back", self._return) if self._trail else None

    def _return(self) -> None:
        self.pane.leave()
        self._show(self._trail.pop())

    @property
    def anchor(self) -> Entry:
        """The pane in view, or the one with a tab that it was reached from."""
        candidates = (self.entry, *reversed(self._trail), registry.PANES[0])
        return next(each for each in candidates if each.tab)

    def keys(self) -> list[Key]:
        everything, siblings = registry.in_order(), registry.in_tab(self.entry.tab)
        sideways = [
            Key("right l", lambda: self._step(siblings, 1)),
            Key("left h", lambda: self._step(siblings, -1)),
        ]
        return [
            *(Key(str(n), partial(self._open_tab, tab)) for n, tab in enumerate(registry.TABS, 1)),
            Key("tab", lambda: self._step(everything, 1)),
            Key("shift+tab", lambda: self._step(everything, -1)),
            *(sideways if siblings[1:] else ()),
            Key("v", self._offer, "panes", minor=True),
            Key("?", self._toggle_help, "help"),
        ]

    def _open_tab(self, tab: str) -> None:
        siblings = registry.in_tab(tab)
        if self.entry.tab == tab:
            self._step(siblings, 1)
        elif siblings:
            self.open(self._last_in_tab.get(tab, siblings[0]))

    def _step(self, entries: list[Entry], step: int) -> None:
        self.open(entries[(entries.index(self.anchor) + step) % len(entries)])

    def _offer(self) -> None:
        entries = registry.in_order()
        choices = [
            Choice(
                each.name, partial(self.open, each), f"{registry.number(each.name)}  {each.about}"
            )
            for each in entries
        ]
        self._host.choose("Go to a pane", choices, entries.index(self.anchor))

    def _toggle_help(self) -> None:
        if self.entry.name == "Help":
            self._return()
        else:
            self.visit(registry.entry("Help"))
