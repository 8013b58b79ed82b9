"""Least squares with no negative coefficient, and its error on readings that it has not seen."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from blockwatt.analysis.table.model import (
    ANY,
    JOULES,
    NUMBER,
    SHARE,
    TEXT,
    WATTS,
    Field,
    Table,
    Unit,
    by_place,
)
from blockwatt.base.arrays import Array, Floats

#: With more groups than this, several are left out at a time.
MAX_FOLDS = 50
#: Below this, a column says nothing that the others do not.
_TOLERANCE = 1e-5


_NAME, _MHZ = Field("name", TEXT), Field("frequency_mhz", NUMBER, "MHz")
#: Of a `Figure`, and of a `Reading`.
FIELDS = {
    "figure": (_NAME, _MHZ, Field("value", NUMBER), Field("unit", TEXT)),
    "reading": (
        _NAME,
        _MHZ,
        Field("measured", NUMBER),
        Field("predicted", NUMBER),
        Field("error", Unit("DOUBLE", "{:+.1%}".format)),
    ),
}
_TOTAL_UNITS = {
    **dict.fromkeys(("mean_error", "median_error", "worst_error", "fitted_error"), SHARE),
    "mean_error_joules": JOULES,
    "mean_error_watts": WATTS,
}


class Fit(NamedTuple):
    coefficients: Floats
    fitted: Floats
    #: Each reading as predicted by a fit without its group.
    left_out: Floats


class Figure(NamedTuple):
    name: str
    frequency_mhz: float | None
    value: float
    unit: str


class Reading(NamedTuple):
    name: str
    frequency_mhz: float | None
    measured: float
    predicted: float
    #: Relative to what was measured; None where that is 0.
    error: float | None


@dataclass(frozen=True)
class Calibration:
    """What `blockwatt calibrate` prints and saves."""

    figures: list[Figure]
    readings: list[Reading]
    totals: dict[str, Any]
    notes: list[str]
    toml: str
    #: The runs that the readings name.
    runs: tuple[str, ...] = ()

    def table(self, by: str) -> Table:
        return Table(FIELDS[by], self.figures if by == "figure" else self.readings)

    def summary(self) -> Table:
        """The totals, for a screen."""
        rows = [(key, _TOTAL_UNITS.get(key, ANY).show(value)) for key, value in self.totals.items()]
        return Table(by_place(("the fit", ""), TEXT), rows)


def fit(
    columns: Floats, measured: Floats, groups: Array, *, relative: bool, known: Floats | float = 0.0
) -> Fit:
    """`groups` has two or more values. With `relative`, each error is a share of its reading.

    `known` is the part of each reading that the columns need not explain.
    """
    weights = 1 / measured if relative else np.ones(len(measured))
    weighted, scales = _normalized(columns * weights[:, None])
    target = (measured - known) * weights
    folds = np.unique(groups, return_inverse=True)[1] % MAX_FOLDS
    left_out = np.empty(len(measured))
    for fold in range(folds.max() + 1):
        out = folds == fold
        left_out[out] = columns[out] @ (non_negative(weighted[~out], target[~out]) / scales)
    coefficients = non_negative(weighted, target) / scales
    return Fit(coefficients, columns @ coefficients + known, left_out + known)


def non_negative(columns: Floats, target: Floats) -> Floats:
    """The best fit is the plain one on some subset of the columns; six have only 63."""
    count = columns.shape[1]
    # The same problem in at most count + 1 rows.
    small = np.asarray(np.linalg.qr(np.column_stack([columns, target]), mode="r"))
    columns, target = small[:, :count], small[:, count]
    best, least = np.zeros(count), float(target @ target)
    margin = least * 1e-14
    subsets = (each for size in range(count) for each in combinations(range(count), size + 1))
    for subset in map(list, subsets):
        solution = np.linalg.lstsq(columns[:, subset], target, rcond=None)[0]
        residual = float(np.sum((columns[:, subset] @ solution - target) ** 2))
        if (solution >= 0).all() and residual < least - margin:
            best, least = np.zeros(count), residual
            best[subset] = solution
    return best


def is_separable(columns: Floats) -> bool:
    """Whether the readings can tell each column's share from the others'."""
    rank = np.linalg.matrix_rank(_normalized(columns)[0], _TOLERANCE)
    return bool(rank == columns.shape[1])


def scored(
    names: list[str], mhz: Floats, measured: Floats, result: Fit, unit: str
) -> tuple[list[Reading], dict[str, Any]]:
    """Each reading beside its left-out prediction, and the totals of their errors."""
    readings = [
        Reading(name, None if np.isnan(f) else f, real, guess, guess / real - 1 if real else None)
        for name, f, real, guess in zip(
            names, mhz.tolist(), measured.tolist(), result.left_out.tolist(), strict=True
        )
    ]
    lit = np.flatnonzero(measured)
    errors = abs(result.left_out[lit] / measured[lit] - 1)
    return readings, {
        "readings": len(readings),
        "mean_error": float(errors.mean()),
        "median_error": float(np.median(errors)),
        "worst_error": float(errors.max()),
        "worst_name": names[lit[errors.argmax()]],
        f"mean_error_{unit}": float(abs(result.left_out - measured).mean()),
        "fitted_error": float(abs(result.fitted[lit] / measured[lit] - 1).mean()),
    }


def _normalized(columns: Floats) -> tuple[Floats, Floats]:
    norms = np.linalg.norm(columns, axis=0)
    scales = np.where(norms > 0, norms, 1.0)
    return columns / scales, scales
