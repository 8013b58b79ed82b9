"""A study's tables and bar plots, for a terminal and as Markdown."""

import re
from collections.abc import Iterator

from rich.cells import cell_len

from blockwatt.analysis.study.ratios import Outcome, Table
from blockwatt.base.csv_text import printable

#: One for each variant, so that bars are told apart without colour too.
_BLOCKS, _ASCII = "█▒▓░", "#=*+"
_COLOURS = (36, 33, 35, 32, 34, 31)
_WIDEST_PLOT, _SHORTEST_BAR = 96, 8
_MISSING = "-"
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])")


def cells(table: Table) -> list[list[str]]:
    """Its heading, its rows, and the means of its ratios."""
    columns = {} if table.derived and len(table.columns) > 3 else table.columns
    heading = [name or table.metric.title.lower() for name in columns]
    lines = [["", *heading, *(f"{ratio.over} / {ratio.under}" for ratio in table.ratios)]]
    for at, row in enumerate(table.rows):
        values = [_shown(table, column[at]) for column in columns.values()]
        lines.append([row, *values, *(_ratio(ratio.values[at]) for ratio in table.ratios)])
    if table.ratios and len(table.rows) > 1:
        blank = [""] * len(columns)
        lines.append(["mean", *blank, *(_ratio(ratio.mean) for ratio in table.ratios)])
        lines.append(["geometric mean", *blank, *(_ratio(r.geometric_mean) for r in table.ratios)])
    return [list(map(printable, line)) for line in lines]


def _shown(table: Table, value: float | None) -> str:
    return _MISSING if value is None else table.metric.show(value)


def _ratio(value: float | None) -> str:
    if value is None:
        return _MISSING
    return f"{value:.2f}" if value == 0 or abs(value) >= 0.1 else f"{value:.2g}"


def _padded(lines: list[list[str]]) -> list[list[str]]:
    """The first column to the left, the others to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    gaps = [[" " * (w - cell_len(t)) for t, w in zip(line, widths, strict=True)] for line in lines]
    return [
        [line[0] + gap[0], *(before + text for before, text in zip(gap[1:], line[1:], strict=True))]
        for line, gap in zip(lines, gaps, strict=True)
    ]


def aligned(table: Table, width: int) -> Iterator[str]:
    """Columns that do not fit go on below."""
    lines, first = _padded(cells(table)), 1
    while first < len(lines[0]):
        last = first + 1
        while last < len(lines[0]) and (
            cell_len("  ".join([lines[0][0], *lines[0][first : last + 1]])) <= width
        ):
            last += 1
        yield from [""] * (first > 1)
        for line in lines:
            if "".join(line[first:last]).strip():
                yield "  ".join([line[0], *line[first:last]]).rstrip()
        first = last


def bars(table: Table, width: int, *, plain: bool = False, colour: bool = False) -> Iterator[str]:
    """A group for each row and a bar for each column, all on one scale from zero."""
    labels = [
        [printable(row if index == 0 else ""), printable(name), _shown(table, column[at])]
        for at, row in enumerate(table.rows)
        for index, (name, column) in enumerate(table.columns.items())
    ]
    values = [column[at] or 0 for at in range(len(table.rows)) for column in table.columns.values()]
    heads = ["  ".join(filter(None, line)) for line in _padded(labels)]
    room = max(min(width, _WIDEST_PLOT) - cell_len(heads[0]) - 2, _SHORTEST_BAR)
    glyphs, longest = _ASCII if plain else _BLOCKS, max(values)
    for at, (head, value) in enumerate(zip(heads, values, strict=True)):
        index = at % len(table.columns)
        length = round(value / longest * room) if value > 0 else 0
        bar = glyphs[0 if colour and not plain else index % len(glyphs)] * length
        bar = bar or ("|" if plain else "▏") * (value > 0)
        tinted = f"\x1b[{_COLOURS[index % len(_COLOURS)]}m{bar}\x1b[0m" if colour else bar
        yield f"{head}  {tinted}".rstrip()


def failures(outcome: Outcome) -> list[str]:
    failed = [f"{place.label} failed: {error}" for place, error in outcome.failures.items()]
    return [*failed, *outcome.disagreements()]


def markdown(outcome: Outcome) -> str:
    lines = [f"# {_escaped(outcome.study.title)}"]
    for table in outcome.tables():
        heading, *rows = _padded([list(map(_escaped, line)) for line in cells(table)])
        rule = ["-" * max(cell_len(text) - 1, 1) + ":" for text in heading]
        rule[0] = "-" * len(rule[0])
        lines += ["", f"## {_escaped(table.title)}", ""]
        lines += [f"| {' | '.join(line)} |" for line in (heading, rule, *rows)]
        if table.plotted:
            # An indented block is one that no label can end.
            lines += ["", *(f"    {line}" for line in bars(table, _WIDEST_PLOT))]
    for title, items in (("Failures", failures(outcome)), ("Notes", outcome.notes())):
        if items:
            lines += ["", f"## {title}", "", *(f"- {_escaped(item)}" for item in items)]
    return "\n".join([*lines, ""])


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))
