"""Names the blocks of generated code, whose names may come long after them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from blockwatt.engine.protocol import Block, JitSymbols, SourceLine
from blockwatt.engine.symbols.table import JitTable, Symbol

_PAGE_BITS = 12


class GeneratedCode:
    """Of one image."""

    def __init__(self) -> None:
        self.table = JitTable()
        self._lines: dict[Symbol, Sequence[SourceLine]] = {}
        #: By page and id: the address of each block that may yet get another name.
        self._pages: defaultdict[int, dict[int, int]] = defaultdict(dict)
        self._latest_block = -1

    def add_block(self, block: Block) -> Symbol | None:
        self._pages[block.pc >> _PAGE_BITS][block.block_id] = block.pc
        self._latest_block = block.block_id
        return self.table.find(block.pc)

    def add_symbols(self, message: JitSymbols) -> dict[int, Symbol]:
        """Gives the earlier blocks that they name, by id."""
        named = {}
        for start, size, name in message.symbols:
            symbol = Symbol(name, start, size)
            self.table.add(symbol)
            if message.lines:
                self._lines[symbol] = message.lines
            if message.first_block > self._latest_block:
                continue
            for page in symbol.pages_among(self._pages, _PAGE_BITS):
                blocks = self._pages[page]
                for block_id in [n for n, pc in blocks.items() if start <= pc < start + size]:
                    if block_id < message.first_block:
                        del blocks[block_id]
                    else:
                        named[block_id] = symbol
        return named

    def line_rows(self, symbol: Symbol, symbol_id: int) -> list[dict[str, Any]]:
        """Of several lines at one offset, the last has the code."""
        lines = {line.offset: line for line in self._lines.pop(symbol, ())}
        return [
            {"symbol_id": symbol_id, "byte_offset": offset, "file": file, "line": line}
            for offset, file, line in lines.values()
        ]
