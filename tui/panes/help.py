"""Every key, and what the figures mean."""

from itertools import zip_longest

from textual.app import ComposeResult

from blockwatt.tui.common.host import Host
from blockwatt.tui.common.pane import Pane
from blockwatt.tui.widgets import palette
from blockwatt.tui.widgets.canvas import Line, length, span
from blockwatt.tui.widgets.keys import Key
from blockwatt.tui.widgets.page import Page

_COLUMN_WIDTH = 40
_SECTIONS = {
    "The guest": [
        ("t", "tracing on or off"),
        ("Space", "pause or resume"),
        ("i", "type to it, in Output"),
        ("q Ctrl+C", "quit: stop, or detach"),
    ],
    "Getting around": [
        ("1-9", "a tab; again, its next pane"),
        ("Tab v", "next pane; list of panes"),
        ("j k ↓ ↑", "move; PgDn, PgUp by pages"),
        ("g G", "first, last row"),
        ("h l ← →", "previous, next list or pane"),
        ("Enter Esc", "into a row, back"),
        ("z", "zoom in on this box"),
    ],
    "Prices": [
        ("d f", "device and model; frequency"),
        ("c", "categorize the selection"),
        ("u", "undo an edit"),
    ],
    "Finding things": [
        ("[ ]", "previous, next process alone"),
        ("w", "one traced window alone"),
        ("/", "filter"),
        ("s S", "sort by next column, reverse"),
        ("m", "misses, or another measure"),
        (":", "SQL"),
        ("y e", "copy a row; export"),
    ],
    "Functions and source": [
        ("Enter", "callers and callees; zoom in"),
        ("a", "source beside disassembly"),
        ("B", "what bounds a block or loop"),
        ("F", "to and from the flame graph"),
        ("n N", "next costliest line, or match"),
        ("V", "an interpreter's own functions"),
        ("L", "add a folder of symbols"),
    ],
    "In Compare": [("o", "pick the other run"), ("b", "by function, category, ...")],
    "In Categories": [
        ("x", "mark an instruction"),
        ("c", "move it, or all marked"),
        ("m", "move all forms of a mnemonic"),
        ("a", "move all matches of /"),
        ("n r D", "new, rename, delete"),
        ("C P", "set cycles, power"),
        ("e o", "save, load: device or XML"),
    ],
    "Words": [
        ("block", "code with one way in and out"),
        ("Cyc/run", "cycles of one execution"),
        ("J/run", "energy of one execution"),
        ("Incl", "with all that it calls"),
        ("Time", "CPU time on the device"),
        ("window", "a stretch with tracing on"),
        ("image", "a program or a library"),
        ("form", "an instruction in one mode"),
        ("~", "the model's mean: not typed"),
        ("Share", "of the energy"),
        ("Of instr", "share of the instructions"),
    ],
}


class Help(Pane):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._page = Page("Help", _lines)

    def compose(self) -> ComposeResult:
        yield self._page

    def keys(self) -> list[Key]:
        return self._page.keys()


def _section(title: str) -> list[Line]:
    return [
        [span(f" {title}", palette.BOLD)],
        *([span(f" {keys:10}", palette.KEY), span(does)] for keys, does in _SECTIONS[title]),
    ]


def _lines(width: int) -> list[Line]:
    """The sections side by side, three to a column, so that the usual keys come first."""
    titles = list(_SECTIONS)
    groups = [titles[:3], titles[3:6], titles[6:7], titles[7:]]
    gap: list[Line] = [[]] * (width > 2 * _COLUMN_WIDTH)
    columns = [[line for title in group for line in _section(title) + gap] for group in groups]
    across = max(1, width // _COLUMN_WIDTH)
    lines: list[Line] = []
    for start in range(0, len(columns), across):
        for row in zip_longest(*columns[start : start + across], fillvalue=[]):
            padded = ([*part, span(" " * (_COLUMN_WIDTH - length(part)))] for part in row)
            lines.append([segment for part in padded for segment in part])
    return lines
