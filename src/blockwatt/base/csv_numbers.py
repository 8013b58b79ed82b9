"""The numbers of one CSV, with a decimal point or comma, and with or without grouped digits."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from blockwatt.base.arrays import Floats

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
    def __init__(self, cell: str, cause: str) -> None:
        self.cell, self.cause = cell, cause


class Numbers:
    """Reads 1,234 by the decimal mark of `sample`, so that it is one number all through."""

    def __init__(self, sample: Iterable[str], delimiter: str) -> None:
        readings = (_readings(_bare(cell).rstrip("%s ")) for cell in set(sample))
        self._seen = "".join({mark for marks in readings if len(marks) == 1 for mark in marks})
        #: Two characters where the sample has both.
        self._mark = self._seen or ("," if delimiter == ";" else ".")

    def read(self, cells: Sequence[str], unit: str) -> Floats:
        """NaN for an empty cell."""
        joined = "\n".join(cells)
        if set(joined.translate(_PLAIN)) <= {self._mark}:
            with suppress(ValueError):
                plain = joined.replace(",", ".").split("\n") if "," in joined else cells
                values = np.array([float(cell) if cell else math.nan for cell in plain])
                if len(values) == len(cells) and not np.isinf(values).any():
                    return values
        known = {cell: self._one(cell, unit) for cell in dict.fromkeys(cells)}
        return np.array([known[cell] for cell in cells])

    def _one(self, cell: str, unit: str) -> float:
        text = _bare(cell)
        if text in _EMPTY:
            return math.nan
        readings = _readings(text.removesuffix(unit.lower()).rstrip())
        values = sorted(set(readings.values()), key=abs)
        if not values or math.isinf(values[-1]):
            raise Unreadable(cell, f"expected a number{f' in {unit}' if unit else ''}")
        if len(values) == 1:
            return values[0]
        if self._mark not in readings or not (self._seen or self._mark in text):
            low, high = values
            raise Unreadable(
                cell, f"it may mean {low:g} or {high:g}; write {low:.4f} or {high:.0f}"
            )
        return readings[self._mark]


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
