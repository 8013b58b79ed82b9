"""Whether the prices that a run holds are those that this Blockwatt would make."""

import zlib
from functools import cache
from pathlib import Path

import blockwatt
import blockwatt.costs
import blockwatt.engine
from blockwatt.engine.store.read.prices import are_current
from blockwatt.engine.store.types import Readable


def has_current_prices(run: Readable) -> bool:
    return run.read(are_current(pricing_checksum()))


@cache
def pricing_checksum() -> int:
    checksum = 0
    for path in sorted(Path(blockwatt.costs.__file__).parent.rglob("*.py")):
        checksum = zlib.crc32(path.read_bytes(), checksum)
    return checksum
