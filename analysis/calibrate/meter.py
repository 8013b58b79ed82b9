"""What every CSV of meter readings has: names, frequencies, and power or energy."""

import os
from collections.abc import Mapping

import numpy as np

from blockwatt.analysis.phone.activity.csv_log import COLUMNS as ACTIVITY_COLUMNS
from blockwatt.analysis.phone.activity.csv_log import MAX_MHZ
from blockwatt.base.arrays import Array, Floats
from blockwatt.base.csv import Column, Sheet
from blockwatt.base.errors import BlockwattError
from blockwatt.base.files import shown
from blockwatt.base.text import listed, read_text

MAX_READINGS_BYTES = 8 << 20
_SUMMARIES = ("total", "sum", "mean", "average")
_LARGEST, _SMALLEST = 1e18, 1e-12

_COLUMNS = {
    "name": Column(text=True, aliases=("benchmark", "program", "workload", "test")),
    "frequency_mhz": ACTIVITY_COLUMNS["frequency_mhz"],
    "seconds": Column(unit="s", aliases=("time_s", "duration_s")),
    "joules": Column(unit="J", aliases=("energy_j",)),
    "millijoules": Column(unit="mJ", aliases=("energy_mj",)),
    "watts": Column(unit="W", aliases=("power_w", "mean_watts")),
    "milliwatts": Column(unit="mW", aliases=("power_mw", "mw")),
}


class Meter:
    """A number that a row does not give is NaN."""

    def __init__(self, path: str | os.PathLike[str], more: Mapping[str, Column]) -> None:
        columns = _COLUMNS | dict(more)
        self.sheet = sheet = Sheet(read_text(path, MAX_READINGS_BYTES), shown(path), columns)
        self._metered = [n for n in ("joules", "millijoules", "watts", "milliwatts") if n in sheet]
        if not self._metered:
            raise BlockwattError(
                f"{sheet.origin} has no column for the meter: joules, millijoules, watts or "
                f"milliwatts"
            )
        if not len(sheet):
            raise BlockwattError(f"{sheet.origin} has a header but no readings")
        labels = sheet.labels("name")
        if labels.names[labels.codes[-1]].lower().rstrip("s:") in _SUMMARIES:
            raise sheet.error(len(sheet) - 1, "it sums up the others; remove the row", "name")
        for name in (name for name, column in columns.items() if not column.text):
            values = sheet.numbers(name)
            sheet.refuse(values < 0, name, "expected 0 or more")
            beyond = (values > _LARGEST) | ((values > 0) & (values < _SMALLEST))
            sheet.refuse(beyond, name, f"expected {_SMALLEST:g} to {_LARGEST:g}")
        self.mhz = sheet.numbers("frequency_mhz")
        sheet.refuse((self.mhz < 1) | (self.mhz > MAX_MHZ), "frequency_mhz", "expected MHz")
        self.seconds = sheet.numbers("seconds")
        sheet.refuse(self.seconds == 0, "seconds", "expected more than 0")
        others = sheet.other_columns
        self.notes = [f"These columns are not used: {listed(others)}."] if others else []

    def joules(self, seconds: Floats) -> Floats:
        joules = either(self._in_base_unit("joules"), self._in_base_unit("watts") * seconds)
        self.sheet.refuse(
            np.isnan(joules), self._metered[0], "expected joules, or watts and seconds"
        )
        self.sheet.refuse(joules == 0, self._metered[0], "expected more than 0")
        return joules

    def watts(self) -> Floats:
        watts = either(self._in_base_unit("watts"), self._in_base_unit("joules") / self.seconds)
        self.sheet.refuse(
            np.isnan(watts), self._metered[0], "expected watts, or joules and seconds"
        )
        if not watts.any():
            raise BlockwattError(f"{self.sheet.origin}: every reading is 0")
        return watts

    def groups(self, fallbacks: list[str] | None = None) -> tuple[list[str], Array]:
        """Each row's name, and a number that rows of one name share."""
        labels = self.sheet.labels("name")
        names = [
            labels.names[code] or (fallbacks[row] if fallbacks else f"row {row + 1}")
            for row, code in enumerate(labels.codes.tolist())
        ]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        return names, np.array([numbers[name] for name in names])

    def _in_base_unit(self, name: str) -> Floats:
        return either(self.sheet.numbers(name), self.sheet.numbers(f"milli{name}") / 1000)


def either(first: Floats, second: Floats | float) -> Floats:
    return np.where(np.isnan(first), second, first)
