"""C structures as a guest lays them out."""

import re
import struct
from collections.abc import Sequence
from functools import cache

_UNSIGNED = str.maketrans("bhiq", "BHIQ")


class Layout:
    """A `struct` format with no implicit padding, in which `l` and `L` are a guest's word."""

    def __init__(self, pattern: str, word_size: int) -> None:
        pattern = pattern.translate(str.maketrans("lL", "iI" if word_size == 4 else "qQ"))
        self.reader = struct.Struct("<" + pattern)
        self._writer = struct.Struct("<" + pattern.translate(_UNSIGNED))
        self._masks = [
            (1 << 8 * struct.calcsize("<" + code)) - 1
            for count, code in re.findall(r"(\d*)([a-wA-Z])", pattern)
            for _ in range(1 if code == "s" else int(count or 1))
        ]

    def pack(self, values: Sequence[int | bytes]) -> bytes:
        """Numbers are cut to their fields, as C would."""
        cut = (v & m if isinstance(v, int) else v for v, m in zip(values, self._masks, strict=True))
        return self._writer.pack(*cut)


layout = cache(Layout)
