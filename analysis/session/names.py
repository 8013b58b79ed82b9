"""A viewer's names of blocks, as the tables that SQL views take them from."""

import numpy as np

from blockwatt.analysis.run.code import NO_SYMBOL, Code
from blockwatt.engine.store.types import Columns


def name_tables(code: Code) -> tuple[Columns, Columns]:
    """What `Source.set_names` takes."""
    named = np.flatnonzero(code.symbol_id != NO_SYMBOL)
    generated = np.array([start is None for start in code.symbol_offsets(0)], np.bool_)
    symbols: Columns = {
        "symbol_id": np.arange(len(code.symbols)),
        "image_id": np.array(code.symbol_image, np.int64),
        "name": np.array(code.symbols, object),
        "file_offset": code.symbol_start,
        "generated": generated,
    }
    return symbols, {"block_id": named, "symbol_id": code.symbol_id[named]}
