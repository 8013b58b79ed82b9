"""Styles, from the terminal's own 16 colours so that they suit its background."""

from collections.abc import Iterable

from rich.style import Style

PLAIN = Style()
BOLD = Style(bold=True)
FAINT = Style(dim=True)
KEY = Style(color="cyan", bold=True)
ACCENT = Style(color="cyan")
CURSOR = Style(reverse=True)
RESTING_CURSOR = Style(bold=True, underline=True)
CHOSEN = Style(color="cyan", reverse=True, bold=True)
MARKED = Style(color="yellow", bold=True)
GOOD = Style(color="green")
WARNING = Style(color="yellow")
BAD = Style(color="red", bold=True)
WORSE = Style(color="red")
GOOD_BADGE = Style(color="green", reverse=True, bold=True)
WARNING_BADGE = Style(color="yellow", reverse=True, bold=True)
BAD_BADGE = Style(color="red", reverse=True, bold=True)

_PROCESS_COLOURS = (6, 3, 5, 2, 4, 1, 14, 11, 13, 10, 12, 9)
#: The colour of processes too small to be drawn one by one.
OTHERS_COLOUR = 8
IDLE_COLOUR = 7
_PATTERNS = "#=%+o:x@&"


def process_colour(pid: int) -> int:
    """The ANSI colour that a process has in every pane."""
    return _PROCESS_COLOURS[pid % len(_PROCESS_COLOURS)]


def distinct_colours(ids: Iterable[int]) -> list[int]:
    """For a few processes or threads: each one's own, or else one that is still free."""
    taken: list[int] = []
    for own in map(process_colour, ids):
        taken.append(next(colour for colour in (own, *_PROCESS_COLOURS) if colour not in taken))
    return taken


def process_style(pid: int) -> Style:
    return ink(process_colour(pid))


def ink(colour: int) -> Style:
    return Style(color=f"color({colour})")


def pattern(index: int) -> str:
    """What fills a plot's layer where colours or blocks cannot be had."""
    return _PATTERNS[index % len(_PATTERNS)]
