"""Which function each block belongs to."""

from collections.abc import Hashable

import numpy as np

from blockwatt.analysis.run.code import NO_SYMBOL, Code
from blockwatt.base.arrays import Ints, no_ints


class FunctionIndex:
    """Numbers functions as they appear, so that an id holds for as long as the run is open.

    A function is a symbol, or all of an image's code that has none. Generated code of one name
    is one function, however often it was compiled, and in whichever process.

    `BLOCK_FUNCTIONS` has the same rule in SQL, for clients that have only the file. It cannot serve
    here: it sees no names from a viewer's symbol folders, and may be ahead of a live run's facts.
    """

    def __init__(self, code: Code) -> None:
        self._code = code
        self.names: list[str] = []
        self.image_ids: list[int] = []
        self._ids: dict[tuple[int, str, Hashable], int] = {}
        self._of_symbol = no_ints()

    def of_blocks(self) -> Ints:
        code = self._code
        known = len(self._of_symbol)
        new = zip(
            code.symbol_image[known:], code.symbols[known:], code.symbol_offsets(known), strict=True
        )
        self._of_symbol = np.append(self._of_symbol, np.array([*map(self.id_of, new)], np.int64))
        of_image = np.zeros(max(code.images, default=0) + 1, np.int64)
        for image_id in code.images:
            of_image[image_id] = self.id_of((image_id, code.unnamed(image_id), None))
        of_symbol = np.append(self._of_symbol, 0)
        unnamed = code.symbol_id == NO_SYMBOL
        return np.where(unnamed, of_image[code.image_id], of_symbol[code.symbol_id])

    def id_of(self, function: tuple[int, str, Hashable]) -> int:
        """From its image, its name, and what tells it from others of that name."""
        image_id, name, place = function
        image_id = self._code.first_image(image_id)
        function_id = self._ids.setdefault((image_id, name, place), len(self.names))
        if function_id == len(self.names):
            self.names.append(name)
            self.image_ids.append(image_id)
        return function_id
