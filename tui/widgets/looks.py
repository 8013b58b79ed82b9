"""Terminals that cannot show the usual glyphs or colours: filters on every line that is drawn."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from rich.cells import cell_len
from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter

_STAND_INS = {
    "-": "─·",
    "|": "│▏▎▍",
    "+": "┌┐└┘├┤┬┴┼╭╮╰╯",
    "#": "█▉▊▋▌▇▆▅■",
    "_": "▁▂▃▄",
    "/": "░",
    "*": "●",
    "o": "○",
    ".": "•",
    "@": "◆",
    "~": "…±",
    "u": "µ",
    "x": "\N{MULTIPLICATION SIGN}",
    "v": "▼↓",
    "^": "▲↑",
    "<": "←",
    ">": "→",
}
_ASCII = {glyph: char for char, glyphs in _STAND_INS.items() for glyph in glyphs}
#: Cyan and yellow, which most text has, are pale on white; blue and magenta are not.
_SWAPS = {6: 4, 4: 6, 3: 5, 5: 3}
_BRIGHT = 8


@dataclass(frozen=True)
class Looks:
    ascii: bool = False
    light: bool = False

    def filters(self) -> list[LineFilter]:
        return [kind() for kind, wanted in ((Ascii, self.ascii), (_Light, self.light)) if wanted]


def detect(environment: Mapping[str, str], *, ascii: bool = False, light: bool = False) -> Looks:
    """What was asked for, or else what the environment tells of."""
    names = {name: environment.get(name) for name in ("LC_ALL", "LC_CTYPE", "LANG")}
    if sys.flags.utf8_mode and names["LC_CTYPE"] == "C.UTF-8":
        # Python's own doing, in the C locale.
        del names["LC_CTYPE"]
    # Containers often name no locale at all, on terminals that do speak UTF-8.
    locale = next(filter(None, names.values()), "utf8")
    background = environment.get("COLORFGBG", "").rpartition(";")[2]
    return Looks(
        ascii or "utf8" not in locale.lower().replace("-", ""), light or background in ("7", "15")
    )


class Ascii(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            part if part.text.isascii() else Segment("".join(map(_ascii, part.text)), part.style)
            for part in segments
        ]


def _ascii(char: str) -> str:
    return char if char.isascii() else _ASCII.get(char, "?" * cell_len(char))


class _Light(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            Segment(text, style and _on_white(style, any(map(str.isalnum, text))), control)
            for text, style, control in segments
        ]


@lru_cache(maxsize=256)
def _on_white(style: Style, is_text: bool) -> Style:
    def swapped(colour: RichColor | None) -> RichColor | None:
        if colour is None or colour.number is None or colour.number >= 2 * _BRIGHT:
            return colour
        bright, base = divmod(colour.number, _BRIGHT)
        return RichColor.from_ansi(_SWAPS.get(base, base) + (0 if is_text else bright * _BRIGHT))

    return style + Style.from_color(swapped(style.color), swapped(style.bgcolor))
