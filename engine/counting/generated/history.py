"""Finds which of the blocks that have run a runtime means when it lists some code.

A runtime may list code before it runs, just after, or much later from a buffer, when other code
may have taken its place. Block ids rise with time, so the answer is the first block that is meant.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from blockwatt.engine.symbols.table import Symbol

_PAGE_BITS = 12
_MOST_COMPARED_BYTES = 1 << 20


@dataclass(eq=False)
class Life:
    """The time for which a symbol names its addresses."""

    first_block: int
    #: Whether its runtime has been seen to list code that had run, or to use a buffer.
    late: bool
    #: The first block that it named, and its bytes.
    entry: tuple[int, bytes] | None = None


class _Ran(NamedTuple):
    block_id: int
    pc: int
    code: bytes


class History:
    """Of one address space."""

    def __init__(self, peek: Callable[[int, int], bytes]) -> None:
        self._peek = peek
        #: By page: the blocks that a later listing may mean, and the life that has each for now.
        self._pages: defaultdict[int, dict[_Ran, Life | None]] = defaultdict(dict)

    def __bool__(self) -> bool:
        return bool(self._pages)

    def add(self, block_id: int, pc: int, code: bytes, life: Life | None) -> None:
        self._pages[pc >> _PAGE_BITS].setdefault(_Ran(block_id, pc, code), life)
        if life and not life.entry:
            life.entry = block_id, code

    def has_run(self, symbol: Symbol) -> bool:
        return bool(self._within(symbol))

    def first_meant(self, symbol: Symbol, code: bytes, buffered: bool) -> int | None:
        """`code` is the symbol's, if that is known. Else it is what memory has now, unless the
        listing may be older than that."""
        blocks = self._within(symbol)
        if not blocks:
            return None
        floor = max((life.first_block for _, life in blocks if life), default=0)
        size = min(max(map(_end, blocks)) - symbol.offset, _MOST_COMPARED_BYTES)
        present = code or self._peek(symbol.offset, size)
        for index, (block, life) in enumerate(blocks):
            if block.block_id < floor or (life and not _may_follow(life, block, symbol)):
                continue
            may_be_gone = buffered and not code and (not life or life.late)
            if may_be_gone or _is_of(blocks[index:], symbol.offset, present):
                return block.block_id
        return None

    def begin(self, symbol: Symbol, life: Life) -> None:
        """The blocks before its first keep their names for good."""
        for block, _ in self._within(symbol):
            page = self._pages[block.pc >> _PAGE_BITS]
            if block.block_id < life.first_block:
                del page[block]
            else:
                page[block] = life
                life.entry = life.entry or (block.block_id, block.code)

    def _within(self, symbol: Symbol) -> list[tuple[_Ran, Life | None]]:
        start, end = symbol.offset, symbol.offset + symbol.size
        pages = symbol.pages_among(self._pages, _PAGE_BITS)
        items = (item for page in pages for item in self._pages[page].items())
        return sorted(item for item in items if start <= item[0].pc < end)


def _end(item: tuple[_Ran, Life | None]) -> int:
    return item[0].pc + len(item[0].code)


def _may_follow(life: Life, block: _Ran, symbol: Symbol) -> bool:
    """Whether a block that was taken for that life's may be the entry of newer code."""
    assert life.entry
    entry_id, entry_code = life.entry
    is_other = block.block_id != entry_id and (life.late or block.code != entry_code)
    return block.pc == symbol.offset and is_other


def _is_of(blocks: list[tuple[_Ran, Life | None]], start: int, code: bytes) -> bool:
    """Whether the first block is of that code, and so are most until its place is entered again.

    Many functions begin alike, and runtimes patch a few places in theirs.
    """
    first, balance = blocks[0][0], 0
    for block, _ in blocks:
        if block.pc == first.pc and block is not first:
            break
        at = block.pc - start
        if block.code.startswith(code[at : at + len(block.code)]):
            balance += len(block.code)
        elif block is first:
            return False
        else:
            balance -= len(block.code)
    return balance > 0
