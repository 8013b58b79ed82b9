"""CSV as people and spreadsheets save it. docs/power.md says what is read."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockwatt.base.arrays import Flags, Floats
from blockwatt.base.csv_numbers import Numbers, Unreadable
from blockwatt.base.errors import BlockwattError

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 100
#: So few rows at a time stay in the cache, and seldom start the garbage collector.
_CHUNK_ROWS = 300
_NOT_IN_A_NAME = re.compile(r"[\W_]+")
_FIGURE = re.compile(r'[\s"]*[+-]?[.,]?[0-9][0-9.,eE+-]* ?(%|s|MHz|m?[JW])?[\s"]*')
_reader = partial(csv.reader, skipinitialspace=True)


class Column(NamedTuple):
    """What a table may have. Columns that nobody asked for are passed over."""

    #: Whether the header must have it. Its cells may still be empty.
    required: bool = False
    text: bool = False
    #: Whether its text is a path, in which case and spacing matter.
    exact: bool = False
    #: What a number may have after it, such as "%".
    unit: str = ""
    aliases: tuple[str, ...] = ()


class Labels(NamedTuple):
    """A column of text: row `i` holds `names[codes[i]]`. Names are in order of first sight."""

    names: list[str]
    codes: NDArray[np.intp]


class Sheet:
    """An empty or absent number is NaN, and an empty or absent text is ""."""

    def __init__(self, text: str, origin: str, columns: Mapping[str, Column]) -> None:
        self.origin, self._columns = origin, columns
        # With one more, so that a quotation left open in the last row spans two.
        self._lines: list[str] = [*re.findall(".*\n|.+", text), "\n"]
        self._header_line, self._delimiter, self._header = self._find_header()
        self._places = {name: found[0] for name, found in _places(self._header, columns).items()}
        self._numbers: dict[str, Floats] = {}
        self._labels: dict[str, Labels] = {}
        self._size = 0
        self._read()

    def __len__(self) -> int:
        return self._size

    def __contains__(self, name: str) -> bool:
        return name in self._places

    @property
    def other_columns(self) -> list[str]:
        others = (n for place, n in enumerate(self._header) if place not in self._places.values())
        return [name.strip() for name in others if name.strip()]

    def numbers(self, name: str) -> Floats:
        return self._numbers[name] if name in self else np.full(len(self), np.nan)

    def labels(self, name: str) -> Labels:
        return self._labels[name] if name in self else Labels([""], np.zeros(len(self), np.intp))

    def refuse(self, wrong: Flags, name: str, cause: str) -> None:
        """Raise for the first of the `wrong` rows, if any, and quote its cell in that column."""
        if wrong.any():
            raise self.error(int(wrong.argmax()), cause, name)

    def error(self, row: int, cause: str, name: str = "") -> BlockwattError:
        cells = next(islice(self._rows(), row, None))
        if name:
            cell = cells[self._places[name]].strip() if name in self else ""
            cause = f"{name} is {repr(cell[:40]) if cell else 'empty'}: {cause}"
        return self._at_line(cause)

    def _at_line(self, cause: str) -> BlockwattError:
        return BlockwattError(f"{self.origin}, line {self._line}: {cause}")

    def _find_header(self) -> tuple[int, str, list[str]]:
        """The first line that names the most columns."""
        candidates = (
            (number, delimiter, next(_reader([line[:10_000]], delimiter=delimiter)))
            for number, line in enumerate(self._lines[:_LINES_ABOVE_HEADER], 1)
            for delimiter in _DELIMITERS
        )
        best = max(candidates, key=lambda each: len(_places(each[2], self._columns)))
        self._line, found = best[0], _places(best[2], self._columns)
        required = [name for name, column in self._columns.items() if column.required]
        if not found:
            wanted = ",".join(required or self._columns)
            what = "has no header" if any(map(str.strip, self._lines)) else "is empty"
            raise BlockwattError(f"{self.origin} {what}; expected a CSV with the columns {wanted}")
        if missing := [name for name in required if name not in found]:
            raise self._at_line(f"the header has no column {', '.join(missing)}")
        if twice := [name for name, places in found.items() if len(places) > 1]:
            raise self._at_line(f"the header gives {twice[0]} twice")
        return best

    def _rows(self) -> Iterator[list[str]]:
        """Those of data, as wide as the header. Keeps `_line` at the first line of each."""
        above, width, last = self._header_line, len(self._header), self._header[-1]
        key = min(self._places.values())
        reader = _reader(islice(self._lines, above, None), delimiter=self._delimiter)
        self._line = above + 1
        try:
            for cells in reader:
                if (end := above + reader.line_num) > self._line:
                    self._check_quotation(self._lines[self._line - 1 : end])
                if len(cells) == width and cells[key].strip() and cells[-1] != last:
                    yield cells
                elif self._is_data(cells):
                    yield (cells + [""] * width)[:width]
                self._line = end + 1
        except csv.Error:
            raise self._at_line("a quotation mark is not closed") from None

    def _check_quotation(self, lines: list[str]) -> None:
        """A cell may span lines, but not take in the rows after it."""
        next(_reader(lines, delimiter=self._delimiter, strict=True))
        places = [place for name, place in self._places.items() if not self._columns[name].text]
        rows = (line.split(self._delimiter) for line in lines)
        if sum(any(_FIGURE.fullmatch(row[p]) for p in places if p < len(row)) for row in rows) > 1:
            raise csv.Error

    def _is_data(self, cells: list[str]) -> bool:
        """Not blank, not a comment, and not the header again, as where two files were joined."""
        if not any(map(str.strip, cells)) or (cells[1:] and cells[1:] == self._header[1:]):
            return False
        if cells[0].startswith(("#", "```")) and len(cells) < len(self._places):
            return False
        if any(map(str.strip, cells[len(self._header) :])):
            raise self._at_line(
                f"{len(cells)} cells under a header of {len(self._header)}; "
                f"put a cell that holds {self._delimiter!r} in quotation marks"
            )
        return True

    def _read(self) -> None:
        # Each spelling gets the next number when it is first looked up.
        texts: dict[str, tuple[dict[str, int], list[int]]] = {
            name: (defaultdict(count().__next__), [])
            for name in self._places
            if self._columns[name].text
        }
        figures = {name: [np.zeros(0)] for name in self._places if name not in texts}
        rows, numbers = self._rows(), None
        while chunk := list(islice(rows, _CHUNK_ROWS)):
            columns = list(zip(*chunk, strict=True))
            cells = {name: columns[place] for name, place in self._places.items()}
            numbers = numbers or Numbers((c for n in figures for c in cells[n]), self._delimiter)
            for name, parts in figures.items():
                try:
                    parts.append(numbers.read(cells[name], self._columns[name].unit))
                except Unreadable as error:
                    row = self._size + cells[name].index(error.cell)
                    raise self.error(row, error.cause, name) from None
            for name, (spellings, codes) in texts.items():
                codes += map(spellings.__getitem__, cells[name])
            self._size += len(chunk)
        self._numbers = {name: np.concatenate(parts) for name, parts in figures.items()}
        for name, (spellings, codes) in texts.items():
            names, places = merged(list(spellings), exact=self._columns[name].exact)
            self._labels[name] = Labels(names, places.take(np.array(codes, np.intp)))


def merged(names: Sequence[str], *, exact: bool = False) -> Labels:
    """Names that differ only in case, spacing or how accents are stored take the first spelling."""
    firsts: dict[str, tuple[int, str]] = {}
    codes = []
    for name in names:
        spelling = name.strip() if exact else unicodedata.normalize("NFC", " ".join(name.split()))
        key = spelling if exact else spelling.casefold()
        codes.append(firsts.setdefault(key, (len(firsts), spelling))[0])
    return Labels([spelling for _, spelling in firsts.values()], np.array(codes, np.intp))


def squeezed(name: str) -> str:
    """A name without its case and punctuation: "Start (s)" and "start_s" are the same."""
    return _NOT_IN_A_NAME.sub("", name.casefold())


def _places(header: list[str], columns: Mapping[str, Column]) -> dict[str, list[int]]:
    spellings = {
        squeezed(spelling): name
        for name, column in columns.items()
        for spelling in (name, *column.aliases)
    }
    places: dict[str, list[int]] = {}
    for place, cell in enumerate(header):
        # A line split at the wrong delimiter is one cell, which must not pass for a name.
        if squeezed(cell) in spellings and not any(mark in cell for mark in _DELIMITERS):
            places.setdefault(spellings[squeezed(cell)], []).append(place)
    return places
