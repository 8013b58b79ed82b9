"""A symbol, and what finds the one that covers a place."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from typing import NamedTuple


class Symbol(NamedTuple):
    name: str
    #: In the image's file; for generated code, the address.
    offset: int
    size: int

    def pages_among(self, pages: Collection[int], page_bits: int) -> list[int]:
        """Those that it touches."""
        own = range(self.offset >> page_bits, (self.offset + self.size - 1 >> page_bits) + 1)
        if own.stop - own.start < len(pages):
            return [page for page in own if page in pages]
        return [page for page in pages if page in own]


class JitTable:
    """Names of generated code. A runtime reuses addresses, so a name evicts those it overlaps."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._symbols: list[Symbol] = []

    def __iter__(self) -> Iterator[Symbol]:
        return iter(self._symbols)

    def copy(self) -> "JitTable":
        table = JitTable()
        table._starts, table._symbols = self._starts.copy(), self._symbols.copy()
        return table

    def add(self, symbol: Symbol) -> None:
        if symbol.size <= 0 or symbol.offset < 0 or symbol.offset + symbol.size >= 2**64:
            return
        first = bisect_left(self._starts, symbol.offset)
        if first and self.find(symbol.offset) is self._symbols[first - 1]:
            first -= 1
        last = bisect_left(self._starts, symbol.offset + symbol.size)
        self._starts[first:last] = [symbol.offset]
        self._symbols[first:last] = [symbol]

    def find(self, address: int) -> Symbol | None:
        index = bisect_right(self._starts, address) - 1
        if index < 0:
            return None
        symbol = self._symbols[index]
        return symbol if address < symbol.offset + symbol.size else None
