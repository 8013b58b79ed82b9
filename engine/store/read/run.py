"""Reads how a run was made, and what it says of itself."""

from typing import NamedTuple

import numpy as np

from blockwatt.base.isas import Isa
from blockwatt.engine.options import CacheMode
from blockwatt.engine.store.read.shapes import by_row, one_row
from blockwatt.engine.store.types import Query


class Recording(NamedTuple):
    """How a run was made, which no viewer can change. A flag is None where it does not say."""

    #: The format that the file has.
    version: int
    #: Tells it from a later run of the same name.
    identity: str
    #: Since 1970, rounded up.
    started_seconds: float
    isa: Isa
    argv: tuple[str, ...]
    sysroot: str | None
    #: The prices that it was started with.
    device_toml: str
    model: str
    calls: bool
    cache: CacheMode
    heap: bool
    strict: tuple[str, ...]
    only_images: tuple[str, ...]
    max_instructions: int | None
    seed: int | None
    net: bool | None
    #: Whether tracing was on at the start, and whether it was ever switched from outside.
    tracing: bool | None
    steered: bool | None
    cpus: int
    clock_rate: int
    time_slice: int
    features: tuple[str, ...]
    trace_from: tuple[str, ...]
    trace_until: tuple[str, ...]

    @property
    def counts_kernel(self) -> bool:
        return self.version >= 4


def recording() -> Query[Recording]:
    def build(*row: object) -> Recording:
        return Recording._make(tuple(v.tolist()) if isinstance(v, np.ndarray) else v for v in row)

    return one_row(
        build,
        f"SELECT {', '.join(Recording._fields)} FROM _raw.format, _raw.recording, "
        "(SELECT *, concat(started_at, host, program_sha256, command) AS identity, "
        "epoch(started_at) + 1 AS started_seconds FROM _raw.run)",
    )


def used_files() -> Query[list[str]]:
    """Those of the host that guests ran, read or wrote, as far as the run knows."""
    return by_row(
        str,
        "FROM (SELECT program_path AS path FROM _raw.run UNION SELECT host_path FROM _raw.images "
        "UNION SELECT host_path FROM _raw.files) WHERE path <> ''",
    )


def program_image() -> Query[str | None]:
    """The name of the image of the program that was recorded, if any of it ran."""
    return one_row(
        lambda name: name,
        "SELECT arg_min(name, image_id) FROM _raw.images JOIN _raw.run ON sha256 = program_sha256",
    )


def notes() -> Query[list[str]]:
    return by_row(str, "SELECT text FROM _raw.notes ORDER BY note_id")


def output(size: int) -> Query[bytes]:
    """The last bytes that guests wrote. A live run has those too that it does not store."""
    end = "position + octet_length(data)"
    return one_row(
        lambda digits: bytes.fromhex(digits)[-size:],
        "SELECT coalesce(string_agg(hex(data), '' ORDER BY position), '') FROM _raw.output "
        f"WHERE {end} > (SELECT max({end}) FROM _raw.output) - {size:d}",
    )
