"""Whether the prices that a run holds are those that this Blockwatt would make."""

import zlib
from functools import cache
from pathlib import Path

from blockwatt import base, engine
from blockwatt.costs import devices, isa, models
from blockwatt.engine.store.read.prices import are_current
from blockwatt.engine.store.types import Readable

_READERS = (
    "calls",
    "code",
    "counts",
    "coverage",
    "interpreted",
    "simulation",
    "stretches",
    "units",
)
#: The files that decide stored prices. A test compares them with what a pricing loads.
_DECIDING = {
    base: ["arrays.py", "events.py", "quantities.py"],
    models: ["**/*.py"],
    isa: ["**/*.py"],
    devices: ["*.py", "**/*.toml"],
    engine: [
        "pricing/**/*.py",
        "sampling.py",
        "store/views.py",
        *(f"store/read/{name}.py" for name in _READERS),
    ],
}
#: Those among them that do not.
_IDLE = {"carry", "catalog", "category_xml", "decode", "repriced", "simulated", "summaries"}
_IDLE |= {"blame", "pipeline/critical", "limits", "overlap", "stalls"}


def has_current_prices(run: Readable) -> bool:
    return run.read(are_current(pricing_checksum()))


@cache
def pricing_checksum() -> int:
    checksum = 0
    for path in deciding_files():
        checksum = zlib.crc32(path.read_bytes(), checksum)
    return checksum


def deciding_files() -> list[Path]:
    return [
        path
        for package, patterns in _DECIDING.items()
        for pattern in patterns
        for path in sorted(Path(package.__path__[0]).glob(pattern))
        if _IDLE.isdisjoint((path.stem, f"{path.parent.name}/{path.stem}"))
    ]
