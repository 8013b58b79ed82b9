"""Questions to the user: a line to type, or a menu to pick from.

They are mounted once and given their keys by the app, in order. A screen that is pushed takes
a moment to get the focus, and keys typed ahead over a slow link would act as commands meanwhile.
"""

import glob
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from string import ascii_lowercase

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import Input

from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.canvas import Canvas, Line, heading, paragraph, span
from blockwatt.tui.widgets.keys import Key, movement_keys
from blockwatt.tui.widgets.text import fit, plain


@dataclass(frozen=True)
class Question:
    title: str
    hint: str
    answer: Callable[[str], object]
    text: str = ""
    #: Called at each change, and with the first text again if the user backs out.
    preview: Callable[[str], object] | None = None
    #: Why the last answer was refused.
    error: str = ""
    #: Whether Tab completes the name of a file.
    files: bool = False

    def refused(self, text: str, error: str) -> "Question":
        return replace(self, text=text, error=error)


@dataclass(frozen=True)
class Choice:
    label: str
    action: Callable[[], object]
    detail: str = ""
    key: str = ""


class _Caption(Canvas):
    question: Question | None = None

    def draw(self, width: int, height: int) -> list[Line]:
        if self.question is None:
            return []
        top = heading(self.question.title, self.question.hint, width, active=True)
        error = self.question.error
        return [top, *paragraph(error, width, palette.BAD)[:6]] if error else [top]


class Prompt(Vertical):
    DEFAULT_CSS = """
    Prompt { height: auto; display: none; }
    Prompt > Input, Prompt > Input:focus { border: none; height: 1; padding: 0 1; }
    Prompt > Input > .input--cursor { text-style: reverse; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.question: Question | None = None
        self._caption = _Caption()
        self._input = Input(select_on_focus=False)
        self._input.cursor_blink = False

    def compose(self) -> ComposeResult:
        yield self._caption
        yield self._input

    def open(self, question: Question) -> None:
        self.question = self._caption.question = question
        self._caption.styles.height = len(self._caption.draw(self.app.size.width, 0))
        self._caption.redraw()
        self._input.value = question.text
        self._input.cursor_position = len(question.text)
        if not question.error:
            self._input.select_all()
        self.display = True
        self.screen.set_focus(self._input)

    def keys(self) -> list[Key]:
        keys = [Key("enter", self._accept, "accept"), Key("escape ctrl+c", self._cancel, "cancel")]
        if self.question and self.question.files:
            keys.append(Key("tab", self._complete, "complete"))
        return keys

    def _complete(self) -> None:
        typed = self._input.value
        stem = os.path.expanduser(typed)
        found = sorted(
            path + "/" * os.path.isdir(path) for path in glob.glob(glob.escape(stem) + "*")
        )
        if found and self.question:
            shared = os.path.commonprefix(found)  # noqa: RUF071 (letters are what is completed)
            self._input.value = typed + plain(shared[len(stem) :])
            self._input.cursor_position = len(self._input.value)
            names = "  ".join(os.path.basename(path.rstrip("/")) for path in found[:50])
            self._caption.question = replace(self.question, hint=names)
            self._caption.redraw()

    def insert(self, text: str) -> None:
        self._input.replace(
            plain(" ".join(text.splitlines()).expandtabs(1)), *self._input.selection
        )
        self._preview(self._input.value)

    async def edit(self, key: str) -> None:
        """Gives an editing key its usual meaning."""
        for binding in Binding.make_bindings(Input.BINDINGS):
            if binding.key == key:
                await self._input.run_action(binding.action)
                self._preview(self._input.value)
                return

    def _preview(self, text: str) -> None:
        if self.question and self.question.preview:
            self.question.preview(text)

    def _accept(self) -> None:
        question = self.question
        self._close()
        if question:
            question.answer(self._input.value.strip())

    def _cancel(self) -> None:
        if self.question:
            self._preview(self.question.text)
        self._close()

    def _close(self) -> None:
        self.question = None
        self.display = False
        self.screen.set_focus(None)


class Menu(Canvas):
    DEFAULT_CSS = """
    Menu { layer: menu; display: none; border: round ansi_cyan; background: ansi_default; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.choices: Sequence[Choice] = ()
        self._title = ""
        self._cursor = 0

    def open(self, title: str, choices: Sequence[Choice], cursor: int = 0) -> None:
        self._title, self.choices, self._cursor = title, choices, cursor
        self.place()
        self.display = True
        self.redraw()

    def place(self) -> None:
        """Centres the menu, at the size that its text needs."""
        columns, rows = self.app.size
        wanted = max(cell_len(plain(self._title)), *map(cell_len, self._labels()), 30)
        width = min(wanted + 4, columns - 2, 100)
        height = min(len(self._heading(width - 2)) + len(self.choices) + 2, rows - 4)
        self.styles.width, self.styles.height = width, height
        self.styles.offset = ((columns - width) // 2, max(0, rows - 2 - height) // 2)

    def keys(self) -> list[Key]:
        return [
            *(
                Key(choice.key, partial(self._pick, choice))
                for choice in self.choices
                if choice.key
            ),
            Key("j down tab", lambda: self._move(1), "move", "j k"),
            *movement_keys(self._move, page=self.size.height, whole=len(self.choices)),
            Key("enter", lambda: self._pick(self.choices[self._cursor]), "choose"),
            Key("escape q ctrl+c", self.close, "cancel"),
            *(Key(letter, partial(self._jump, letter)) for letter in ascii_lowercase),
        ]

    def close(self) -> None:
        self.choices = ()
        self.display = False

    def _pick(self, choice: Choice) -> None:
        self.close()
        choice.action()

    def _move(self, rows: int) -> None:
        self._cursor = max(0, min(self._cursor + rows, len(self.choices) - 1))
        self.redraw()

    def _jump(self, letter: str) -> None:
        """To the next choice that starts with the letter, unless it has a key of its own."""
        for step in range(1, len(self.choices) + 1):
            index = (self._cursor + step) % len(self.choices)
            if not self.choices[index].key and self.choices[index].label.lower().startswith(letter):
                self._move(index - self._cursor)
                return

    def _heading(self, width: int) -> list[Line]:
        return [*paragraph(self._title, width, palette.BOLD)[:6], []]

    def _labels(self) -> list[str]:
        width = min(40, max((cell_len(plain(choice.label)) for choice in self.choices), default=0))
        has_keys = any(choice.key for choice in self.choices)
        return [
            (f"{choice.key:3}" if has_keys else "")
            + f"{fit(plain(choice.label), width)}  {plain(choice.detail)}".rstrip()
            for choice in self.choices
        ]

    def draw(self, width: int, height: int) -> list[Line]:
        lines = self._heading(width)
        room = max(1, height - len(lines))
        top = max(0, min(self._cursor - room // 2, len(self.choices) - room))
        if len(self.choices) > room:
            lines[-1] = [span(f" {self._cursor + 1} of {len(self.choices)}", palette.FAINT)]
        for index, label in list(enumerate(self._labels()))[top : top + room]:
            style = palette.CURSOR if index == self._cursor else palette.PLAIN
            lines.append([span(f" {fit(label, width - 2)} ", style)])
        return lines
