"""Which Blockwatt this is."""

import zlib
from functools import cache
from pathlib import Path

import blockwatt.costs


def blockwatt_version() -> str:
    import importlib.metadata

    try:
        return importlib.metadata.version("blockwatt")
    except importlib.metadata.PackageNotFoundError:
        return "unknown"


@cache
def model_checksum() -> int:
    """Changes with the code of the cost models, and so with what they make of a run."""
    checksum = 0
    for path in sorted(Path(blockwatt.costs.__file__).parent.rglob("*.py")):
        checksum = zlib.crc32(path.read_bytes(), checksum)
    return checksum
