"""The numbers of one table, with a decimal point or comma, and with or without grouped digits."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

_EMPTY = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null", "none"}
_PLAIN = str.maketrans("", "", "0123456789eE+-\n")
_SPACED_GROUP = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")
_SHAPES = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}


class Unreadable(Exception):
    def __init__(self, index: int, cause: str) -> None:
        self.index, self.cause = index, cause


class Numbers:
    """Reads 1,234 by the decimal mark that the table's other numbers show."""

    def __init__(self, *, semicolons: bool) -> None:
        self._semicolons = semicolons
        self._marks: set[str] = set()
        self._learnt = False

    def learn(self, cells: Iterable[str]) -> None:
        """Only the first cells count, so that one spelling means one number all through."""
        if not self._learnt:
            self._learnt = True
            for cell in set(cells):
                if len(readings := _readings(_bare(cell).rstrip("%s "))) == 1:
                    self._marks.update(readings)

    def read(self, cells: Sequence[str], unit: str) -> NDArray[np.float64]:
        """NaN for an empty cell."""
        joined = "\n".join(cells)
        marks = set(joined.translate(_PLAIN))
        if marks <= {self._mark()}:
            with suppress(ValueError):
                plain = joined.replace(",", ".").split("\n") if "," in marks else cells
                values = np.array([float(cell) if cell else math.nan for cell in plain])
                if len(values) == len(cells) and not np.isinf(values).any():
                    return values
        known: dict[str, float] = {}
        for cell in dict.fromkeys(cells):
            try:
                known[cell] = self._one(cell, unit)
            except ValueError as error:
                raise Unreadable(cells.index(cell), str(error)) from None
        return np.array([known[cell] for cell in cells])

    def _mark(self) -> str | None:
        if not self._marks:
            return "," if self._semicolons else "."
        return next(iter(self._marks)) if len(self._marks) == 1 else None

    def _one(self, cell: str, unit: str) -> float:
        text = _bare(cell)
        if text in _EMPTY:
            return math.nan
        readings = _readings(text.removesuffix(unit.lower()).rstrip())
        values = set(readings.values())
        if not values or math.inf in map(abs, values):
            raise ValueError(f"expected a number{f' in {unit}' if unit else ''}")
        if len(values) == 1:
            return values.pop()
        mark = self._mark()
        if mark is None or (not self._marks and mark not in text):
            low, high = sorted(values, key=abs)
            raise ValueError(f"it may mean {low:g} or {high:g}; write {low:.4f} or {high:.0f}")
        return readings[mark]


def _bare(cell: str) -> str:
    text = cell.strip().lstrip("'").lower().replace("\N{MINUS SIGN}", "-")
    return _SPACED_GROUP.sub("", text)


def _readings(text: str) -> dict[str, float]:
    """What the text means under each decimal mark that fits it."""
    return {
        mark: float(text.replace(group, "").replace(mark, "."))
        for mark, group in (".,", ",.")
        if _SHAPES[mark].fullmatch(text)
    }
