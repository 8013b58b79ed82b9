"""A table as Markdown that is aligned as plain text too."""

import re
from collections.abc import Iterator

from rich.cells import cell_len

from blockwatt.analysis.table.model import Table
from blockwatt.base.text import printable

_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])")


def render(table: Table) -> Iterator[str]:
    rows, columns = list(table.rows), []
    for field in (each for each in table.fields if each.priority is not None):
        texts = [escaped(text) for text in (field.title, *map(field.text, rows))]
        width, right = max(map(cell_len, texts)), field.unit.role in ("figure", "id")
        gaps = [(text, " " * (width - cell_len(text))) for text in texts]
        heading, *cells = (gap + text if right else text + gap for text, gap in gaps)
        columns.append([heading, "-" * max(width - 1, 1) + (":" if right else "-"), *cells])
    return (f"| {' | '.join(line)} |\n" for line in zip(*columns, strict=True))


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))
