"""Tables as people and spreadsheets save them. `files` does the reading and decoding."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, tee
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockwatt.base import files
from blockwatt.base.errors import BlockwattError
from blockwatt.base.saved_numbers import Numbers, Unreadable
from blockwatt.base.text import read_text

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 100
#: So few rows at a time stay in the cache, and seldom start the garbage collector.
_CHUNK_ROWS = 300
_NOT_IN_A_NAME = re.compile(r"[\W_]+")
_FIGURE = re.compile(r'[\s"]*[+-]?[.,]?[0-9][0-9.,eE+-]* ?(%|s|MHz|m?[JW])?[\s"]*')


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


class Table:
    """An empty or absent number is NaN, and an empty or absent text is ""."""

    def __init__(self, text: str, origin: str, columns: Mapping[str, Column]) -> None:
        self.origin = origin
        self._text = text
        self._columns = columns
        self._header_line, self._delimiter, self._header = self._find_header()
        self._places = _places(self._header, columns)
        self._numbers: dict[str, NDArray[np.float64]] = {}
        self._labels: dict[str, Labels] = {}
        self._rows = 0
        self._read()

    def __len__(self) -> int:
        return self._rows

    def __contains__(self, name: str) -> bool:
        return name in self._places

    @property
    def other_columns(self) -> list[str]:
        known = {place for places in self._places.values() for place in places}
        others = (name for place, name in enumerate(self._header) if place not in known)
        return [name.strip() for name in others if name.strip()]

    def numbers(self, name: str) -> NDArray[np.float64]:
        return self._numbers[name] if name in self else np.full(len(self), np.nan)

    def labels(self, name: str) -> Labels:
        return self._labels[name] if name in self else Labels([""], np.zeros(len(self), np.intp))

    def refuse(self, wrong: NDArray[np.bool_], name: str, cause: str) -> None:
        """Raise for the first of the `wrong` rows, if any, and quote its cell in that column."""
        if wrong.any():
            raise self.error(int(wrong.argmax()), cause, name)

    def error(self, row: int, cause: str, name: str = "") -> BlockwattError:
        """Lines are counted only now, since a sound file never needs them."""
        line, cells = self._locate(row)
        if name:
            cell = cells[self._places[name][0]].strip() if name in self else ""
            cause = f"{name} is {repr(cell[:40]) if cell else 'empty'}: {cause}"
        return BlockwattError(f"{self.origin}, line {line}: {cause}")

    def _find_header(self) -> tuple[int, str, list[str]]:
        """The first line that names the most columns."""
        lines = [line[:10_000] for line in islice(self._lines(), _LINES_ABOVE_HEADER)]
        candidates = [
            (
                number,
                delimiter,
                next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)),
            )
            for number, line in enumerate(lines, 1)
            for delimiter in _DELIMITERS
        ]
        required = [name for name, column in self._columns.items() if column.required]
        best = max(candidates, key=lambda c: len(_places(c[2], self._columns)), default=(0, "", []))
        found = _places(best[2], self._columns)
        if not found:
            wanted = ",".join(required or self._columns)
            what = "has no header" if self._text.strip() else "is empty"
            raise BlockwattError(f"{self.origin} {what}; expected a CSV with the columns {wanted}")
        where = f"{self.origin}, line {best[0]}: the header"
        if missing := [name for name in required if name not in found]:
            raise BlockwattError(f"{where} has no column {', '.join(missing)}")
        if twice := [name for name, places in found.items() if len(places) > 1]:
            raise BlockwattError(f"{where} gives {twice[0]} twice")
        return best

    def _lines(self) -> Iterator[str]:
        return chain.from_iterable(map(io.StringIO, self._pieces()))

    def _pieces(self) -> Iterator[str]:
        """Of whole lines. StringIO takes four bytes a character, so it never gets them all."""
        start = 0
        while start < len(self._text):
            end = self._text.find("\n", start + (1 << 16)) + 1 or len(self._text)
            yield self._text[start:end]
            start = end

    def _body(self) -> Iterator[str]:
        """With one more line, so that a quotation left open in the last row spans two."""
        return chain(islice(self._lines(), self._header_line, None), ["\n"])

    def _reader(self, lines: Iterable[str], strict: bool = False) -> "Reader":
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=strict)

    def _chunks(self) -> Iterator[list[list[str]]]:
        reader, records, checked = self._reader(self._body()), 0, False
        while True:
            try:
                chunk = list(islice(reader, _CHUNK_ROWS))
            except csv.Error:
                self._check_quotes()
                raise
            if not chunk:
                return
            records += len(chunk)
            if reader.line_num > records and not checked:
                self._check_quotes()
                checked = True
            yield chunk

    def _check_quotes(self) -> None:
        """A cell may span lines, but not take in the rows after it."""
        body, behind = tee(self._body())
        reader, taken = self._reader(body), 0
        try:
            for _ in reader:
                lines = list(islice(behind, reader.line_num - taken))
                if len(lines) > 1:
                    next(self._reader(lines, strict=True))
                    if sum(map(self._is_like_a_row, lines)) > 1:
                        raise csv.Error
                taken = reader.line_num
        except csv.Error:
            line = self._header_line + taken + 1
            raise BlockwattError(
                f"{self.origin}, line {line}: a quotation mark is not closed"
            ) from None

    def _is_like_a_row(self, line: str) -> bool:
        cells = line.split(self._delimiter)
        places = (found[0] for name, found in self._places.items() if not self._columns[name].text)
        return any(place < len(cells) and _FIGURE.fullmatch(cells[place]) for place in places)

    def _is_data(self, cells: list[str]) -> bool:
        """Not blank, not a comment, and not the header again, as where two files were joined."""
        if not any(map(str.strip, cells)):
            return False
        if cells[0].startswith(("#", "```")) and len(cells) < len(self._places):
            return False
        return cells[-1] != self._header[-1] or cells[1:] != self._header[1:] or not cells[1:]

    def _locate(self, row: int) -> tuple[int, list[str]]:
        reader, taken = self._reader(self._body()), 0
        for cells in reader:
            if self._is_data(cells) and (row := row - 1) < 0:
                break
            taken = reader.line_num
        return self._header_line + taken + 1, cells + [""] * len(self._header)

    def _read(self) -> None:
        places = {name: found[0] for name, found in self._places.items()}
        codes: dict[str, dict[str, int]] = {n: {} for n in places if self._columns[n].text}
        coded: dict[str, list[NDArray[np.intp]]] = {n: [np.zeros(0, np.intp)] for n in codes}
        numeric = {name: [np.zeros(0)] for name in places if name not in codes}
        numbers = Numbers(semicolons=self._delimiter == ";")
        for chunk in self._chunks():
            if not (cells := self._columns_of(chunk)):
                continue
            numbers.learn(cell for name in numeric for cell in cells[places[name]])
            for name, parts in numeric.items():
                try:
                    parts.append(numbers.read(cells[places[name]], self._columns[name].unit))
                except Unreadable as cell:
                    raise self.error(self._rows + cell.index, cell.cause, name) from None
            for name, known in codes.items():
                column = cells[places[name]]
                for label in dict.fromkeys(column):
                    known.setdefault(label, len(known))
                coded[name].append(np.fromiter(map(known.__getitem__, column), np.intp))
            self._rows += len(cells[0])
        self._numbers = {name: np.concatenate(parts) for name, parts in numeric.items()}
        for name, known in codes.items():
            as_typed = Labels([label.strip() for label in known], np.arange(len(known)))
            names, renumbered = as_typed if self._columns[name].exact else merged(list(known))
            self._labels[name] = Labels(names, renumbered[np.concatenate(coded[name])])

    def _columns_of(self, chunk: list[list[str]]) -> list[tuple[str, ...]]:
        width = len(self._header)
        if set(map(len, chunk)) == {width}:
            columns = list(zip(*chunk, strict=True))
            key = min(places[0] for places in self._places.values())
            firsts = set(columns[key])
            if all(map(str.strip, firsts)) and self._header[-1] not in columns[-1]:
                return columns
        rows = list(filter(self._is_data, chunk))
        for index, cells in enumerate(rows):
            if any(map(str.strip, cells[width:])):
                raise self.error(
                    self._rows + index,
                    f"{len(cells)} cells under a header of {width}; "
                    f"put a cell that holds {self._delimiter!r} in quotation marks",
                )
            cells[width:] = [""] * (width - len(cells))
        return list(zip(*rows, strict=True))


def read_table(
    path: str | os.PathLike[str], columns: Mapping[str, Column], limit: int = files.MAX_FILE_BYTES
) -> Table:
    return Table(table_text(path, limit), files.shown(path), columns)


def table_text(path: str | os.PathLike[str], limit: int) -> str:
    return read_text(path, limit)


def merged(names: Sequence[str]) -> Labels:
    """Names that differ only in case, spacing or how accents are stored take the first spelling."""
    spellings = [unicodedata.normalize("NFC", " ".join(name.split())) for name in names]
    firsts: dict[str, str] = {}
    kept = [firsts.setdefault(spelling.casefold(), spelling) for spelling in spellings]
    places = {name: place for place, name in enumerate(firsts.values())}
    return Labels(list(places), np.array([places[name] for name in kept], np.intp))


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
