"""Names the blocks of generated code, whose names may come long after them."""

from array import array

import numpy as np

from blockwatt.engine.protocol import Block, JitSymbols
from blockwatt.engine.symbols.table import JitTable, Symbol


class GeneratedCode:
    """Of one image."""

    def __init__(self) -> None:
        self.table = JitTable()
        self._block_ids = array("q")
        self._pcs = array("Q")
        #: Whether each block's name came after the block did, and so cannot be an older method's.
        self._settled = bytearray()

    def add_block(self, block: Block) -> Symbol | None:
        self._block_ids.append(block.block_id)
        self._pcs.append(block.pc)
        self._settled.append(False)
        return self.table.find(block.pc)

    def add_symbols(self, message: JitSymbols) -> dict[int, Symbol]:
        """Gives the earlier blocks that they name, by id."""
        fresh, named = JitTable(), {}
        for address, size, name in message.symbols:
            symbol = Symbol(name, address, size)
            self.table.add(symbol)
            fresh.add(symbol)
        for index in np.flatnonzero(np.array(self._settled) == 0).tolist():
            if found := fresh.find(self._pcs[index]):
                named[self._block_ids[index]] = found
            # An earlier name that this list did not replace was the block's own.
            self._settled[index] = self.table.find(self._pcs[index]) is not None
        return named
