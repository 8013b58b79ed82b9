"""A comparison as a table. Its fields are public."""

from collections.abc import Iterator
from functools import partial

from blockwatt.analysis.compare.names import without_folder
from blockwatt.analysis.compare.result import LETTERS, METRICS, Comparison, Row
from blockwatt.analysis.compare.text import NOUNS, UNITS, change, signed
from blockwatt.analysis.table.model import NAME, NUMBER, PATH, Field, Table

_ELAPSED = ("elapsed_seconds", "elapsed_joules", "idle_joules", "cores_joules")


def table(found: Comparison) -> Table:
    names, *of_sides = by_side(found)
    figures = [each for side in of_sides for each in side]
    sides = [
        {"label": label, **vars(about)}
        for label, about in zip(found.labels, found.sides, strict=True)
    ]
    totals = {each.name: each.value(found.total) for each in figures}
    for letter, elapsed in zip(LETTERS, found.elapsed, strict=False):
        totals |= {f"{letter}_{name}": getattr(elapsed, name) for name in _ELAPSED}
    changes = (each for each in figures if each.name.endswith(("ratio", "difference")))
    totals |= {f"headline_{each.name}": each.value(found.headline) for each in changes}
    return Table(
        [*names, *figures],
        found.rows,
        {"metric": found.metric, **totals, "headline_covers": found.covers, "sides": sides},
        found.notes,
    )


def by_side(found: Comparison) -> list[list[Field]]:
    """The fields that name a row, and then those of each side."""
    priority = 2 if len(found.sides) > 2 else 0
    image = Field(
        "image", PATH, priority=priority, label=lambda row: without_folder(row.image or "")
    )
    names = [Field("name", NAME, found.by), *[image] * (found.by == "function")]
    return [names, *(list(_figures(found, side)) for side in range(len(found.sides)))]


def _figures(found: Comparison, side: int) -> Iterator[Field]:
    """Screens show the chosen metric. Where many sides have no room, their changes alone stay."""
    letter, many = LETTERS[side], len(found.sides) > 2

    def cost(metric: str) -> Field:
        def label(row: Row) -> str:
            return UNITS[metric].show(row.value(metric, side)) if row.costs[side] else "-"

        heading = f"{letter.upper()} {NOUNS[metric]}"
        priority = int(many and side > 0) if metric == found.metric else None
        value = partial(Row.value, metric=metric, side=side)
        return Field(f"{letter}_{metric}", UNITS[metric], heading, priority, value, label)

    yield from map(cost, reversed(METRICS))
    if side:
        prefix, metric = f"{letter}_" * (side > 1), found.metric
        yield Field(
            f"{prefix}ratio",
            NUMBER,
            f"{letter.upper()} vs A" if many else "change",
            of=lambda row: row.ratio(metric, side),
            label=lambda row: change(row, metric, side),
        )
        yield Field(
            f"{prefix}difference",
            UNITS[metric],
            priority=None if many else 0,
            of=lambda row: row.difference(metric, side),
            label=lambda row: signed(row.difference(metric, side), metric),
        )
