"""The app: routes keys to the dialog or pane in front, and snapshots to what is in view."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rich.style import Style
from textual import events
from textual.app import App, ComposeResult
from textual.timer import Timer

from blockwatt.analysis.run.snapshots import EVERYTHING, Scope
from blockwatt.analysis.session.overview import Overview
from blockwatt.base.errors import BlockwattError
from blockwatt.tui.common import exports
from blockwatt.tui.common.host import Job
from blockwatt.tui.common.pane import Back, Pane
from blockwatt.tui.shell import bars, registry
from blockwatt.tui.shell.commands import Commands
from blockwatt.tui.shell.feed import Feed, Reply, Snapshot, Trouble, View, explained
from blockwatt.tui.shell.navigator import Navigator
from blockwatt.tui.shell.typeahead import Stroke, TypeAhead, parted
from blockwatt.tui.widgets import palette, terminal, text
from blockwatt.tui.widgets.canvas import Resized
from blockwatt.tui.widgets.dialogs import Choice, Menu, Prompt, Question
from blockwatt.tui.widgets.keys import Key, dispatch
from blockwatt.tui.widgets.looks import Looks
from blockwatt.tui.widgets.page import Caption

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session

_MESSAGE_S = 6.0
#: Keys that mean the same whatever rows are on the screen.
_NAVIGATION = {*"123456789tvzq", "tab", "shift+tab", "escape", "space", "ctrl+c"}
_MOVES = {"j", "k", "down", "up"}
_WHERE_TO_CATEGORIZE = (
    f"Instructions are categorized in pane {registry.number('Categories')}, or from a block's code."
)


class BlockwattApp(App[None]):
    TITLE = "Blockwatt"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    CSS = "Screen { layers: base menu; overflow: hidden; }"

    def __init__(
        self,
        connect: Callable[[], "Session"],
        looks: Looks | None = None,
        subjects: Mapping[str, object] | None = None,
    ) -> None:
        """`connect` runs on the worker thread, and may wait there for a run to start.

        `subjects` go to the panes of those names, the last of which is shown first.
        """
        # Told at once, or NO_COLOR would turn the default colours into black on black.
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self._filters += looks.filters() if looks else []
        self._subjects = subjects or {}
        self.scope = EVERYTHING
        self.overview: Overview | None = None
        #: Why the run could not be opened.
        self.failure: BlockwattError | None = None
        self.feed = Feed(connect, self.post_message)
        self._commands = Commands(self, self.exit)
        self._navigator = Navigator(self, self._add_pane)
        self._header, self._message_bar, self._footer = Caption(), Caption(), Caption()
        self._prompt, self._menu = Prompt(), Menu()
        self._message = ("", palette.PLAIN)
        self._message_timer: Timer | None = None
        self._view = View()
        self._answered: View | None = None
        #: Those under way. Keys wait for all but the switches, which change no rows or menus.
        self._jobs = self._switches = 0
        self._last_key = ""
        self._typeahead = TypeAhead(self, self._must_wait, self._press)

    def compose(self) -> ComposeResult:
        yield from (self._header, self._pane)
        yield from (self._message_bar, self._prompt, self._footer, self._menu)

    def on_mount(self) -> None:
        self._pane.display = True
        for name, subject in self._subjects.items():
            self._navigator.open(registry.entry(name))
            self._pane.arrive(subject)
        self.rewatch()
        self.feed.start()

    def on_unmount(self) -> None:
        self.feed.close()

    @property
    def _pane(self) -> Pane:
        return self._navigator.pane

    def _add_pane(self, pane: Pane) -> None:
        self.mount(pane, after=self._header)

    @property
    def settled(self) -> bool:
        """Whether the screen shows the outcome of every key so far."""
        waiting = self._jobs or self._typeahead.held or not self._pane.is_mounted
        return self._answered is self._view and not waiting

    # What panes may ask for.

    def say(self, message: str) -> None:
        self._set_message(message, palette.ACCENT)
        self._message_timer = self.set_timer(_MESSAGE_S, self._expire_message)

    def complain(self, error: object) -> None:
        """Unlike other messages, it stays until the next key."""
        self._set_message(str(error), palette.BAD)

    def ask(self, question: Question) -> None:
        self._menu.close()
        self._prompt.open(question)

    def choose(self, title: str, choices: Sequence[Choice], cursor: int = 0) -> None:
        self._menu.open(title, choices, cursor)

    def submit(self, job: Job[Any]) -> None:
        self._jobs += 1
        self._switches += job.switch is not None
        self.feed.send(job)

    def cancel_query(self) -> None:
        self.feed.cancel_query()

    def narrow(self, scope: Scope) -> None:
        self.scope = scope
        for pane in self._navigator.panes.values():
            pane.rescope()

    def visit(self, name: str, subject: object = None) -> None:
        self._navigator.visit(registry.entry(name), subject)

    def copy(self, content: str) -> None:
        self._clipboard = content
        if self._driver:
            self._driver.write(terminal.clipboard_request(content, os.environ))
        self.say(f"Sent to the clipboard: {text.fit(' '.join(content.split()), 50)}")

    def rewatch(self) -> None:
        self._draw()
        self._view = View(self.scope, self._pane.watches())
        self.feed.send(self._view)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.complain(explained(error))

    # From the worker thread.

    async def on_snapshot(self, snapshot: Snapshot) -> None:
        before, self.overview = self.overview, snapshot.overview
        with self._guarded():
            if snapshot.view.scope == self.scope:
                self._pane.show(snapshot.overview)
            if snapshot.view is self._view:
                if len(snapshot.results) == len(snapshot.view.watches):
                    self._answered = snapshot.view
                for watch, result in zip(snapshot.view.watches, snapshot.results, strict=False):
                    watch.show(result)
        if before and before.status.live and not self.overview.status.live:
            self.say("The run has ended and is saved. All of it can still be explored.")
        if self._commands.stopping and not self.overview.status.live:
            self.exit()
        self._draw()
        await self._typeahead.answered()

    def on_reply(self, reply: Reply) -> None:
        self._jobs -= 1
        self._switches -= reply.job.switch is not None
        with self._guarded():
            if reply.error:
                (reply.job.failed or self.complain)(reply.error)
            else:
                reply.job.done(reply.result)
        self.rewatch()

    async def on_trouble(self, trouble: Trouble) -> None:
        if trouble.view is None:
            self.failure = trouble.error
            self.exit()
            return
        self._answered = trouble.view
        self.complain(trouble.error)
        self._draw()
        await self._typeahead.answered()

    def on_resized(self, _: Resized) -> None:
        self.rewatch()

    # Keys.

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, Stroke):
            for stroke in parted(event, is_text=bool(self._prompt.question) or self._pane.typing):
                await self._typeahead.add(stroke)
        else:
            await super().on_event(event)

    def _must_wait(self, stroke: Stroke) -> bool:
        key = stroke.key if isinstance(stroke, events.Key) else ""
        if self._pane.typing or self._menu.choices or (self._prompt.question and key != "enter"):
            return False
        if self._jobs > self._switches or self.overview is None:
            return True
        if key in _NAVIGATION or (key in _MOVES and self._last_key in _MOVES):
            return False
        return self._answered is not self._view

    async def _press(self, stroke: Stroke) -> None:
        if not self._commands.stopping:
            self._set_message("", palette.PLAIN)
        with self._guarded():
            if isinstance(stroke, events.Key):
                await self._press_key(stroke)
            elif self._prompt.question:
                self._prompt.insert(stroke.text)
            elif self._pane.typing:
                self._pane.send(stroke.text.replace("\r\n", "\n").encode("utf-8", "replace"))
        self.rewatch()

    async def _press_key(self, event: events.Key) -> None:
        self._last_key = event.key
        printed = event.character if event.is_printable else None
        if dispatch(self._keys(), event.key if event.key == "space" else printed or event.key):
            return
        if self._prompt.question and printed:
            self._prompt.insert(printed)
        elif self._prompt.question:
            await self._prompt.edit(event.key)
        elif self._pane.typing:
            self._pane.send(terminal.keystroke(event.key, event.character))

    def _keys(self) -> list[Key]:
        if self._menu.choices:
            return self._menu.keys()
        if self._prompt.question:
            return self._prompt.keys()
        if self._pane.typing:
            return self._pane.keys()
        back = self._back()
        return [
            *([Key("escape", back[1], back[0])] if back else []),
            *self._pane.keys(),
            *(self._commands.keys(self.overview) if self.overview else []),
            Key("c", lambda: self.say(_WHERE_TO_CATEGORIZE)),
            Key("e", lambda: exports.offer(self)),
            Key("z", self._pane.toggle_zoom, "" if self._pane.zoomed else "zoom", minor=True),
            Key(":", self._ask_sql, "SQL", minor=True),
            *self._navigator.keys(),
            Key("q ctrl+c ctrl+q", self._commands.quit, "quit"),
        ]

    def _back(self) -> Back:
        if own := self._pane.back():
            return own
        if self._pane.zoomed:
            return "unzoom", self._pane.toggle_zoom
        if visited := self._navigator.back():
            return visited
        if self.scope.pid is not None:
            return "all PIDs", lambda: self.narrow(replace(self.scope, pid=None))
        if self.scope.window is not None:
            return "all windows", lambda: self.narrow(replace(self.scope, window=None))
        if self.scope.images:
            return "images as before", lambda: self.narrow(EVERYTHING)
        return None

    def _ask_sql(self) -> None:
        self._navigator.get(registry.entry("SQL")).arrive("")

    # Drawing.

    def _set_message(self, message: str, style: Style) -> None:
        if self._message_timer:
            self._message_timer.stop()
        self._message = (message, style)

    def _expire_message(self) -> None:
        self._message = ("", palette.PLAIN)
        self._draw()

    def _draw(self) -> None:
        width, overview = self.size.width, self.overview
        header = [bars.status_line(overview.status if overview else None, width)]
        if not self._pane.zoomed:
            header.append(bars.tab_line(self._navigator.anchor.tab, width))
        if not self._pane.zoomed or self.scope != EVERYTHING:
            header.append(bars.totals_line(overview, self.scope, width) if overview else [])
        header += bars.alarm_lines(overview, width) if overview else []
        if not self._pane.zoomed:
            header += bars.pane_lines(self._navigator.entry, width)
        self._header.set_lines(header)
        self._message_bar.set_text(*self._message, most=4)
        self._pane.redraw()
        footer = bars.key_lines(self._keys(), width)
        if self._menu.choices:
            self._menu.place()
            # The pane behind a menu keeps its size.
            footer += [[]] * (len(self._footer.lines) - len(footer))
        self._footer.set_lines(footer)
