"""A study's tables and bar plots, for a terminal and as a Markdown page."""

import sys
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from blockwatt.analysis.study.ratios import MISSING, Grid, Outcome
from blockwatt.analysis.table import markdown, terminal
from blockwatt.analysis.table.model import ID, TEXT, Field, Table, by_place

#: One for each variant, so that bars are told apart without colour too.
_BLOCKS, _ASCII = "█▒▓░", "#=*+"
_COLOURS = (36, 33, 35, 32, 34, 31)
_WIDEST_PLOT, _SHORTEST_BAR = 96, 8
_BAR_LABELS = (*by_place([""], TEXT), *by_place([""] * 3, ID)[1:])


def folded(table: Table, width: int) -> Iterator[str]:
    """Every variant matters, so columns that do not fit go on below."""
    label, *figures = table.fields
    rows = list(table.rows)

    def lines(fields: Sequence[Field]) -> list[str]:
        return _lines([label, *fields], [row for row in rows if any(f.text(row) for f in fields)])

    group: list[Field] = []
    for field in figures:
        if group and max(map(cell_len, lines([*group, field]))) > width:
            yield from (*lines(group), "")
            group = []
        group.append(field)
    yield from lines(group)


def bars(grid: Grid, width: int, *, plain: bool = False, colour: bool = False) -> Iterator[str]:
    """A group for each row and a bar for each column, all on one scale from zero."""
    show = grid.metric.unit.show
    labels = [
        (row if index == 0 else "", name, MISSING if (value := column[at]) is None else show(value))
        for at, row in enumerate(grid.rows)
        for index, (name, column) in enumerate(grid.columns.items())
    ]
    values = [column[at] or 0 for at in range(len(grid.rows)) for column in grid.columns.values()]
    heads = _lines(_BAR_LABELS, labels)[1:]
    room = max(min(width, _WIDEST_PLOT) - cell_len(heads[0]) - 2, _SHORTEST_BAR)
    glyphs, longest = _ASCII if plain else _BLOCKS, max(values)
    for at, (head, value) in enumerate(zip(heads, values, strict=True)):
        index = at % len(grid.columns)
        length = round(value / longest * room) if value > 0 else 0
        bar = glyphs[0 if colour and not plain else index % len(glyphs)] * length
        bar = bar or ("|" if plain else "▏") * (value > 0)
        tinted = f"\x1b[{_COLOURS[index % len(_COLOURS)]}m{bar}\x1b[0m" if colour else bar
        yield f"{head}  {tinted}".rstrip()


def _lines(fields: Sequence[Field], rows: Sequence[object]) -> list[str]:
    return [line.rstrip() for line in terminal.render(Table(fields, rows), sys.maxsize)]


def page(outcome: Outcome) -> str:
    lines = [f"# {markdown.escaped(outcome.study.title)}"]
    for grid in outcome.grids():
        lines += ["", f"## {markdown.escaped(grid.title)}", ""]
        lines += map(str.rstrip, markdown.render(grid.table()))
        if grid.plotted:
            # An indented block is one that no label can end.
            lines += ["", *(f"    {line}" for line in bars(grid, _WIDEST_PLOT))]
    for title, items in (("Failures", outcome.problems()), ("Notes", outcome.notes())):
        if items:
            lines += ["", f"## {title}", "", *(f"- {markdown.escaped(item)}" for item in items)]
    return "\n".join([*lines, ""])
